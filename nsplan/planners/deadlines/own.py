"""nsplan's own part of the default planner, for problems with time or numbers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from nsplan.analysis.schedules.urgency import deadlines_of
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Problem
from nsplan.planners.deadlines.lateness import find_lateness
from nsplan.planners.deadlines.meeting import missed_deadlines
from nsplan.planners.deadlines.punctual import Punctual
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.proofs import Proofs
from nsplan.planners.protocol import attempt
from nsplan.result import Result, Status

_EXPLAINING_SECONDS = 5
_FEW_DEADLINES = 30


class OwnPlanner:
    """Decomposes and schedules. Where that gives up, it looks for a proof. For one call.

    Failing that too, and if `explains`, `missed` names the deadlines for which it found no plan.
    """

    features = frozenset(Feature)

    def __init__(
        self, explains: bool, fallback: bool, on_scheduling: Callable[[int], None] = lambda _: None
    ) -> None:
        self._planner, self._explains = Punctual(Decompose(fallback=fallback), on_scheduling), explains
        self.missed = ""

    def solve(self, problem: Problem, budget: Budget) -> Result:
        # A scheduler takes long to give up, so the proofs that are quick come first.
        is_brief = len(deadlines_of(problem)) <= _FEW_DEADLINES
        if lateness := find_lateness(problem, budget, with_work=is_brief):
            return Result(Status.UNSOLVABLE, message=lateness.message)
        if (result := attempt(self._planner, problem, budget)).status != Status.GAVE_UP:
            return result
        if (proof := attempt(Proofs(), problem, budget)).status == Status.UNSOLVABLE:
            return proof
        if self._explains:
            with suppress(OutOfTime):
                share = budget.share(min(_EXPLAINING_SECONDS, budget.remaining / 2), record=False)
                self.missed = missed_deadlines(problem, quick_planner(), share)
        return result


def quick_planner() -> Punctual:
    """For trials, where any plan will do."""
    return Punctual(Decompose(fallback=False), quick=True)
