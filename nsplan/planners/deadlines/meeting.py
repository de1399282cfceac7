"""Says which deadlines no plan was found for, and which later time a plan does meet."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nsplan.analysis.schedules.urgency import (
    Deadline,
    deadlines_of,
    due,
    orders,
    put_off,
    urgent_part,
    with_only,
)
from nsplan.budget import Budget, OutOfTime
from nsplan.explaining.conflicts import narrowed
from nsplan.pddl import Constraint, Problem, TimedPlan, validate
from nsplan.pddl.model.formulas import number_text
from nsplan.pddl.state.durations import SEPARATION
from nsplan.planners.deadlines.lateness import Lateness, named
from nsplan.planners.decompose.agenda import units
from nsplan.planners.protocol import Planner, attempt
from nsplan.result import Status

# The first later time that is tried leaves this share of it for the gaps between steps.
_MARGIN = 0.01
# The search for the earliest time ends once it has that to within this share, or has made this many tries.
_CLOSE_ENOUGH, _MAX_TRIES = 0.02, 8
# As good as never, but still a time by which to order the goals.
_FAR = 1000
_TRY_SHARE = 0.6


def when_met(problem: Problem, lateness: Lateness, planner: Planner, budget: Budget) -> str:
    """For a proved lateness: the time that a plan does meet, or nothing if no plan is found."""
    return _offer(problem, lateness.deadlines, lateness.bound, planner, budget) if lateness.deadlines else ""


def missed_deadlines(problem: Problem, planner: Planner, budget: Budget) -> str:
    """For a problem that `planner` gave up on. Nothing if it finds no plan without the deadlines either."""
    deadlines = deadlines_of(problem)
    keeping = partial(with_only, problem)
    alone = partial(_urgent_alone, problem, budget=budget)

    def is_solved(task: Problem, share: Budget) -> bool | None:
        return {Status.SOLVED: True, Status.GAVE_UP: False}.get(attempt(planner, task, share).status)

    if not deadlines or not is_solved(keeping([]), budget):
        return ""
    posed = alone if is_solved(alone(deadlines), budget.share(budget.remaining / 4)) is False else keeping
    core, _ = narrowed(deadlines, posed, is_solved, budget.share(budget.remaining / 2))
    together = " together" if len(core) > 1 else ""
    message = f"no plan was found that meets {named(core)}{together}, which is no proof that there is none"
    offer = _offer(problem, core, 0, planner, budget) if core else ""
    return f"{message}; {offer}" if offer else message


def _urgent_alone(problem: Problem, kept: Sequence[Deadline], budget: Budget) -> Problem:
    """These deadlines with only the goals that they bear on, which is far less to schedule."""
    task = with_only(problem, kept)
    task = replace(
        task, constraints=tuple(r for r in task.constraints if r.times or r in problem.constraints)
    )
    return urgent_part(task, orders(task, units(task, task.goal), budget)[-1])


def _offer(problem: Problem, core: Sequence[Deadline], bound: float, planner: Planner, budget: Budget) -> str:
    # One of a pair is enough to move, but of many that are due at once all must be.
    moved = [core[-1]] if len(core) <= 2 else [d for d in deadlines_of(problem) if due(d) == due(core[-1])]
    which = named(moved) if moved != list(core) else "it" if len(moved) == 1 else "them"
    failed, alone, whole = max(bound, due(core[-1])), math.inf, math.inf
    with suppress(OutOfTime), budget.enforced():
        part = _urgent_alone(problem, [*core, *moved], budget)
        if part.goal != problem.goal and len(moved) == 1:
            alone = _earliest(part, moved, failed, planner, budget.share(budget.remaining / 3))
        whole = _earliest(problem, moved, failed if alone == math.inf else alone, planner, budget)
    if whole < math.inf:
        return f"a plan was found with {which} put off to time {number_text(whole)}"
    if alone < math.inf:
        return f"without the other goals, a plan was found with {which} put off to time {number_text(alone)}"
    return ""


def _earliest(
    problem: Problem, moved: list[Deadline], failed: float, planner: Planner, budget: Budget
) -> float:
    """The earliest time after `failed` to which the deadlines were moved and a plan was found, if any."""
    best, time = math.inf, failed * (1 + _MARGIN) + _MARGIN
    for tries in range(_MAX_TRIES):
        # A time that is too early may take long to give up on.
        share = budget.share(budget.remaining * _TRY_SHARE)
        plan = attempt(planner, put_off(problem, dict.fromkeys(moved, time)), share).plan
        if isinstance(plan, TimedPlan):
            best = time
            with suppress(OutOfTime):
                best = _met_by(problem, moved, plan, time)
        elif tries and best == math.inf:
            break
        else:
            failed = time
        if best <= failed * (1 + _CLOSE_ENOUGH) + _MARGIN:
            break
        time = (failed + 1) * _FAR if best == math.inf else round(math.sqrt(failed * best), 3)
    return best


def _met_by(problem: Problem, moved: list[Deadline], plan: TimedPlan, known: float) -> float:
    """The earliest time for the deadlines at which this plan, valid at `known`, is still so."""
    # A fact must not change at the instant at which a step needs it.
    gap = 0 if all(isinstance(deadline, Constraint) for deadline in moved) else SEPARATION
    points = {point for timing in plan.timings for point in (timing.start, timing.end)}
    points |= {literal.time for literal in problem.timed_literals}
    times = sorted({known, *(time for point in points if (time := round(point + gap, 9)) < known)})

    def is_met(time: float) -> bool:
        return validate(put_off(problem, dict.fromkeys(moved, time)), plan).valid

    return times[min(bisect_left(times, True, key=is_met), len(times) - 1)]
