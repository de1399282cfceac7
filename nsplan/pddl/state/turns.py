"""Steps in turn, as a robot takes them: each starts when the last has ended, and takes its planned time.

A move leaves its last state for the caller to show to the rules, since a robot may find another there.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from nsplan.budget import checkpoint
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.state.durations import step_time
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.state import State

S = TypeVar("S", bound=State)


def take(state: State, step: Step, domain: Domain | None = None) -> bool:
    """Take the step if it can run to its end. `domain` may be a variant of the state's own."""
    start = state.start_of(step, domain=domain)
    if start.durative is None and not state.running:
        if state.prepare([start]):
            return False
        state.now += step_time(state.problem)
        return not state.happen([start])
    mark = state.mark()
    if not (has_run := _run(state, start, domain)):
        state.back_to(mark)
    return has_run


def _run(state: State, start: StepPoint, domain: Domain | None) -> bool:
    if not start.duration:
        points = [start, state.end_of(start, domain)] if start.durative else [start]
        return not (state.prepare(points) or state.happen(points))
    return begin(state, start) and finish(state, start, domain)


def begin(state: State, start: StepPoint) -> bool:
    """Start a step that takes time. After False, the state is of no use until it is rolled back."""
    if state.prepare([start]) or state.happen([start]):
        return False
    state.follow_rules()
    return True


def finish(state: State, start: StepPoint, domain: Domain | None = None) -> bool:
    """Run a step that has begun to its end, or end it now if that time has passed."""
    end = state.end_of(start, domain)
    time = max(end.time, state.now)
    if not pass_time(state, time) or state.prepare([end]):
        return False
    return not state.happen([end, *state.literals_until(time + TOLERANCE)])


def wait_until(state: State, time: float) -> None:
    """For a state in which no step runs."""
    pass_time(state, time)
    state.set_clock(time)


def pass_time(state: State, time: float) -> bool:
    """Up to the instant at this time, through the timed literals before it."""
    while (due := state.next_literal) < time - TOLERANCE:
        if state.flow(due) or state.happen(state.literals_until(due + TOLERANCE)):
            return False
        state.follow_rules()
    return not state.flow(time)


def planned_starts(state: State, plan: Sequence[Step]) -> list[float]:
    """The time before which each step is not to start, if the plan starts now. Without times, it is 0."""
    if not isinstance(plan, TimedPlan):
        return [0] * len(plan)
    origin = state.now - step_time(state.problem)
    return [origin + timing.start for timing in plan.timings]


def must_wait_for(state: State, time: float) -> bool:
    """Whether the clock changes a fact or a rule between now and then. Other idle time is dropped."""
    if time <= state.now + TOLERANCE:
        return False
    edges = (rules.next_window_edge(state.now) for rules in (state.rules, state.preferences))
    return min(state.next_literal, *edges) <= time + TOLERANCE


def idle_until(state: State, time: float) -> None:
    """Wait for a step's planned start, if that matters."""
    if must_wait_for(state, time):
        wait_until(state, time)
        state.follow_rules()


def rehearse(state: State, step: Step, not_before: float = 0, domain: Domain | None = None) -> Timing | None:
    """Wait and take the step, rules included, if it can run and breaks none. Otherwise nothing changes."""
    checkpoint()
    mark = state.mark()
    idle_until(state, not_before)
    start = state.now
    if take(state, step, domain):
        state.follow_rules()
        if state.broken == mark.broken:
            return Timing(state.now) if step_time(state.problem) else Timing(start, state.now - start or None)
    state.back_to(mark)
    return None


def opened(state: S) -> S:
    """A fresh state, once the timed literals of time 0 have happened and the rules have seen it."""
    state.set_clock(0)
    state.follow_rules()
    return state
