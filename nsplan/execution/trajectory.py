"""A run of one step at a time, with its clock and what its constraints still ask."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import DURATION
from nsplan.pddl.model.numeric import TOLERANCE, assigned
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.model.temporal import DurativeAction
from nsplan.pddl.state.durations import duration_of
from nsplan.pddl.state.flows import rates
from nsplan.pddl.state.happenings import TimePoint
from nsplan.pddl.state.monitor import Monitor, instances
from nsplan.pddl.state.simulator import NUMBER, Simulator

Pending = Mapping[Constraint, Constraint]


class Mark(NamedTuple):
    """A moment to go back to."""

    trail: int
    pending: Pending
    now: float
    literals_passed: int
    broken: tuple[Constraint, ...]


class Trajectory:
    """Moves a simulator on. A step takes the least time that it may. `broken` gathers the rules broken."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.monitor = simulator, Monitor(simulator)
        self.now: float = 0
        self.broken: tuple[Constraint, ...] = ()
        self._literals = sorted(simulator.problem.timed_literals, key=lambda literal: literal.time)
        self._passed = 0
        self._rules = set(instances(simulator.problem))

    def rest(self) -> Problem:
        """The problem from here on. Its times count from now, and its constraints remember the past."""
        simulator, later = self.simulator, self._literals[self._passed :]
        return replace(
            simulator.problem,
            init=simulator.state(),
            values={term: value for term, value in simulator.values.items() if term != DURATION},
            constraints=tuple(self.monitor.pending),
            timed_literals=tuple(literal._replace(time=literal.time - self.now) for literal in later),
        )

    def observe(self) -> None:
        """Show the present state to the constraints."""
        if broken := self.monitor.observe(self.now):
            self.broken = tuple(dict.fromkeys([*self.broken, *broken]))

    def resume(self, pending: Pending) -> None:
        """Go on from these pending constraints, and any that the problem or its objects have gained."""
        fresh = {rule: rule for rule in instances(self.simulator.problem) if rule not in self._rules}
        self._rules.update(fresh)
        self.monitor.pending = pending
        if fresh:
            self.monitor.pending = {**self.monitor.pending, **fresh}

    def mark(self) -> Mark:
        return Mark(len(self.simulator.trail), self.monitor.pending, self.now, self._passed, self.broken)

    def back_to(self, mark: Mark) -> None:
        self.simulator.roll_back(mark.trail)
        self.monitor.pending = mark.pending
        self.now, self._passed, self.broken = mark.now, mark.literals_passed, mark.broken

    def numbers_since(self, trail: int) -> list[Atom]:
        """The terms that were assigned since the trail had this length."""
        rows = [row for predicate, row, _ in self.simulator.trail[trail:] if predicate == NUMBER]
        return [term for row in dict.fromkeys(rows) if (term := Atom(row[0], row[1:])) != DURATION]

    def must_wait_for(self, time: float) -> bool:
        """Whether the clock changes a fact or a rule between now and then. Other idle time is dropped."""
        if time <= self.now + TOLERANCE:
            return False
        windows = [rule for rule in self.monitor.pending if rule.kind in ("hold-during", "hold-after")]
        edges = [self.now + edge for rule in windows for edge in rule.times if edge > 0]
        return min([self._next_literal(), *edges]) <= time + TOLERANCE

    def wait_until(self, time: float) -> None:
        """The last state is left for the caller to observe."""
        while self._next_literal() < time - TOLERANCE:
            self.set_clock(self._next_literal())
            self.observe()
        self.set_clock(time)

    def set_clock(self, time: float) -> None:
        """Apply the timed literals that are due by then."""
        self.now = time
        while self._next_literal() <= time + TOLERANCE:
            _, atom, value = self._literals[self._passed]
            if isinstance(value, bool):
                self.simulator.set(atom, value)
            else:
                self.simulator.assign(atom, value)
            self._passed += 1

    def take(self, step: Step) -> bool:
        """Take the step if it can run to its end. The last state is left for the caller to observe."""
        if (action := self.simulator.problem.domain.durative_actions.get(step.name)) is None:
            return self.simulator.apply(step)
        mark = self.mark()
        if not (has_run := self._run(step, action)):
            self.back_to(mark)
        return has_run

    def _run(self, step: Step, action: DurativeAction) -> bool:
        simulator, binding = self.simulator, binding_of(self.simulator.problem, step)
        if (duration := duration_of(simulator, step)) is None:
            return False
        if simulator.problem.domain.functions:
            simulator.assign(DURATION, duration)
        end, start = self.now + duration, TimePoint(self.now, "", action.start, step, None, binding, duration)
        if not self._happen(start):
            return False
        while self.now < end:
            self.observe()
            if not simulator.holds(action.invariant, binding):
                return False
            until = min(end, self._next_literal())
            if action.continuous and not self._flow(start, action, until - self.now):
                return False
            if until < end - TOLERANCE:
                self.set_clock(until)
            else:
                self.now = end
        if not self._happen(TimePoint(end, "", action.end, step, None, binding)):
            return False
        self.set_clock(end)
        return True

    def _happen(self, point: TimePoint) -> bool:
        simulator = self.simulator
        if not simulator.holds(point.action.precondition, point.binding):
            return False
        point.find_effects(simulator)
        if (numbers := assigned(point.assignments, simulator.values)) is None:
            return False
        for term, value in numbers.items():
            simulator.assign(term, value)
        for atom in point.deletes:
            simulator.set(atom, False)
        for atom in point.adds:
            simulator.set(atom, True)
        return True

    def _flow(self, start: TimePoint, action: DurativeAction, elapsed: float) -> bool:
        """Apply continuous effects, and say whether the `over all` condition still holds."""
        if (speeds := rates(self.simulator, [start])) is None:
            return False
        for term, speed in speeds.items():
            self.simulator.assign(term, self.simulator.values[term] + speed * elapsed)
        return self.simulator.holds(action.invariant, start.binding)

    def _next_literal(self) -> float:
        return self._literals[self._passed].time if self._passed < len(self._literals) else math.inf
