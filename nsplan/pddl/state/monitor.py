"""Follows trajectory constraints through a run, by progression."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import Forall, Formula, Not, Parameter, conjuncts, normal_form
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.simulator import Change, Simulator
from nsplan.pddl.state.watching import ReadPattern, Watchers, changed, patterns


class _AtMostOnceUnderWay(Constraint):
    """An at-most-once whose one stretch is under way."""


class _FalseBeforeWindow(Constraint):
    """A hold-during or hold-after that has yet to begin, and whose condition is false."""


class _PendingConstraints(dict[Constraint, Constraint]):
    """What was pending, and when."""

    time: float = 0


@dataclass(eq=False)
class _AlwaysConjunct:
    """A conjunct of an `always`, which holds for all values of the variables."""

    variables: tuple[Parameter, ...]
    body: Formula


class _Alarm(NamedTuple):
    """A time after which a rule must be looked at, even if no fact has changed."""

    time: float
    rule_number: int


class Monitor:
    """Call `observe` in every state, the first included. It looks only at the rules that a change concerns.

    `pending` maps each constraint that still binds the rest of the run to the rule that it comes from. As the
    constraints of a problem that starts in the last state observed, they remember what has happened; their
    times count from that state. Assigning an earlier `pending` goes back to that moment.
    """

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.time: float = 0
        self._rules: list[Constraint] = []
        self._numbers: dict[Constraint, int] = {}
        self._watchers: Watchers[tuple[int, _AlwaysConjunct | None]] = Watchers(simulator.problem)
        self._seen, self._last_change = 0, list[Change]()
        self.pending = {rule: rule for rule in instances(simulator.problem)}

    @property
    def pending(self) -> dict[Constraint, Constraint]:
        moment = _PendingConstraints()
        moment.time = self.time
        for number, constraints in self._open.items():
            moment.update({_shifted(c, -self.time): self._rules[number] for c in constraints})
        return moment

    @pending.setter
    def pending(self, pending: Mapping[Constraint, Constraint]) -> None:
        if isinstance(pending, _PendingConstraints):
            self.time = pending.time
        self._open: dict[int, list[Constraint]] = {}
        for constraint, rule in pending.items():
            self._open.setdefault(self._number(rule), []).append(_shifted(constraint, self.time))
        self._due = set(self._open)
        self._alarms: list[_Alarm] = []

    def observe(self, time: float | None = None) -> list[Constraint]:
        """The rules that the present state breaks. It began at `time`; by default no time has passed."""
        self.time = self.time if time is None else time
        if not self._open:
            return []
        due, self._due = self._due | self._concerned(), set()
        while self._alarms and self._alarms[0].time < self.time - TOLERANCE:
            due.add(heapq.heappop(self._alarms).rule_number)
        for number in sorted(number for number in due if number in self._open):
            rest: list[Constraint] = []
            for constraint in self._open[number]:
                if not self._progress(constraint, rest):
                    self._due.add(number)  # It stays broken until it is seen to hold.
            # Of one rule's deadlines, the earliest implies the others.
            deadlines = sorted((c for c in rest if c.kind == "within"), key=lambda c: c.times)
            self._open[number] = [*dict.fromkeys(c for c in rest if c.kind != "within"), *deadlines[:1]]
            for constraint in (*deadlines[:1], *(c for c in rest if isinstance(c, _FalseBeforeWindow))):
                heapq.heappush(self._alarms, _Alarm(constraint.times[0], number))
            if not rest:
                del self._open[number]
        return [self._rules[number] for number in sorted(self._due)]

    def unfinished(self) -> list[Constraint]:
        """The rules that would be broken if the run ended now."""
        return [
            self._rules[number]
            for number, constraints in self._open.items()
            for constraint in constraints
            if constraint.kind in ("sometime", "within")
            or isinstance(constraint, _FalseBeforeWindow)
            or (constraint.kind == "at end" and not self.simulator.holds(constraint.conditions[0]))
        ]

    def _progress(self, constraint: Constraint, rest: list[Constraint]) -> bool:
        """Add what the constraint asks of later states to `rest`, and say whether this state keeps it."""
        holds = self.simulator.holds
        kind, first, last = constraint.kind, constraint.conditions[0], constraint.conditions[-1]
        if kind in ("hold-during", "hold-after"):
            return self._progress_window(constraint, rest)
        if kind == "within" and self.time > constraint.times[0] + TOLERANCE:
            return False
        if (kind == "always" and not holds(first)) or (kind == "sometime-before" and holds(first)):
            rest.append(constraint)
            return False
        if kind in ("sometime", "sometime-before", "within") and holds(last):
            return True
        if kind == "sometime-after" and holds(first) and not holds(last):
            rest += [constraint, Constraint("sometime", (last,))]
        elif kind == "always-within" and holds(first) and not holds(last):
            rest += [constraint, Constraint("within", (last,), (self.time + constraint.times[0],))]
        elif kind == "at-most-once" and holds(first):
            rest.append(_AtMostOnceUnderWay(kind, (first,)))
        elif isinstance(constraint, _AtMostOnceUnderWay):
            rest.append(Constraint("always", (Not(first),)))
        else:
            rest.append(constraint)
        return True

    def _progress_window(self, constraint: Constraint, rest: list[Constraint]) -> bool:
        opens, closes, *_ = (*constraint.times, math.inf)
        opened_false = isinstance(constraint, _FalseBeforeWindow) and self.time > opens + TOLERANCE
        if self.time >= closes - TOLERANCE:
            return not opened_false
        holds, is_early = self.simulator.holds(constraint.conditions[0]), self.time < opens - TOLERANCE
        form = _FalseBeforeWindow if is_early and not holds else Constraint
        rest.append(form(constraint.kind, constraint.conditions, constraint.times))
        return not opened_false and (holds or is_early)

    def _concerned(self) -> set[int]:
        """The rules that the changes since the last state may break or advance."""
        trail, seen, last_change = self.simulator.trail, self._seen, self._last_change
        self._seen, self._last_change = len(trail), trail[-1:]
        if seen and (seen > len(trail) or trail[seen - 1] is not last_change[0]):
            return set(self._open)  # The simulator was rolled back.
        found: set[int] = set()
        for atom, truth in map(changed, trail[seen:]):
            for (number, part), pattern in self._watchers.of(atom, truth is None):
                helps = truth is not None and truth == pattern.needed
                if part is None or (not helps and number not in found and self._fails(part, pattern, atom)):
                    found.add(number)
        return found

    def _fails(self, part: _AlwaysConjunct, pattern: ReadPattern, atom: Atom) -> bool:
        """Whether one of the instances that read this atom is false."""
        pairs = zip(pattern.args, atom.args, strict=True)
        known = {arg.name: value for arg, value in pairs if isinstance(arg, Parameter) and arg.name}
        others = tuple(variable for variable in part.variables if variable.name not in known)
        return next(self.simulator.solutions(others, Not(part.body), known), None) is not None

    def _number(self, rule: Constraint) -> int:
        """The rule's place in `_rules`. A new rule starts to be watched."""
        number = self._numbers.setdefault(rule, len(self._rules))
        if number == len(self._rules):
            checkpoint()
            self._rules.append(rule)
            domain = self.simulator.problem.domain
            if rule.kind == "always":
                for part in _parts((), normal_form(rule.conditions[0])):
                    for pattern in patterns(domain, part.body, part.variables):
                        self._watchers.add((number, part), pattern)
            elif rule.kind != "at end":
                for condition in rule.conditions:
                    for pattern in patterns(domain, condition):
                        self._watchers.add((number, None), pattern)
        return number


def _parts(variables: tuple[Parameter, ...], formula: Formula) -> Iterator[_AlwaysConjunct]:
    names = {variable.name for variable in variables}
    for part in conjuncts(formula):
        if isinstance(part, Forall) and names.isdisjoint(name for name, _ in part.variables):
            yield from _parts(variables + part.variables, part.body)
        else:
            yield _AlwaysConjunct(variables, part)


def _shifted(constraint: Constraint, delay: float) -> Constraint:
    """With its points in time moved. That of `always-within` is a span."""
    if not constraint.times or constraint.kind == "always-within":
        return constraint
    return replace(constraint, times=tuple(max(time + delay, 0) for time in constraint.times))


def instances(problem: Problem) -> Iterator[Constraint]:
    """The constraints without variables. Those of `always` and `at end` move into the condition."""
    for rule in problem.constraints:
        if rule.variables and rule.kind in ("always", "at end"):
            yield replace(rule, conditions=(Forall(rule.variables, rule.conditions[0]),), variables=())
            continue
        names = [variable.name for variable in rule.variables]
        for row in product(*(problem.objects_of(variable.types) for variable in rule.variables)):
            yield rule.bind(dict(zip(names, row, strict=True)))
