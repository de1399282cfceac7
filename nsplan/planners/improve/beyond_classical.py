"""Better plans with time or numbers: other steps, and a longer search for their schedule."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import NsplanError
from nsplan.pddl import Problem, TimedPlan
from nsplan.planners.improve.metric import Optimizer
from nsplan.planners.improve.programs import kairos_plans
from nsplan.planners.improve.results import Candidates, best_of
from nsplan.planners.programs.kairos.program import packaged_program
from nsplan.result import Result, Status
from nsplan.rewriting.costs import minimizing

_MOST_ACTIONS = 30_000
# The share of the time for choosing other steps by the metric, before any are scheduled.
_IN_TURN_SHARE = 0.15
# Kairos's share of the time while the scheduler works on steps that are not from Kairos. It gets the rest
# too, once the scheduler has ended.
_KAIROS_SHARE = 0.25
# This share of the time, and at most these seconds, are kept for scheduling what Kairos found.
_LAST_SHARE, _LAST_SECONDS = 0.05, 1.0


def improved_beyond_classical(
    problem: Problem, counted: Problem, result: Result, budget: Budget, race: bool
) -> Result:
    """`counted` is the problem as Kairos may see it, with counters in place of its limits on steps."""
    optimizer = Optimizer(problem, _MOST_ACTIONS)
    if not isinstance(result.plan, TimedPlan):
        if race:
            return beside_kairos(problem, counted, optimizer, result, (math.inf, math.inf), budget)
        result = optimizer.better(result, math.inf, budget.share(budget.remaining / 2))
        return _with_rivals(problem, optimizer, result, lambda: _from_kairos(counted, budget), budget)
    if problem.metric or problem.minimize_cost:
        result = optimizer.better(result, math.inf, budget.share(budget.remaining * _IN_TURN_SHARE))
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


def beside_kairos(
    problem: Problem,
    counted: Problem,
    optimizer: Optimizer,
    result: Result,
    limits: tuple[float, float],
    budget: Budget,
) -> Result:
    """Without time: the optimizer here, and Kairos on the other core. `limits` are effort and seconds."""
    effort, seconds = limits
    rivals, rival = budget.share(seconds), None
    with ThreadPoolExecutor(1, "nsplan-improve") as pool:
        try:
            with suppress(RuntimeError):  # A limit on memory or processes leaves no room for a thread.
                rival = pool.submit(_from_kairos, counted, rivals)
            result = optimizer.better(result, effort, budget)
            return _with_rivals(problem, optimizer, result, rival.result if rival else list, budget)
        finally:
            rivals.cancel()


def _with_rivals(
    problem: Problem, optimizer: Optimizer, result: Result, rivals: Callable[[], Candidates], budget: Budget
) -> Result:
    """Where a loop gains for ever, a rival's better plan would only be a longer one."""
    if result.is_optimal or optimizer.is_endless:
        return result
    return best_of(problem, result, rivals(), budget)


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
    from nsplan.planners.scheduling.rescheduling import rescheduled

    with suppress(OutOfTime):
        if (better := rescheduled(problem, result, budget, seconds=seconds)).solved:
            return better
    return result


def _from_kairos(problem: Problem, budget: Budget) -> Candidates:
    if (program := packaged_program()) is None:
        return []
    try:
        with budget.threads.priority():
            return [("kairos", plan) for plan in kairos_plans(program, minimizing(problem).problem, budget)]
    except NsplanError as error:
        budget.journal.note("crash", f"Kairos: {error}")
        return []
