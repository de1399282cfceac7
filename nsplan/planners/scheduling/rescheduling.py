"""Gives a timed plan the shortest valid schedule that is found for its steps."""

from __future__ import annotations

import math

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Problem, TimedPlan
from nsplan.pddl.state.durations import step_time
from nsplan.planners.scheduling.best import Best
from nsplan.planners.scheduling.bounds import bounds_of
from nsplan.planners.scheduling.search import NEAR_ENOUGH, Search
from nsplan.planners.scheduling.shop import Shop
from nsplan.planners.scheduling.trace import Trace
from nsplan.result import Result
from nsplan.rewriting.time import scheduled, without_clock

# A plan that comes at the deadline still gets this long to be replayed.
_REPLAY_SECONDS = 2
_MOST_STEPS_READ_TWICE = 3000


def rescheduled(
    problem: Problem,
    result: Result,
    budget: Budget,
    *,
    quick: bool = False,
    seconds: float = 0,
    race: bool = False,
) -> Result:
    """The result with a valid schedule that is no worse than its own. It gives up if it finds none.

    The plan is valid for the problem, or for the problem `without_clock`. The effort is fixed, and so is
    the outcome, unless `seconds` are given for a longer search, which uses several cores with `race`.
    If `quick`, the first schedule that meets the deadlines will do.
    """
    if not isinstance(result.plan, TimedPlan):
        return result
    if step_time(problem):
        return scheduled(problem, result)  # Time counts steps, so there is nothing to choose.
    with Budget(budget.remaining + _REPLAY_SECONDS).enforced():
        best = Best(problem, result)
    try:
        with budget.enforced():
            search = _most_promising(best) if result.plan else None
            if search and seconds:
                search.for_seconds(seconds, budget, race)
            elif search:
                search.by_default(budget, math.inf if quick else NEAR_ENOUGH)
            return best.result if search and search.is_sound and best.is_valid else _plainer(best)
    except OutOfTime:
        if not best.is_valid:
            raise
        return best.result


def _most_promising(best: Best) -> Search | None:
    """With other slots and levels allowed, unless that fails or the objects as they are do better."""
    search = _search(best, renames=True)
    if search and search.shop.renamers and not search.is_sound:
        search = _search(best, renames=False)
    elif search and search.shop.pools and search.is_on_time and len(best.plan) <= _MOST_STEPS_READ_TWICE:
        # A pool gives each object one use at a time, though it may itself have room for several.
        before = best.plan.makespan
        if (finer := _search(best, renames=False)) and best.plan.makespan * NEAR_ENOUGH < before:
            search = finer
    return search if search and search.is_sound else None


def _search(best: Best, renames: bool) -> Search | None:
    problem = best.problem
    trace = Trace(problem, best.plan, problem if best.is_valid else without_clock(problem).problem)
    if not trace.runs:
        return None
    shop = Shop(trace, best.plan, renames)
    bounds = bounds_of(shop.network)
    return None if bounds is None else Search(best, shop, bounds)


def _plainer(best: Best) -> Result:
    """Steps that touch the same fact or number keep their order, and do not overlap."""
    plain = scheduled(best.problem, best.result)
    if best.is_valid and isinstance(plain.plan, TimedPlan):
        best.offer(plain.plan.timed(), plain.origins)
    return best.result if best.is_valid else plain
