"""A plan indexed by fact, so that a surprise costs only what it touches."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Formula, Not, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.formulas import conjuncts, normal_form
from nsplan.pddl.state.effects import Fact
from nsplan.pddl.state.operators import operators
from nsplan.pddl.state.state import State

# A surprise that voids more steps than this calls for a new plan.
_MAX_SKIPPED = 60


class PlanIndex:
    """The goal counts as one more step. The steps from `cursor` on are still to come, unless they are `over`.

    The index knows plain facts only. `unindexed` names what the plan needs or sets in other ways.
    """

    def __init__(self, state: State, plan: Sequence[Step], goal: Formula, budget: Budget) -> None:
        self._state, self._length, domain = state, len(plan), state.problem.domain
        self.cursor = 0
        self.over: set[int] = set()
        self.sets: list[dict[Fact, bool]] = []
        self._needs: list[dict[Fact, bool]] = []
        for step in plan:
            budget.check()
            operator = operators(domain)[step.name]
            row = step.args + operator.constants
            for found, false, true in (
                (self._needs, operator.forbids, operator.needs),
                (self.sets, operator.deletes, operator.adds),
            ):
                found.append({(name, pick(row)): False for name, pick in false})
                found[-1].update({(name, pick(row)): True for name, pick in true})
        others = [part for rule in state.problem.constraints for part in rule.conditions]
        others += [literal.atom for literal in state.problem.timed_literals]
        for operator in map(operators(domain).__getitem__, {step.name for step in plan}):
            others += operator.other_conditions
            others += [part for e in operator.other_effects for part in (e.condition, *e.adds, *e.deletes)]
        self._needs.append({})
        self.sets.append({})
        for part in conjuncts(normal_form(goal)):
            atom = part.part if isinstance(part, Not) else part
            if isinstance(atom, Atom) and atom.predicate != "=" and atom.predicate not in domain.derived:
                self._needs[-1][atom] = atom is part
            else:
                others.append(part)
        self.unindexed = {read.name for read in patterns(domain, And(tuple(others)))}
        self._touches: defaultdict[Fact, list[int]] = defaultdict(list)
        for position, (needs, sets) in enumerate(zip(self._needs, self.sets, strict=True)):
            for fact in needs.keys() | sets.keys():
                self._touches[fact].append(position)

    def __len__(self) -> int:
        """At most this many steps are still to come."""
        return self._length - self.cursor

    def __iter__(self) -> Iterator[int]:
        """The positions of the steps that are still to come."""
        return (position for position in range(self.cursor, self._length) if position not in self.over)

    def cross_off(self, positions: Iterable[int]) -> None:
        self.over.update(positions)
        while self.cursor in self.over:
            self.cursor += 1

    def voided_by(self, changed: Iterable[Fact]) -> set[int] | None:
        """The steps that can no longer run, if the goal is reached without them."""
        skipped: set[int] = set()
        waiting = [(position, fact) for fact in changed for position in self._readers(fact, self.cursor)]
        heapq.heapify(waiting)
        while waiting:
            position, fact = heapq.heappop(waiting)
            if position in skipped or self._needs[position][fact] == self._truth(fact, position, skipped):
                continue
            if position == self._length or len(skipped) == _MAX_SKIPPED:
                return None
            skipped.add(position)
            for other in self.sets[position]:
                for reader in self._readers(other, position + 1):
                    heapq.heappush(waiting, (reader, other))
        return skipped

    def _readers(self, fact: Fact, start: int) -> Iterator[int]:
        """The steps from `start` on that need the fact, up to the first that sets it."""
        touches = self._touches.get(fact, ())
        for index in range(bisect_left(touches, start), len(touches)):
            if (position := touches[index]) not in self.over:
                if fact in self._needs[position]:
                    yield position
                if fact in self.sets[position]:
                    return

    def wanted(self, fact: Fact) -> bool | None:
        """The truth that the rest of the plan needs the fact to have now, if any."""
        return next((self._needs[position][fact] for position in self._readers(fact, self.cursor)), None)

    def _truth(self, fact: Fact, position: int, skipped: set[int]) -> bool:
        """Whether the fact will be true just before this step."""
        touches = self._touches[fact]
        earlier = map(touches.__getitem__, reversed(range(bisect_left(touches, position))))
        for other in earlier:
            if other < self.cursor:
                break
            if fact in self.sets[other] and other not in skipped and other not in self.over:
                return self.sets[other][fact]
        return Atom(*fact) in self._state.facts
