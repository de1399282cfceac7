"""The one walk along a plan: instant by instant, as PDDL 2.1 defines it."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.errors import InputError
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.steps import cost_of, readings, resolve
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.pddl.state.durations import SEPARATION, SIMULTANEOUS
from nsplan.pddl.state.faults import Breach, Fault, Malformed
from nsplan.pddl.state.happenings import StepPoint, TimePoint
from nsplan.pddl.state.state import Mark, State

_STEPS_BETWEEN_CHECKS = 64


class ReplayMark(NamedTuple):
    state: Mark
    started: int
    cost: float
    makespan: float
    ends: list[tuple[float, int, StepPoint]]


class Replay:
    """Iterate over it for each instant's points, just before they happen in `state`. A `fault` ends it early.

    Steps without times run in turn, `SEPARATION` apart; if no action has a duration, at 1, 2, 3 and so on.
    Timed literals after the last step happen too. `choose` picks the definition of an action that has
    several, given the step's index and its readings.
    """

    def __init__(
        self, state: State, plan: Sequence[Step], choose: Callable[[int, list[Step]], Step] | None = None
    ) -> None:
        self.state, self.plan = state, plan
        self.is_timed = Feature.TIME in state.problem.features
        self.steps: list[Step] = []
        """The steps that have started, in the problem's spelling."""
        self.cost: float = 0
        self.makespan: float = 0
        broken = self.state.follow_rules()
        self.fault: Fault | None = Breach(broken[0]) if broken else None
        self._timings = plan.timings if self.is_timed and isinstance(plan, TimedPlan) else None
        self._choose = choose
        self._ends: list[tuple[float, int, StepPoint]] = []

    def __iter__(self) -> Iterator[Sequence[TimePoint]]:
        while points := self.next_instant():
            yield points
            self.happen(points)

    def run(self) -> None:
        """Go to the end, or to a fault."""
        state, problem = self.state, self.state.problem
        has_rules = problem.constraints or problem.preference_names
        is_plain = not (self.is_timed or self._choose or self.fault or has_rules)
        # With no clock, rule or choice, only a step that fails needs its points, to say why.
        while is_plain and len(self.steps) < len(self.plan):
            try:
                step = resolve(problem, self.plan[len(self.steps)])
                cost = cost_of(problem, step)
            except InputError:
                break
            if not state.apply(step):
                break
            self.steps.append(step)
            self.cost += cost
            if not len(self.steps) % _STEPS_BETWEEN_CHECKS:
                checkpoint()
        for _ in self:
            pass

    def next_instant(self) -> Sequence[TimePoint]:
        """Move on to the next instant, and give its points. There are none at the end, or after a fault."""
        is_over = not self._ends and len(self.steps) == len(self.plan) and self.state.next_literal == math.inf
        if self.fault or is_over:
            return ()
        checkpoint()
        points = self._gather() if self.is_timed else self._start(0)
        self.fault = self.fault or self.state.prepare(points)
        return () if self.fault else points

    def happen(self, points: Sequence[TimePoint]) -> None:
        self.fault = self.state.happen(points)
        if not self.fault and (broken := self.state.follow_rules()):
            self.fault = Breach(broken[0], points)

    def mark(self) -> ReplayMark:
        """Between two instants."""
        return ReplayMark(self.state.mark(), len(self.steps), self.cost, self.makespan, list(self._ends))

    def back_to(self, mark: ReplayMark) -> None:
        self.state.back_to(mark.state)
        del self.steps[mark.started :]
        self.cost, self.makespan, self._ends, self.fault = mark.cost, mark.makespan, list(mark.ends), None

    def _gather(self) -> list[TimePoint]:
        state, ends = self.state, self._ends
        time = min(self._next_start(), ends[0][0] if ends else math.inf, state.next_literal)
        self.fault = state.flow(time)
        if state.broken and state.running.flowing:
            self.fault = Breach(state.broken[0], flowing=next(iter(state.running.flowing)))
        points: list[TimePoint] = []
        while not self.fault and (start := self._next_start()) <= time + SIMULTANEOUS:
            points += self._start(start)
        points += state.literals_until(time + SIMULTANEOUS)
        while ends and ends[0][0] <= time + SIMULTANEOUS:
            points.append(heapq.heappop(ends)[2])
        return points

    def _next_start(self) -> float:
        index = len(self.steps)
        if index == len(self.plan):
            return math.inf
        if self._timings:
            return self._timings[index].start
        if not self.state.problem.domain.durative_actions:
            return index + 1
        return self.makespan + SEPARATION if index else 0

    def _start(self, time: float) -> list[TimePoint]:
        """The next step's first point, unless the step is malformed. Its end is put among `_ends`."""
        state, index = self.state, len(self.steps)
        step = self.plan[index]
        try:
            options = readings(state.problem, step)
            step = self._choose(index, options) if self._choose and len(options) > 1 else options[0]
            self.cost += cost_of(state.problem, step)
        except InputError as error:
            self.fault = Malformed(step, index + 1, str(error))
            return []
        self.steps.append(step)
        point = state.start_of(step, index + 1, self._timings[index].duration if self._timings else None)
        if self.is_timed:
            point.time = time
            self.makespan = max(self.makespan, time + (point.duration or 0))
            if point.durative:
                end = state.end_of(point)
                heapq.heappush(self._ends, (end.time, index, end))
        return [point]
