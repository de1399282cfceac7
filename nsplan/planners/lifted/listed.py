"""A problem's states, where its steps are few enough to list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.pddl import Problem, Step
from nsplan.pddl.state.database import Row
from nsplan.pddl.state.expressions import Pattern
from nsplan.planners.costs import has_cost
from nsplan.planners.lifted.joins import Spend
from nsplan.planners.lifted.listing import Listing
from nsplan.planners.lifted.space import LiftedStateSpace, members

# In the effort's units, which are about a microsecond each.
_SUCCESSOR_EFFORT, _STATE_EFFORT = 2, 10
_RELAXED_WORK_PER_EFFORT = 10
# Relaxed plans get no more effort than the search has had, and this much to begin with.
_HEAD_START = 30_000


class _Change(NamedTuple):
    step: Step
    forbids: int
    keeps: int
    adds: int


class _Branch(NamedTuple):
    """A tree sorts the steps by their needs, one at each `depth`. A branch grows when it is first reached.

    `plain` and `simulated` are the steps that need no more, and `facts` those under which others wait.
    """

    plain: list[_Change]
    simulated: list[Step]
    facts: int
    below: dict[int, list[int] | _Branch]
    depth: int


class ListedStateSpace(LiftedStateSpace):
    """Raises `TooLarge` if there are more than `limit` steps."""

    def __init__(self, problem: Problem, spend: Spend, limit: int, budget: Budget) -> None:
        super().__init__(problem, spend)
        self._listing = listing = Listing(problem, self._index, limit, budget)
        self._needs: Sequence[Sequence[int]] = listing.needs
        if derived := problem.domain.derived:
            self._needs = [
                [f for f in needs if self._atoms[f].predicate not in derived] for needs in self._needs
            ]
        self._root = self._branch(
            (i for i, (key, _) in enumerate(listing.steps) if key in self._operators), 0
        )
        self._credit = _HEAD_START

    def signposts(self, state: int, known: int | None) -> int | None:
        """The facts of a relaxed plan."""
        if known is not None and self._credit < 0:
            return known
        facts = self._listing.relaxed_plan(members(state))
        effort = (self._listing.work + len(self._atoms)) // _RELAXED_WORK_PER_EFFORT
        self._credit -= effort
        self._spend(effort)
        return None if facts is None else sum(1 << fact for fact in facts)

    def successors(self, state: int) -> dict[int, Step]:
        found: dict[int, Step] = {}
        branches = [self._root]
        for plain, simulated, facts, below, depth in branches:
            for step, forbids, keeps, adds in plain:
                if not state & forbids:
                    found[state & keeps | adds] = step
            for step in simulated:
                self._enter(state)
                self._spend(_STATE_EFFORT)
                found[self._simulated(state, step)] = step
            facts &= state
            while facts:
                fact = facts.bit_length() - 1
                facts ^= 1 << fact
                if isinstance(branch := below[fact], list):
                    branch = below[fact] = self._branch(branch, depth + 1)
                branches.append(branch)
        effort = _STATE_EFFORT + _SUCCESSOR_EFFORT * len(found) + len(branches) // 2
        self._credit += effort
        self._spend(effort)
        return found

    def _branch(self, indexes: Iterable[int], depth: int) -> _Branch:
        ready, waiting = [], defaultdict[int, list[int]](list)
        for index in indexes:
            if len(needs := self._needs[index]) > depth:
                waiting[needs[depth]].append(index)
            else:
                ready.append(self._listing.steps[index])
        plain, simulated = [], []
        for step in (Step(str(name), args) for name, args in ready):
            schema = self._operators[step.name]
            if schema.interpreted_conditions or schema.other_effects:
                simulated.append(step)
            elif change := self._change(step):
                plain.append(change)
        return _Branch(plain, simulated, sum(1 << fact for fact in waiting), dict(waiting), depth)

    def _change(self, step: Step) -> _Change | None:
        """None if the step can never be taken."""
        problem, schema = self._problem, self._operators[step.name]
        row = step.args + schema.constants
        fixed = ((name, pick(row)) for name, pick in schema.forbids if name not in problem.domain.fluents)
        if not problem.init.isdisjoint(fixed) or not has_cost(problem, step):
            return None
        forbids, deletes, adds = (self._mask(p, row) for p in (schema.forbids, schema.deletes, schema.adds))
        return _Change(step, forbids, ~deletes, adds)

    def _mask(self, patterns: Iterable[Pattern], row: Row) -> int:
        mask = 0
        for predicate, pick in patterns:
            if (index := self._indexes.get((predicate, pick(row)))) is not None:
                mask |= 1 << index
        return mask
