"""Replays a plan on a temporal task, one happening after another, as PDDL 2.1 defines it."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.errors import InputError
from nsplan.pddl.model.actions import Action, Assignment, Effect, Plan, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import DURATION, TRUE, And, Formula, bind, conjuncts
from nsplan.pddl.model.numeric import assigned
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.steps import binding_of, cost_of, readings
from nsplan.pddl.model.temporal import TimedLiteral, TimedPlan, Timing
from nsplan.pddl.state.durations import SEPARATION, TOLERANCE, duration_of, missed_bounds
from nsplan.pddl.state.flows import affected, rates
from nsplan.pddl.state.happenings import Mutexes, TimePoint
from nsplan.pddl.state.monitor import Monitor
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.verdicts import Verdict, breach, conclusion, listed, rounded, undefined_effect, where
from nsplan.pddl.state.watching import Watchers, changed, patterns

# Points that are closer than this make one happening.
_SIMULTANEOUS = TOLERANCE / 10


class _AgendaEntry(NamedTuple):
    """Points of one time leave the agenda in the order of their arrival."""

    time: float
    arrival: int
    point: TimePoint


class _InvalidPlan(Exception):
    """Ends a replay, with its verdict."""

    def __init__(self, point: TimePoint, fault: str, unmet: Sequence[Formula] = ()) -> None:
        self.verdict = Verdict(False, f"invalid: {fault}", point.step, point.number, tuple(unmet))


class Timeline:
    """Steps without times run in turn, `SEPARATION` apart. One without a duration takes the least allowed.

    After `verdict`, `timings` holds the start and the duration of each step that began.
    """

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.problem, self.plan, self.simulator = problem, plan, Simulator(problem)
        self.timings: list[Timing] = []
        self.chosen: dict[int, Step] = {}
        self._monitor, self._mutexes = Monitor(self.simulator), Mutexes(problem)
        self._cost: float = 0
        self._makespan, self._ended = 0.0, 0
        # The ends of running steps and the timed literals, by time.
        self._agenda: list[_AgendaEntry] = []
        self._order = count()
        # Each `over all` condition in force, with the running steps that need it, by their numbers.
        self._protected: dict[Formula, dict[int | None, TimePoint]] = {}
        self._watchers: Watchers[Formula] = Watchers(problem)
        # The starts of the running steps that have continuous effects, and how far those have been applied.
        self._flowing: dict[int | None, TimePoint] = {}
        self._now = 0.0
        for literal in problem.timed_literals:
            self._schedule(_literal_point(literal))

    def verdict(self) -> Verdict:
        if broken := self._monitor.observe(0):
            return breach(self.simulator, broken[0], "the initial state")
        try:
            while self._ended < len(self.plan):
                checkpoint()
                time, points = self._next_happening()
                self._apply(points)
                if broken := self._monitor.observe(time):
                    return self._breach(broken[0], points)
        except _InvalidPlan as invalid:
            return invalid.verdict
        return conclusion(self._monitor, len(self.plan), self._cost, self._makespan)

    def _schedule(self, point: TimePoint) -> None:
        heapq.heappush(self._agenda, _AgendaEntry(point.time, next(self._order), point))

    def _next_start(self) -> float:
        index = len(self.timings)
        if index == len(self.plan):
            return math.inf
        if isinstance(self.plan, TimedPlan):
            return self.plan.timings[index].start
        if self._ended < index:
            return math.inf
        return self._makespan + SEPARATION if index else 0

    def _next_happening(self) -> tuple[float, list[TimePoint]]:
        time = min(self._next_start(), self._agenda[0].time if self._agenda else math.inf)
        self._flow(time)
        points = []
        while (start := self._next_start()) <= time + _SIMULTANEOUS:
            points.append(self._begin(start))
        while self._agenda and self._agenda[0].time <= time + _SIMULTANEOUS:
            points.append(heapq.heappop(self._agenda).point)
        return time, points

    def _flow(self, time: float) -> None:
        """Apply continuous effects up to this time. `over all` does not cover the last instant."""
        elapsed, self._now = time - self._now, time
        if not self._flowing:
            return
        simulator = self.simulator
        if (speeds := rates(simulator, self._flowing.values())) is None:
            point = next(iter(self._flowing.values()))
            raise _InvalidPlan(point, f"after {point}, a continuous effect reads a number that has no value")
        before = {term: simulator.values[term] for term in speeds}
        for term, speed in speeds.items():
            simulator.assign(term, before[term] + speed * max(0, elapsed - _SIMULTANEOUS))
        for condition in affected(self._protected, speeds):
            if unmet := simulator.unmet(condition):
                point = next(iter(self._protected[condition].values()))
                needs = f"step {point.number}, {point.step}, needs {listed(unmet, simulator.values)}"
                raise _InvalidPlan(point, f"while it runs, {needs} by {rounded(time)}", unmet)
        for term, speed in speeds.items():
            simulator.assign(term, before[term] + speed * elapsed)

    def _begin(self, time: float) -> TimePoint:
        """The next step's first point. Its end goes on the agenda."""
        problem, simulator, index = self.problem, self.simulator, len(self.timings)
        step, number = self.plan[index], index + 1
        given = self.plan.timings[index].duration if isinstance(self.plan, TimedPlan) else None
        try:
            options = [self._first_point(time, number, option) for option in readings(problem, step)]
            fitting = (
                p for p in options if len(options) > 1 and simulator.holds(p.action.precondition, p.binding)
            )
            start = next(fitting, options[0])
            step = self.chosen[index] = start.step or step
            self._cost += cost_of(problem, step)
        except InputError as error:
            raise _InvalidPlan(
                TimePoint(time, "", _NOTHING, step, number), f"step {number}, {step}: {error}"
            ) from None
        if durative := problem.domain.durative_actions.get(step.name):
            start.duration = duration = duration_of(simulator, step) if given is None else given
            if missed := missed_bounds(simulator, step, duration):
                takes = "has no possible duration" if duration is None else f"takes {rounded(duration)}"
                bounds = ", ".join(map(str, missed)) + where([b.right for b in missed], simulator.values)
                raise _InvalidPlan(start, f"step {number}, {step}, {takes}, but needs {bounds}", missed)
            name = f"the end of step {number}, {step},"
            self._schedule(
                TimePoint(time + (duration or 0), name, durative.end, step, number, start.binding, duration)
            )
        self.timings.append(Timing(time, start.duration))
        return start

    def _first_point(self, time: float, number: int, step: Step) -> TimePoint:
        domain, name = self.problem.domain, f"step {number}, {step},"
        binding = binding_of(self.problem, step)
        if durative := domain.durative_actions.get(step.name):
            return TimePoint(
                time,
                f"the start of {name}",
                durative.start,
                step,
                number,
                binding,
                None,
                durative.duration,
                is_start=True,
            )
        return TimePoint(time, name, domain.actions[step.name], step, number, binding)

    def _apply(self, points: list[TimePoint]) -> None:
        """Conditions are those of the state before. Points that do not interfere may go in any order."""
        simulator = self.simulator
        for point in points:
            self._set_duration(point)
            if not simulator.holds(point.action.precondition, point.binding):
                unmet = simulator.unmet(bind(point.action.precondition, point.binding))
                raise _InvalidPlan(point, f"{point} needs {listed(unmet, simulator.values)}", unmet)
            point.find_effects(simulator)
        if clash := self._mutexes.clash(points):
            first, second, atom = clash
            fault = f"{first} and {second} interfere over {atom}; put {SEPARATION} between them"
            raise _InvalidPlan(first if first.step else second, fault)
        before, doubted = len(simulator.trail), {}
        for point in points:
            self._set_duration(point)
            if (numbers := assigned(point.assignments, simulator.values)) is None:
                raise _InvalidPlan(
                    point, f"{point} {undefined_effect(simulator, point.action, point.binding)}"
                )
            for term, value in numbers.items():
                simulator.assign(term, value)
            for atom in point.deletes:
                simulator.set(atom, False)
            for atom in point.adds:
                simulator.set(atom, True)
            doubted.update(dict.fromkeys(self._track(point)))
        for atom, truth in map(changed, simulator.trail[before:]):
            doubted.update({condition: None for condition, _ in self._watchers.of(atom, truth is None)})
        for condition in doubted:
            if condition in self._protected and (unmet := simulator.unmet(condition)):
                point = next(iter(self._protected[condition].values()))
                culprit = self._culprit(condition, points)
                needs = f"step {point.number}, {point.step}, needs {listed(unmet, simulator.values)}"
                raise _InvalidPlan(point, f"while it runs, {needs}, which is false after {culprit}", unmet)

    def _set_duration(self, point: TimePoint) -> None:
        if point.duration is not None and self.problem.domain.functions:
            self.simulator.assign(DURATION, point.duration)

    def _track(self, point: TimePoint) -> list[Formula]:
        """Note that a step starts or ends. Gives the `over all` conditions that come into force."""
        if not point.step:
            return []
        durative = self.problem.domain.durative_actions.get(point.step.name)
        if point.is_start and durative and durative.continuous:
            self._flowing[point.number] = point
        if not point.is_start:
            self._flowing.pop(point.number, None)
            self._ended += 1
            self._makespan = max(self._makespan, point.time)
        fresh = []
        invariants = conjuncts(bind(durative.invariant, point.binding)) if durative else ()
        for condition in dict.fromkeys(invariants):
            holders = self._protected.setdefault(condition, {})
            if point.is_start:
                holders[point.number] = point
                if len(holders) == 1:
                    fresh.append(condition)
                    for pattern in patterns(self.problem.domain, condition):
                        self._watchers.add(condition, pattern)
                continue
            del holders[point.number]
            if not holders:
                del self._protected[condition]
                for pattern in patterns(self.problem.domain, condition):
                    self._watchers.remove(condition, pattern)
        return fresh

    def _culprit(self, condition: Formula, points: list[TimePoint]) -> TimePoint:
        """The point that changed what the condition reads, or else the first."""
        readers: Watchers[None] = Watchers(self.problem)
        for pattern in patterns(self.problem.domain, condition):
            readers.add(None, pattern)
        writers = (
            p for p in points for atom, is_number, _ in p.changes() if any(readers.of(atom, is_number))
        )
        return next(writers, points[0])

    def _breach(self, rule: Constraint, points: list[TimePoint]) -> Verdict:
        unmet = self.simulator.unmet(rule.conditions[0]) if rule.kind == "always" else rule.conditions
        point = self._culprit(And(tuple(unmet)), points)
        is_overdue = rule.kind in ("within", "always-within")
        culprit = f"the time that passes before {point}" if is_overdue else str(point)
        return breach(self.simulator, rule, culprit, point.step, point.number)


_NOTHING = Action("", (), TRUE, ())


def _literal_point(literal: TimedLiteral) -> TimePoint:
    time, atom, value = literal
    if isinstance(value, bool):
        effect, text = (Effect(adds=(atom,)), atom) if value else (Effect(deletes=(atom,)), f"(not {atom})")
    else:
        effect, text = (
            Effect(assignments=(Assignment("assign", atom, value),)),
            f"(= {atom} {rounded(value)})",
        )
    return TimePoint(time, f"the timed literal {text}", Action("", (), TRUE, (effect,)))
