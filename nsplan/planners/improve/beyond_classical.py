"""Better plans with time or numbers: other steps from Kairos, and a longer search for their schedule."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import NsplanError
from nsplan.pddl import Problem, TimedPlan
from nsplan.planners.improve.programs import kairos_plans
from nsplan.planners.improve.results import Candidates, best_of
from nsplan.planners.programs.kairos.program import packaged_program
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.result import Result, Status

# Kairos's share of the time while the scheduler works on steps that are not from Kairos. It gets the rest
# too, once the scheduler has ended.
_KAIROS_SHARE = 0.25
# This share of the time, and at most these seconds, are kept for scheduling what Kairos found.
_LAST_SHARE, _LAST_SECONDS = 0.05, 1.0


def improved_beyond_classical(
    problem: Problem, counted: Problem, result: Result, budget: Budget, race: bool
) -> Result:
    """`counted` is the problem as Kairos may see it, with counters in place of its limits on steps."""
    if not isinstance(result.plan, TimedPlan):
        return best_of(problem, result, _from_kairos(counted, budget), budget)
    searching = budget.share(budget.remaining - min(budget.remaining * _LAST_SHARE, _LAST_SECONDS))
    if not packaged_program():
        return _scheduled(problem, result, budget, budget.remaining)
    if race:
        result, candidates = _side_by_side(problem, counted, result, searching)
    else:
        result = _scheduled(problem, result, searching, searching.remaining / 2)
        candidates = _from_kairos(counted, searching)
    if (other := best_of(problem, Result(Status.GAVE_UP), candidates, budget)).plan is not None:
        other = _scheduled(problem, other, budget, 0)
        return best_of(problem, result, [("kairos", other.plan)] if other.plan else [], budget)
    return result


def _side_by_side(
    problem: Problem, counted: Problem, result: Result, budget: Budget
) -> tuple[Result, Candidates]:
    rivals = budget.share()
    timer = threading.Timer(budget.remaining * _KAIROS_SHARE, rivals.cancel)
    with ThreadPoolExecutor(1, "nsplan-improve") as pool:
        try:
            rival = None
            with suppress(RuntimeError):  # A limit on memory or processes leaves no room for a thread.
                rival = pool.submit(_from_kairos, counted, rivals)
                if "kairos" not in result.origins:
                    timer.start()
            result = _scheduled(problem, result, budget, budget.remaining)
            timer.cancel()
            was_stopped, found = not (rival and rivals.remaining), rival.result() if rival else []
            return result, found + (_from_kairos(counted, budget) if was_stopped and budget.remaining else [])
        finally:
            timer.cancel()
            rivals.cancel()


def _scheduled(problem: Problem, result: Result, budget: Budget, seconds: float) -> Result:
    with suppress(OutOfTime):
        if (better := rescheduled(problem, result, budget, seconds=seconds)).solved:
            return better
    return result


def _from_kairos(problem: Problem, budget: Budget) -> Candidates:
    if (program := packaged_program()) is None:
        budget.journal.note("fallback", "only Kairos improves plans with numbers, and it is not installed")
        return []
    try:
        return [("kairos", plan) for plan in kairos_plans(program, problem, budget)]
    except NsplanError as error:
        budget.journal.note("crash", f"Kairos: {error}")
        return []
