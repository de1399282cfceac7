"""Reads Kairos's plans, and mends their timing."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from itertools import accumulate, islice

from nsplan.errors import PlannerError
from nsplan.pddl import Plan, Problem
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.state.durations import step_time
from nsplan.planners.programs.downward.export import import_plan
from nsplan.planners.programs.kairos.names import with_own_names

_DECIMALS = 9


def read_plan(problem: Problem, text: str) -> Plan:
    """The plan in Kairos's JSON, in the problem's own spelling."""
    try:
        entries = json.loads(text)["steps"]
        steps = import_plan(problem, "\n".join(with_own_names(entry["action"]) for entry in entries))
        timed = [
            (step, Timing(float(entry["time"]), float(entry["duration"])))
            for step, entry in zip(steps, entries, strict=True)
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise PlannerError(f"Kairos wrote a plan that cannot be read: {error!r}") from None
    if Feature.TIME not in problem.features:
        return Plan(steps)
    return TimedPlan(
        (step, timing if step.name in problem.domain.durative_actions else Timing(timing.start))
        for step, timing in timed
    )


def retimings(problem: Problem, plan: Plan, epsilon: float) -> Iterator[Plan]:
    """The plan itself, and then with each step `epsilon` later than the one before it was made.

    That parts a step from an earlier one's start or end with which it had shared an instant.
    Where time counts steps, each gets a whole number of its own instead.
    """
    if isinstance(plan, TimedPlan) and step_time(problem):
        starts = (timing.start for timing in plan.timings)
        times = accumulate(starts, lambda last, start: max(last + 1, math.ceil(start)), initial=0.0)
        yield TimedPlan(zip(plan, map(Timing, islice(times, 1, None)), strict=True))
        return
    yield plan
    if isinstance(plan, TimedPlan):
        yield TimedPlan(
            (step, Timing(round(start + number * epsilon, _DECIMALS), duration))
            for number, (step, (start, duration)) in enumerate(plan.timed(), start=1)
        )
