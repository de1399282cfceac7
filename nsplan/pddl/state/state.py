"""The one state: facts, numbers, the clock, the running steps, and what the rules still ask."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import Forall, Formula, bind
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.model.objective import settled
from nsplan.pddl.model.preferences import Preference, Violation
from nsplan.pddl.model.problem import Metric, Problem
from nsplan.pddl.model.temporal import TimedLiteral, memory_prefix
from nsplan.pddl.state.durations import missed_bounds, planned_duration
from nsplan.pddl.state.effects import Writes, can_happen, writes_of
from nsplan.pddl.state.faults import Fault, Interference, Undefined, Unmet, Unprotected, WrongDuration
from nsplan.pddl.state.flows import affected, moments, rates
from nsplan.pddl.state.happenings import ClockPoint, Mutexes, StepPoint, TimePoint
from nsplan.pddl.state.monitor import Monitor, MonitorMark
from nsplan.pddl.state.operators import instant_operators, operators
from nsplan.pddl.state.running import RunningSteps
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.soft_rules import SoftRules


class Mark(NamedTuple):
    """A moment to go back to."""

    trail: int
    rules: MonitorMark
    now: float
    literals_passed: int
    running: tuple[StepPoint, ...]
    broken: tuple[Constraint, ...]
    preferences: MonitorMark
    step_violations: dict[tuple[object, ...], Violation]


class State(Simulator):
    """It moves on by instants: `flow` to one, `prepare` its points, let them `happen`, and `follow_rules`.

    It changes in place, since a copy for each step would cost the size of the world; `back_to` undoes that.
    `broken` gathers the rules that were broken. `preferences` follows the soft ones, which break nothing.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.now: float = 0
        self.running, self.rules = RunningSteps(self), Monitor(self)
        self.broken: tuple[Constraint, ...] = ()
        self._literals = sorted(problem.timed_literals, key=lambda literal: literal.time)
        self._passed = 0
        self._mutexes = Mutexes(self)
        self.rules.add(problem.constraints, self.now)
        self.preferences = SoftRules(self)
        self.preferences.prefer(problem.preferences, self.now)

    # What it is.

    def rest(self) -> Problem:
        """The problem from here on. Its times count from now, and its rules remember the past.

        It has only the preferences that are still open. Its metric counts those that are lost.
        """
        later = self._literals[self._passed :]
        rest = replace(
            self.problem,
            init=self.state(),
            values=self.values,
            constraints=self.rules.pending(self.now),
            timed_literals=tuple(literal._replace(time=literal.time - self.now) for literal in later),
        )
        if Feature.PREFERENCES not in self.problem.features:
            return rest
        domain = replace(rest.domain, preferences=()) if rest.domain.preferences else rest.domain
        rest = replace(rest, domain=domain, preferences=self.preferences.open(self.now))
        return replace(rest, metric=settled(rest, Counter(each.name for each in self.preferences.lost())))

    def achieves(self, goal: Formula) -> bool:
        """Whether the run may end here: the goal holds, and `will_achieve` it."""
        return self.will_achieve(goal) and (self.next_literal == math.inf or self.holds(goal))

    def will_achieve(self, goal: Formula) -> bool:
        """Whether no step runs, and after the last timed literal the goal holds with every rule kept."""
        if self.running:
            return False
        with self.imagining():
            self.outlast_literals()
            return not self.broken and self.holds(goal) and not self.rules.unfinished()

    @property
    def next_literal(self) -> float:
        """When the clock next changes a fact or a number."""
        return self._literals[self._passed].time if self._passed < len(self._literals) else math.inf

    @property
    def does_time_matter(self) -> bool:
        return self._passed < len(self._literals) or self.rules.has_times or self.preferences.has_times

    # What a step does to it.

    def start_of(
        self, step: Step, number: int = 0, duration: float | None = None, domain: Domain | None = None
    ) -> StepPoint:
        """The step's first point, now. By default it takes as long as planned, or else the least that it may.

        `domain` may be a variant of the state's own, with other effects.
        """
        domain = domain or self.problem.domain
        if (durative := domain.durative_actions.get(step.name)) is None:
            return StepPoint(self.now, step, number, operators(domain)[step.name])
        duration = planned_duration(self, step) if duration is None else duration
        return StepPoint(self.now, step, number, instant_operators(domain)[step.name][0], durative, duration)

    def end_of(self, start: StepPoint, domain: Domain | None = None) -> StepPoint:
        operator = instant_operators(domain or self.problem.domain)[start.step.name][1]
        time = start.time + (start.duration or 0)
        return StepPoint(time, start.step, start.number, operator, start.durative, start.duration, start)

    def literals_until(self, time: float) -> list[ClockPoint]:
        """The timed literals that are due by then. They must happen next."""
        points = []
        while self.next_literal <= time:
            points.append(ClockPoint(self._literals[self._passed]))
            self._passed += 1
        return points

    def flow(self, until: float) -> Fault | None:
        """Move the clock on, with the continuous effects. The rules are shown each state on the way."""
        began, flowing = self.now, self.running.flowing
        if not flowing:
            self.now = until
            return None
        if (speeds := rates(self, flowing)) is None:
            return Undefined(next(iter(flowing)), is_continuous=True)
        before = {term: self.values[term] for term in speeds}

        def advance(elapsed: float) -> None:
            self.now = began + elapsed
            for term, speed in speeds.items():
                self.assign(term, before[term] + speed * elapsed)

        protected = affected(self.problem.domain, self.running.protected, flowing)
        rules = [c for rule in self.problem.all_rules if not rule.meaning.is_final for c in rule.conditions]
        for start in self.running:
            wishes = start.durative.preferences if start.durative else ()
            rules += [bind(Forall(wish.variables, wish.condition), start.binding) for wish in wishes]
        watched = [*protected, *affected(self.problem.domain, rules, flowing)]
        for moment in moments(self, watched, speeds, until - began):
            advance(moment.elapsed)
            # `over all` does not cover the last instant.
            if moment.elapsed < until - began and (fault := self._unprotected(protected, ())):
                return fault
            self.now = began + moment.since
            self.follow_rules()
        advance(until - began)
        self.now = until
        return None

    def prepare(self, points: Sequence[TimePoint]) -> Fault | None:
        """Check that these points can happen together now, and find what each writes. Nothing changes."""
        for point in points:
            if isinstance(point, ClockPoint):
                continue
            if point.durative is None:
                fault = self._find_writes(point)
            elif not point.start and (missed := missed_bounds(self, point.step, point.duration)):
                fault = WrongDuration(point, missed)
            else:
                fault = self._find_durative_writes(point)
            if fault:
                return fault
        if len(points) > 1 and (clash := self._mutexes.clash(points)):
            return Interference(*clash)
        return None

    def force(self, point: StepPoint) -> None:
        """Let a point happen whatever its conditions, as one has that the world is known to have reached."""
        (self._find_durative_writes if point.durative else self._find_writes)(point, is_forced=True)
        self.happen([point])

    def _find_writes(self, point: StepPoint, is_forced: bool = False) -> Fault | None:
        if not is_forced and not can_happen(self, point.operator, point.step.args):
            return Unmet(point)
        if (writes := writes_of(self, point.operator, point.step.args)) is None:
            return Undefined(point)
        point.writes = writes
        return None

    def _find_durative_writes(self, point: StepPoint, is_forced: bool = False) -> Fault | None:
        before, prefix = len(self.trail), memory_prefix(point.step.name)
        self.commit(Writes(adds=point.start.remembered if point.start else ()))
        with self.lasting(point.duration):
            fault = self._find_writes(point, is_forced)
        self.roll_back(before)
        deletes, adds, numbers = point.writes
        point.remembered = [fact for fact in adds if fact[0].startswith(prefix)]
        deletes, adds = ([f for f in facts if not f[0].startswith(prefix)] for facts in (deletes, adds))
        point.writes = Writes(deletes, adds, numbers)
        return fault

    def happen(self, points: Sequence[TimePoint]) -> Fault | None:
        """Let prepared points happen. As they do not interfere, they may go in any order."""
        before, doubted = len(self.trail), list[Formula]()
        for point in points if self.problem.domain.soft_conditions else ():
            if isinstance(point, StepPoint):
                with self.lasting(point.duration):
                    self.preferences.judge(point, point.operator.action.preferences)
        for point in points:
            self.commit(point.writes)
            if isinstance(point, StepPoint) and not point.start:
                self.rules.count(point.step)
                self.preferences.count(point.step)
            if isinstance(point, StepPoint) and point.durative:
                if point.start:
                    self.running.remove(point.start)
                else:
                    doubted += self.running.add(point)
        if not self.running.protected:
            return None
        doubted += self.running.concerned(self.trail[before:])
        if self.running.flowing:
            # What has just begun to flow may be false at this instant alone. `flow` tests what follows.
            moving = set(affected(self.problem.domain, doubted, self.running.flowing))
            doubted = [condition for condition in doubted if condition not in moving]
        return self._unprotected(doubted, points)

    def _unprotected(self, conditions: Iterable[Formula], points: Sequence[TimePoint]) -> Fault | None:
        for condition in dict.fromkeys(conditions):
            if (holders := self.running.protected.get(condition)) and not self.holds(condition):
                return Unprotected(next(iter(holders)), condition, points)
        return None

    def follow_rules(self) -> list[Constraint]:
        """Show the present state to the rules, and give those that it breaks. Call it in every state."""
        self.preferences.observe(self.now)
        for start in self.running if self.problem.domain.soft_conditions else ():
            if start.durative and self.now < start.time + (start.duration or 0) - TOLERANCE:
                self.preferences.judge(start, start.durative.preferences, is_throughout=True)
        if broken := self.rules.observe(self.now):
            self.broken = tuple(dict.fromkeys([*self.broken, *broken]))
        return broken

    # What else can change it.

    def set_clock(self, time: float) -> None:
        """Jump to a time, with no continuous change, past the timed literals that are due by then."""
        self.now = time
        self.happen(self.literals_until(time + TOLERANCE))

    def outlast_literals(self) -> None:
        """With no step running, go on to the last timed literal: PDDL tests the goal after it."""
        while self.next_literal < math.inf:
            self.set_clock(self.next_literal)
            self.follow_rules()

    def declare(self, objects: Mapping[str, str]) -> None:
        """Take these as all the objects. Quantifiers range over them from now on."""
        self.problem = replace(self.problem, objects=objects)
        self._derived_facts.outdate_all()
        self.rules.meet_new_objects()
        self.preferences.meet_new_objects()

    def adopt(self, problem: Problem) -> None:
        """Go on in a problem with the same objects and facts, whose actions keep other books."""
        self.problem, self._operators = problem, operators(problem.domain)

    def expect(self, literals: Iterable[TimedLiteral], instead_of: Container[TimedLiteral] = ()) -> None:
        """Change the timed literals that are still to come. Their times are on this state's clock."""
        later = [*(each for each in self._literals[self._passed :] if each not in instead_of), *literals]
        self._literals[self._passed :] = sorted(dict.fromkeys(later), key=lambda literal: literal.time)
        self.problem = replace(self.problem, timed_literals=tuple(self._literals))

    def add_rules(self, rules: Iterable[Constraint], since: float | None = None) -> None:
        """Their times count from now, or `since` an earlier time."""
        if rules := tuple(rules):
            self.problem = replace(
                self.problem, constraints=tuple(dict.fromkeys(self.problem.constraints + rules))
            )
            self.rules.add(rules, self.now if since is None else since)

    def withdraw_rules(self, rules: Iterable[Constraint], since: float) -> None:
        """Undo `add_rules`. They are no longer broken either."""
        withdrawn = {instance for rule in rules for instance in self.rules.withdraw(rule, since)}
        self.problem = replace(self.problem, constraints=self.rules.given)
        self.broken = tuple(rule for rule in self.broken if rule not in withdrawn)

    def add_preferences(
        self, preferences: Iterable[Preference], metric: Metric | None = None, since: float | None = None
    ) -> None:
        """As `add_rules`. A `metric` takes the place of the problem's."""
        added = tuple(preferences)
        self.problem = replace(self.problem, preferences=self.problem.preferences + added)
        if metric:
            self.problem = replace(self.problem, metric=metric, minimize_cost=False)
        self.preferences.prefer(added, self.now if since is None else since)

    def withdraw_preferences(self, preferences: Iterable[Preference], since: float) -> None:
        """Undo `add_preferences`, but for the metric. They are no longer violated either."""
        kept = list(self.problem.preferences)
        for preference in preferences:
            self.preferences.forgo(preference, since)
            kept.remove(preference)
        self.problem = replace(self.problem, preferences=tuple(kept))

    def drop_rules(self) -> None:
        """The soft ones too."""
        self.problem = replace(self.problem, constraints=(), preferences=())
        self.rules, self.preferences, self.broken = Monitor(self), SoftRules(self), ()

    # Going back.

    def mark(self) -> Mark:
        hard = (len(self.trail), self.rules.mark(), self.now, self._passed, tuple(self.running), self.broken)
        return Mark(*hard, self.preferences.mark(), self.preferences.by_steps)

    def back_to(self, mark: Mark) -> None:
        self.roll_back(mark.trail)
        self.rules.back_to(mark.rules)
        self.preferences.back_to(mark.preferences)
        self.preferences.by_steps = mark.step_violations
        self.now, self._passed, self.broken = mark.now, mark.literals_passed, mark.broken
        if self.running or mark.running:
            self.running.reset(mark.running)

    def literals_since(self, mark: Mark) -> list[TimedLiteral]:
        return self._literals[mark.literals_passed : self._passed]

    @contextmanager
    def imagining(self) -> Iterator[Mark]:
        """Whatever happens inside is undone."""
        mark = self.mark()
        try:
            yield mark
        finally:
            self.back_to(mark)

    def forget_past(self) -> None:
        """No earlier mark can be gone back to."""
        self.rules.forget_past()
        self.preferences.forget_past()
        super().forget_past()
