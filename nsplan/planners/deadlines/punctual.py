"""Tries several orders of the urgent goals, until the steps of one can be scheduled in time.

A goal is due when its `within` says, or when the last window closes on the quickest relaxed way to it. Goals
go first by when their windows open, then by when they are due, and then the most urgent change places.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, permutations
from typing import ClassVar

from nsplan.analysis.schedules.urgency import Stages, orders, urgent_part
from nsplan.budget import Budget
from nsplan.pddl import Feature, Plan, Problem
from nsplan.planners.combining.sequential import Sequential
from nsplan.planners.decompose.agenda import units
from nsplan.planners.protocol import Planner, attempt, features_of
from nsplan.result import Result, Status
from nsplan.rewriting.untimed import UntimedProblem

_MAX_ORDERS = 8
# Only this many of the most urgent conditions change places.
_PERMUTED = 3


@dataclass(frozen=True)
class Punctual:
    """`Sequential`, again with another order of goals each time that its schedule fails.

    `on_scheduling` gets the number of the first steps when their scheduling begins, and 0 if it fails.
    """

    finder: Planner
    on_scheduling: Callable[[int], None] = lambda _: None
    quick: bool = False

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        finder = _InOrder(self.finder, self.on_scheduling)
        first = Result(Status.GAVE_UP)
        try:
            first = attempt(Sequential(finder, quick=self.quick), problem, budget)
        finally:
            if not first.solved:
                self.on_scheduling(0)
        if first.status != Status.GAVE_UP or not finder.found:
            return first
        tried: set[Plan] = set()
        for stages in islice(_orders(problem, budget), 1, _MAX_ORDERS):
            # The urgent goals alone are quickly tried, and rule most orders out.
            if (part := urgent_part(problem, stages)) != problem:
                trial = Sequential(_InOrder(self.finder, lambda _: None, stages, tried), quick=True)
                if not attempt(trial, part, budget.share(record=False)).solved:
                    continue
            budget.journal.note("retry", "no schedule was found; taking the goals in another order")
            other = _InOrder(self.finder, lambda _: None, stages, finder.found)
            result = attempt(Sequential(other, quick=self.quick), problem, budget)
            if result.status != Status.GAVE_UP:
                return result
        return first


@dataclass(frozen=True)
class _InOrder:
    """Gives up rather than return steps that were `found` before."""

    planner: Planner
    on_steps: Callable[[int], None]
    stages: Stages | None = None
    found: set[Plan] = field(default_factory=set)

    @property
    def features(self) -> frozenset[Feature]:
        return features_of(self.planner)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if isinstance(problem, UntimedProblem):
            problem = replace(problem, stages=self.stages)
        if (result := attempt(self.planner, problem, budget)).plan is None:
            return result
        if result.plan in self.found:
            return Result(Status.GAVE_UP, message="another order of the goals gave the same steps")
        self.found.add(result.plan)
        self.on_steps(len(result.plan))
        return result


def _orders(problem: Problem, budget: Budget) -> Iterator[Stages]:
    """The first is the one that decomposition takes by itself."""
    suggested = orders(problem, units(problem, problem.goal), budget)
    yield from suggested
    urgent = [(condition,) for stage in suggested[-1] for condition in stage]
    for head in permutations(urgent[:_PERMUTED]):
        if (stages := (*head, *urgent[_PERMUTED:])) not in suggested:
            yield stages
