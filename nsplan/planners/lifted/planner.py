"""Best-first width search (Lipovetzky and Geffner, 2017) on successors that come from joins."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import KW_ONLY, dataclass
from heapq import heappop, heappush
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.pddl import Plan, Problem, Step
from nsplan.planners.lifted.space import LiftedStateSpace, members
from nsplan.planners.protocol import lacking, refusal
from nsplan.result import Result, Status, solved_by

_ROWS_BETWEEN_CHECKS = 2000
_MAX_ROWS_IN_A_JOIN = 2_000_000
_MAX_BYTES = 10**9
# What a state takes beside its bits: its step, and its places in the queues.
_BYTES_PER_STATE = 500
# A state's novelty is the size of its smallest new set of facts.
_NEW_FACT, _NEW_PAIR, _NOTHING_NEW = 1, 2, 3

_Parents = dict[int, tuple[int, Step] | None]


@dataclass(frozen=True)
class Lifted:
    """Searches without grounding, for tasks whose ground actions are too many to list. It ignores costs.

    Attributes:
        effort: It gives up after this many joined rows and changed facts. A million is about a second.
            The count does not depend on the clock, so plans are repeatable.
    """

    _: KW_ONLY
    effort: float = math.inf

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Run best-first width search on the problem, within the budget."""
        if lacking(self, problem):
            raise refusal([self], problem)
        try:
            plan = _search(LiftedStateSpace(problem, _EffortMeter(self.effort, budget).spend))
        except _Exhausted as reason:
            return Result(Status.GAVE_UP, message=f"the lifted search {reason}")
        if plan is None:
            return Result(Status.UNSOLVABLE, message="no reachable state satisfies the goal")
        return solved_by("lifted", plan)


class _NoveltyFirst(NamedTuple):
    """An entry of the open list that explores."""

    novelty: int
    unmet_goals: int
    arrival: int
    state: int


class _GoalsFirst(NamedTuple):
    """An entry of the open list that heads for the goal."""

    unmet_goals: int
    novelty: int
    arrival: int
    state: int


class _Exhausted(Exception):
    """The search met a limit on its effort or its memory."""


class _EffortMeter:
    """Counts the search's work, and ends it when the effort or the budget is spent."""

    def __init__(self, effort: float, budget: Budget) -> None:
        self._effort, self._budget, self._spent, self._next_check = effort, budget, 0, 0

    def spend(self, rows: int) -> None:
        self._spent += rows
        if self._spent > self._effort:
            raise _Exhausted("used up its effort")
        if self._spent > self._next_check:
            if rows > _MAX_ROWS_IN_A_JOIN:
                raise _Exhausted(f"met a join of more than {_MAX_ROWS_IN_A_JOIN} rows")
            self._next_check = self._spent + _ROWS_BETWEEN_CHECKS
            self._budget.check()


class _NoveltyTable:
    """The facts, and the pairs with a fact just added, that some states have had."""

    def __init__(self) -> None:
        self._facts = 0
        self._partners: defaultdict[int, int] = defaultdict(int)

    def record(self, state: int, added: int) -> int:
        """Take the state in, and give its novelty."""
        novelty = _NOTHING_NEW
        for index in members(added):
            if state & ~self._partners[index]:
                self._partners[index] |= state
                novelty = _NEW_PAIR
        if state & ~self._facts:
            self._facts |= state
            novelty = _NEW_FACT
        return novelty


def _search(space: LiftedStateSpace) -> Plan | None:
    """Takes in turn the most novel state and the one with the fewest goals unmet. No state is pruned."""
    if not space.unmet(space.initial):
        return Plan()
    parents: _Parents = {space.initial: None}
    novelties: defaultdict[int, _NoveltyTable] = defaultdict(_NoveltyTable)
    by_novelty = [_NoveltyFirst(novelty=0, unmet_goals=0, arrival=0, state=space.initial)]
    by_goals = [_GoalsFirst(unmet_goals=0, novelty=0, arrival=0, state=space.initial)]
    expanded: set[int] = set()
    memory = 0
    while len(expanded) < len(parents):
        state = heappop(by_goals).state if len(expanded) % 2 else heappop(by_novelty).state
        if state in expanded:
            continue
        expanded.add(state)
        for successor, step in space.successors(state).items():
            if successor not in parents:
                parents[successor] = state, step
                memory += _BYTES_PER_STATE + successor.bit_length() // 8
                if memory > _MAX_BYTES:
                    raise _Exhausted("met more states than fit in a gigabyte")
                if not (unmet := space.unmet(successor)):
                    return _plan_to(successor, parents)
                novelty = novelties[unmet].record(successor, successor & ~state)
                heappush(by_novelty, _NoveltyFirst(novelty, unmet, len(parents), successor))
                heappush(by_goals, _GoalsFirst(unmet, novelty, len(parents), successor))
    return None


def _plan_to(state: int, parents: _Parents) -> Plan:
    steps = []
    while parent := parents[state]:
        state, step = parent
        steps.append(step)
    return Plan(reversed(steps))
