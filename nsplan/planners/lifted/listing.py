"""The reachable steps with their facts as numbers, and plans among them that ignore deletes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from nsplan.analysis.structure.reachability import reach, relaxed_operators
from nsplan.budget import Budget, checkpoint
from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.state.database import Row, picker
from nsplan.pddl.state.expressions import Pattern
from nsplan.pddl.state.operators import Operator

# The fact that a step with no other needs waits for.
_ALWAYS = -1


class Listing:
    """Conditional effects and derivations are listed too, as steps that only the relaxed plan takes.

    Numbers take far less room than sets of bits would, where both steps and facts are many.
    """

    def __init__(
        self, problem: Problem, number: Callable[[str, Row], int], limit: int, budget: Budget
    ) -> None:
        """Raises `TooLarge` if there are more than `limit` steps."""
        reachable, instances = reach(problem, limit, budget)
        domain = problem.domain
        self._numbers = {
            predicate: {row: number(predicate, row) for row in reachable.tables[predicate]}
            for predicate in domain.predicates
            if predicate in domain.fluents
        }
        self.steps: list[tuple[object, Row]] = []
        self.needs: list[tuple[int, ...]] = []
        self._adds: list[tuple[int, ...]] = []
        for key, operator in relaxed_operators(domain).items():
            budget.check()
            self._list(key, operator, list(instances[key]))
        self._goal = [
            number(*atom) for atom in required_atoms(problem.goal) if atom.predicate in self._numbers
        ]
        self._needed_by: defaultdict[int, list[int]] = defaultdict(list)
        for index, needs in enumerate(self.needs):
            for fact in needs or (_ALWAYS,):
                self._needed_by[fact].append(index)
        self._counts = [len(needs) or 1 for needs in self.needs]
        self.work = 0
        """How many needs the last relaxed plan looked at."""

    def _list(self, key: object, operator: Operator, rows: list[Row]) -> None:
        slots = {name: slot for slot, name in enumerate(operator.variables)}
        required = [
            (predicate, picker([slots.setdefault(arg, len(slots)) for arg in args]))
            for predicate, args in operator.required
            if predicate in self._numbers
        ]
        self.steps += [(key, row) for row in rows]
        self.needs += self._numbered(required, rows, tuple(slots)[len(operator.variables) :])
        self._adds += self._numbered(operator.adds, rows, operator.constants)

    def _numbered(
        self, patterns: Sequence[Pattern], rows: list[Row], constants: Row
    ) -> Iterable[tuple[int, ...]]:
        rows = [row + constants for row in rows] if constants else rows
        columns = [map(self._numbers[predicate].__getitem__, map(pick, rows)) for predicate, pick in patterns]
        return zip(*columns, strict=True) if columns else [()] * len(rows)

    def relaxed_plan(self, facts: Iterable[int]) -> set[int] | None:
        """The facts that a plan from these reaches if nothing is deleted. None proves a dead end."""
        achievers = self._achievers(facts)
        if not all(fact in achievers for fact in self._goal):
            return None
        found, waiting = set[int](), list(self._goal)
        for fact in waiting:
            if fact not in found and (step := achievers[fact]) is not None:
                found.add(fact)
                waiting += self.needs[step]
        return found

    def _achievers(self, facts: Iterable[int]) -> Mapping[int, int | None]:
        """The step that first reaches each fact, until the goal is reached."""
        checkpoint()
        self.work = 0
        achievers: dict[int, int | None] = dict.fromkeys([_ALWAYS, *facts])
        queue, lacking, adds = list(achievers), self._counts.copy(), self._adds
        goals = set(self._goal) - achievers.keys()
        for fact in queue:
            if not goals:
                break
            self.work += len(steps := self._needed_by[fact])
            for step in steps:
                lacking[step] -= 1
                if not lacking[step]:
                    for added in adds[step]:
                        if added not in achievers:
                            achievers[added] = step
                            queue.append(added)
                            goals.discard(added)
        return achievers
