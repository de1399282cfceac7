"""Follows trajectory constraints through a run, by progression."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.errors import TooLargeError
from nsplan.memory import MEGABYTE, room
from nsplan.pddl.logic.patterns import ReadPattern, patterns
from nsplan.pddl.model.actions import Step, written_name
from nsplan.pddl.model.constraints import Constraint, after_counted_step, expiry, is_unfinished
from nsplan.pddl.model.formulas import Forall, Formula, Not, Parameter, conjuncts, normal_form
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.watching import Watchers, changed

# How many instances the quantified rules of a task may have: all pairs of 1,000 objects.
MAX_INSTANCES = 1_000_000
# What following an instance takes, measured on rules of one to three atoms.
_BYTES_PER_INSTANCE = 2500
# Fewer are not worth a look at the memory.
_MANY_INSTANCES = 10_000

# What is left of a rule. Its times count from the start of the run.
Rest = tuple[Constraint, ...]
# What is left of some rules, by their numbers.
RuleProgress = Mapping[int, Rest]


@dataclass(eq=False)
class _AlwaysConjunct:
    """A conjunct of an `always`, which holds for all values of the variables."""

    variables: tuple[Parameter, ...]
    body: Formula


class MonitorMark(NamedTuple):
    trail: int
    changes_seen: int
    due: frozenset[int]


class Monitor:
    """It looks only at the rules that a change concerns, so a step costs nothing for the others.

    The simulator may be rolled back past the last `observe` only together with `back_to`.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        # The rules as given, and their instances, each with the time from which it counts.
        self._given: list[tuple[Constraint, float]] = []
        self._numbers: dict[tuple[Constraint, float], int] = {}
        self._rules: list[Constraint] = []
        self._open: dict[int, Rest] = {}
        self._timed: set[int] = set()
        # The rules to look at next, whatever changes: new ones, and those that are broken.
        self._due: set[int] = set()
        # When a rule must be looked at, even if no fact has changed.
        self._alarms: list[tuple[float, int]] = []
        self._armed: set[tuple[float, int]] = set()
        self._watchers: Watchers[tuple[int, _AlwaysConjunct | None]] = Watchers(simulator)
        # The limits on steps, by an object or else the action that a pattern names. None is for neither.
        self._counting: dict[str | None, list[int]] = {}
        self.has_counts = False
        """Whether a step can use up what a rule allows, and so bar a later one."""
        self._trail: list[tuple[int, Rest]] = []
        self._changes_seen = len(simulator.trail)
        self.fingerprint = 0
        """Equal where the rules have come equally far, whatever their deadlines."""

    def add(self, rules: Iterable[Constraint], now: float) -> None:
        given = [(rule, now) for rule in rules]
        require_room(self._simulator.problem, [rule for rule, _ in given])
        self._given += given
        self._instantiate(given)

    @property
    def given(self) -> tuple[Constraint, ...]:
        return tuple(dict.fromkeys(rule for rule, _ in self._given))

    def instances(self, rule: Constraint, since: float) -> list[Constraint]:
        """Those of a rule that was added at this time, as `observe` and `unfinished` name them."""
        return [
            each for each in _instances_of(rule, self._simulator.problem) if (each, since) in self._numbers
        ]

    def withdraw(self, rule: Constraint, since: float) -> list[Constraint]:
        """Undo one `add` of the rule, for good, and give the instances that are no longer followed."""
        self._given.remove((rule, since))
        instances = [] if (rule, since) in self._given else self.instances(rule, since)
        for instance in instances:
            self._release(self._numbers.pop((instance, since)))
        return instances

    def excuse(self, name: str) -> None:
        """Ask no more of this object: what is owed of it lapses, and what is forbidden stays so."""
        for number, rests in list(self._open.items()):
            if all(name in rest.objects and rest.meaning.is_owed for rest in rests):
                self._release(number)

    def _release(self, number: int) -> None:
        self._store(number, ())
        self._due.discard(number)

    def meet_new_objects(self) -> None:
        require_room(self._simulator.problem, [rule for rule, _ in self._given], held=len(self._rules))
        self._instantiate([(rule, since) for rule, since in self._given if rule.variables])
        self._due.update(self._open)

    def count(self, step: Step) -> None:
        """Take note that this step starts. The next `observe` tells if it is one too many."""
        if not self._counting:
            return
        keys = (None, written_name(step.name), *step.args)
        for number in {number for key in keys for number in self._counting.get(key, ())}:
            if any(pattern.matches(step) for pattern in self._rules[number].steps):
                self._change(number, tuple(map(after_counted_step, self.rest_of(number))))
                self._due.add(number)

    def observe(self, now: float) -> list[Constraint]:
        """The rules that the present state breaks."""
        if not self._open:
            self._changes_seen = len(self._simulator.trail)
            return []
        due, self._due = self._due | self._concerned(), set()
        while self._alarms and self._alarms[0][0] < now - TOLERANCE:
            self._armed.remove(alarm := heapq.heappop(self._alarms))
            due.add(alarm[1])
        for number in due:
            checkpoint()
            rest: list[Constraint] = []
            for constraint in self._open.get(number, ()):
                is_kept, left = constraint.meaning.progress(constraint, self._simulator.holds, now)
                rest += left
                if not is_kept:
                    self._due.add(number)
            self._change(number, _without_repeats(rest))
        return [self._rules[number] for number in sorted(self._due)]

    def pending(self, now: float) -> tuple[Constraint, ...]:
        """What the rules ask of the rest of the run, as the constraints of a problem that starts now."""
        rests = (self._open[number] for number in sorted(self._open))
        return tuple(dict.fromkeys(constraint.shifted(-now) for rest in rests for constraint in rest))

    def unfinished(self) -> list[Constraint]:
        """The rules that would be broken if the run ended now."""
        return [
            self._rules[number]
            for number in sorted(self._open)
            if any(is_unfinished(constraint, self._simulator.holds) for constraint in self._open[number])
        ]

    @property
    def has_times(self) -> bool:
        return bool(self._timed)

    @property
    def next_alarm(self) -> float:
        """No rule is broken before this time, unless a fact or a number changes."""
        return self._alarms[0][0] if self._alarms and self._open else math.inf

    def next_window_edge(self, now: float) -> float:
        """When a rule next begins or ceases to apply."""
        windows = (c for number in self._timed for c in self._open[number] if c.meaning.has_window)
        return min((edge for window in windows for edge in window.times if edge > now), default=math.inf)

    # Going back, and forward again.

    def mark(self) -> MonitorMark:
        return MonitorMark(len(self._trail), self._changes_seen, frozenset(self._due))

    def back_to(self, mark: MonitorMark) -> None:
        while len(self._trail) > mark.trail:
            self._store(*self._trail.pop())
        self._changes_seen, self._due = mark.changes_seen, set(mark.due)

    def rest_of(self, number: int) -> Rest:
        return self._open.get(number, ())

    def progress_since(self, mark: MonitorMark) -> RuleProgress:
        """Counts are left out: adopted from two steps that ran at once, they would show only one."""
        numbers = (number for number, _ in self._trail[mark.trail :])
        return {n: self.rest_of(n) for n in numbers if not self._rules[n].meaning.counts_steps}

    def adopt(self, progress: RuleProgress, as_well: bool = False) -> None:
        """Go on from what an imagined run left of these rules; with `as_well`, beside what is left now."""
        for number, rest in progress.items():
            self._change(number, _without_repeats([*self._open.get(number, ()), *rest]) if as_well else rest)
            self._due.add(number)

    def forget_past(self) -> None:
        """Call it just before the simulator's trail is emptied."""
        self._due |= self._concerned()
        self._changes_seen = 0
        self._trail.clear()

    def _change(self, number: int, rest: Rest) -> None:
        before = self._open.get(number, ())
        # An alarm that has rung must be set again on going back.
        if rest != before or number in self._timed:
            self._trail.append((number, before))
            self._store(number, rest)

    def _store(self, number: int, rest: Rest) -> None:
        for version in (self._open.get(number, ()), rest):
            self.fingerprint ^= hash((number, *((type(left), left.kind, left.limit) for left in version)))
        if not rest:
            self._open.pop(number, None)
            self._timed.discard(number)
            return
        self._open[number] = rest
        if self._rules[number].times:
            self._timed.add(number)
            for alarm in {(time, number) for time in map(expiry, rest) if time is not None} - self._armed:
                self._armed.add(alarm)
                heapq.heappush(self._alarms, alarm)

    # Which rules to look at.

    def _concerned(self) -> set[int]:
        """The rules that the changes since the last state may break or advance."""
        trail, seen = self._simulator.trail, self._changes_seen
        self._changes_seen = len(trail)
        found: set[int] = set()
        for atom, truth in map(changed, trail[seen:] if self._open else ()):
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
        return next(self._simulator.solutions(others, Not(part.body), known), None) is not None

    def _instantiate(self, given: Iterable[tuple[Constraint, float]]) -> None:
        for rule, since in given:
            for instance in _instances_of(rule, self._simulator.problem):
                number = self._numbers.setdefault((instance, since), len(self._rules))
                if number == len(self._rules):
                    self._rules.append(instance)
                    self._watch(number, instance)
                    self._store(number, (instance.shifted(since),))
                    self._due.add(number)

    def _watch(self, number: int, rule: Constraint) -> None:
        domain = self._simulator.problem.domain
        if rule.meaning.counts_steps:
            self.has_counts |= rule.limit > 0
            for step in rule.steps:
                self._counting.setdefault(next(iter(step.objects), step.action), []).append(number)
        elif rule.meaning.is_invariant:
            for part in _parts((), normal_form(rule.conditions[0])):
                for pattern in patterns(domain, part.body, part.variables):
                    self._watchers.add((number, part), pattern)
        elif not rule.meaning.is_final:
            for condition in rule.conditions:
                for pattern in patterns(domain, condition):
                    self._watchers.add((number, None), pattern)


def _without_repeats(rest: list[Constraint]) -> Rest:
    """Of one rule's deadlines, the earliest implies the others."""
    if len(rest) < 2:
        return tuple(rest)
    deadlines = sorted((c for c in rest if c.meaning.is_awaited and c.times), key=lambda c: c.times)
    return (*dict.fromkeys(c for c in rest if c not in deadlines), *deadlines[:1])


def _parts(variables: tuple[Parameter, ...], formula: Formula) -> Iterator[_AlwaysConjunct]:
    names = {variable.name for variable in variables}
    for part in conjuncts(formula):
        if isinstance(part, Forall) and names.isdisjoint(name for name, _ in part.variables):
            yield from _parts(variables + part.variables, part.body)
        else:
            yield _AlwaysConjunct(variables, part)


def instances(problem: Problem) -> Iterator[Constraint]:
    """The constraints without variables. Where a rule needs no memory, they move into its condition."""
    require_room(problem, problem.constraints)
    return (instance for rule in problem.constraints for instance in _instances_of(rule, problem))


def require_room(problem: Problem, rules: Iterable[Constraint], held: int = 0) -> None:
    """Raise `TooLargeError` if the rules have too many instances. `held` of them are in memory already."""
    counts = {
        rule: math.prod(len(problem.objects_of(variable.types)) for variable in rule.variables)
        for rule in rules
        if rule.variables and _remembers(rule)
    }
    total = sum(counts.values())
    needed = (total - held) * _BYTES_PER_INSTANCE
    if total > MAX_INSTANCES:
        excess = f"more than the limit of {MAX_INSTANCES:,}"
    elif total - held > _MANY_INSTANCES and needed > (left := room()):
        excess = (
            f"which need about {needed // MEGABYTE:,} MB of memory, where {left / MEGABYTE:,.0f} MB are left"
        )
    else:
        return
    raise TooLargeError(
        f"the rules have {total:,} instances, {excess}; "
        f"use fewer variables, or narrower types, in {max(counts, key=counts.__getitem__)}",
        lacks_memory=total <= MAX_INSTANCES,
    )


def _remembers(rule: Constraint) -> bool:
    return not (rule.meaning.is_invariant or rule.meaning.is_final)


def _instances_of(rule: Constraint, problem: Problem) -> Iterator[Constraint]:
    if rule.variables and not _remembers(rule):
        yield replace(rule, conditions=(Forall(rule.variables, rule.conditions[0]),), variables=())
        return
    names = [variable.name for variable in rule.variables]
    for row in product(*(problem.objects_of(variable.types) for variable in rule.variables)):
        checkpoint()
        yield rule.bind(dict(zip(names, row, strict=True)))
