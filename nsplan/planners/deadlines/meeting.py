"""Says which deadlines no plan was found for, and which later time a plan does meet."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

from nsplan.analysis.schedules.urgency import Deadline, deadlines_of, due, put_off
from nsplan.budget import Budget, OutOfTime
from nsplan.explaining.conflicts import narrowed
from nsplan.pddl import Constraint, Problem, TimedPlan, validate
from nsplan.pddl.model.formulas import number_text
from nsplan.pddl.state.durations import SEPARATION
from nsplan.planners.deadlines.lateness import Lateness, named
from nsplan.planners.protocol import Planner, attempt
from nsplan.result import Status

# The first later time that is tried leaves this share of it for the gaps between steps.
_MARGIN = 0.01
# The search for the earliest time ends once it has that to within this share, or has made this many tries.
_CLOSE_ENOUGH, _MAX_TRIES = 0.02, 8
# As good as never, but still a time by which to order the goals.
_FAR = 1000


def when_met(problem: Problem, lateness: Lateness, planner: Planner, budget: Budget) -> str:
    """For a proved lateness: the time that a plan does meet, or nothing if no plan is found."""
    return _offer(problem, lateness.deadlines, lateness.bound, planner, budget) if lateness.deadlines else ""


def missed_deadlines(problem: Problem, planner: Planner, budget: Budget) -> str:
    """For a problem that `planner` gave up on. Nothing if it finds no plan without the deadlines either."""
    deadlines = deadlines_of(problem)

    def keeping(kept: list[Deadline]) -> Problem:
        return put_off(problem, dict.fromkeys(set(deadlines) - set(kept), math.inf))

    def is_solved(task: Problem, share: Budget) -> bool | None:
        return {Status.SOLVED: True, Status.GAVE_UP: False}.get(attempt(planner, task, share).status)

    if not deadlines or not is_solved(keeping([]), budget):
        return ""
    core, _ = narrowed(deadlines, keeping, is_solved, budget.share(budget.remaining / 2))
    together = " together" if len(core) > 1 else ""
    message = f"no plan was found that meets {named(core)}{together}, which is no proof that there is none"
    offer = _offer(problem, core, 0, planner, budget) if core else ""
    return f"{message}; {offer}" if offer else message


def _offer(problem: Problem, core: Sequence[Deadline], bound: float, planner: Planner, budget: Budget) -> str:
    last, best = core[-1], math.inf
    failed = max(bound, due(last))
    with suppress(OutOfTime), budget.enforced():
        time = failed * (1 + _MARGIN) + _MARGIN
        for tries in range(_MAX_TRIES):
            plan = attempt(planner, put_off(problem, {last: time}), budget).plan
            budget.check()
            if isinstance(plan, TimedPlan):
                best = _met_by(problem, last, plan, time)
            elif tries and best == math.inf:
                break
            else:
                failed = time
            if best <= failed * (1 + _CLOSE_ENOUGH):
                break
            time = (failed + 1) * _FAR if best == math.inf else math.sqrt(failed * best)
    if best == math.inf:
        return ""
    which = "it" if len(core) == 1 else named([last])
    return f"a plan was found with {which} put off to time {number_text(best)}"


def _met_by(problem: Problem, deadline: Deadline, plan: TimedPlan, known: float) -> float:
    """The earliest time for the deadline at which this plan, valid at `known`, is still so."""
    # A fact must not change at the instant at which a step needs it.
    gap = 0 if isinstance(deadline, Constraint) else SEPARATION
    points = {point for timing in plan.timings for point in (timing.start, timing.end)}
    points |= {literal.time for literal in problem.timed_literals}
    times = sorted({known, *(time for point in points if (time := round(point + gap, 9)) < known)})
    index = bisect_left(
        times, True, key=lambda time: validate(put_off(problem, {deadline: time}), plan).valid
    )
    return times[min(index, len(times) - 1)]
