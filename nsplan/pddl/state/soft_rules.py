"""Follows preferences through a run: the problem's as a monitor does, and the actions' as steps happen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.pddl.model.actions import SoftCondition
from nsplan.pddl.model.constraints import Constraint, RuleKind, is_unfinished
from nsplan.pddl.model.formulas import FALSE, Not, bind
from nsplan.pddl.model.preferences import Preference, Violation
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.monitor import Monitor, require_room
from nsplan.pddl.state.simulator import Simulator

# What is left of a soft rule once it is broken: nothing can meet it, and it stops no run.
_LOST = (Constraint(RuleKind.AT_END, (FALSE,)),)


class _Given(NamedTuple):
    """A preference as it was added, and its instances by the values of its variables."""

    preference: Preference
    since: float
    instances: dict[tuple[str, ...], Preference]


class SoftRules(Monitor):
    """An instance is *lost* once no future can keep it, *won* once none can violate it, and else *open*."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self._preferences: list[_Given] = []
        self.by_steps: dict[tuple[object, ...], Violation] = {}
        """The steps' violations so far. It is replaced, never changed, so that a mark can hold it."""

    def prefer(self, preferences: Iterable[Preference], now: float) -> None:
        self._preferences += [_Given(preference, now, {}) for preference in preferences]
        self._meet_instances()

    def forgo(self, preference: Preference, since: float) -> None:
        """Undo one `prefer`, for good."""
        given = next(each for each in self._preferences if each[:2] == (preference, since))
        self._preferences.remove(given)
        for rule in (rule for instance in given.instances.values() for rule in instance.rules):
            self.withdraw(rule, since)

    def meet_new_objects(self) -> None:
        super().meet_new_objects()
        self._meet_instances()

    def _meet_instances(self) -> None:
        for preference, since, known in self._preferences:
            for row, instance in instances_of(preference, self._simulator.problem):
                if row not in known:
                    known[row] = instance
                    self.add(instance.rules, since)

    def observe(self, now: float) -> list[Constraint]:
        broken = super().observe(now)
        if broken:
            for number in self._due:
                self._change(number, _LOST)
            self._due.clear()
        return broken

    def judge(self, point: StepPoint, wishes: Iterable[SoftCondition], is_throughout: bool = False) -> None:
        """Take note of the step's preferences that are false now. One `over all` counts once for a step."""
        binding, occasion = point.binding, point if is_throughout else len(self.by_steps)
        for place, (name, condition, variables) in enumerate(wishes):
            for inner in self._simulator.solutions(variables, Not(condition), binding):
                if (key := (occasion, place, *(inner[v.name] for v in variables))) not in self.by_steps:
                    violation = Violation(name, (), bind(condition, inner), point.step, point.number or None)
                    self.by_steps = {**self.by_steps, key: violation}

    def add_violations(self, violations: Iterable[Violation]) -> None:
        """Those of a step that was imagined, and has since been taken."""
        for violation in violations:
            self.by_steps = {**self.by_steps, (len(self.by_steps), violation): violation}

    def lost(self) -> list[Violation]:
        """The violations that nothing can undo, the steps' included."""
        found = [_violation(instance) for instance, rests in self._progress() if _LOST[0] in rests]
        return [*found, *self.by_steps.values()]

    def violated(self) -> list[Violation]:
        """The violations if the run ended now."""
        holds = self._simulator.holds
        unfinished = (each for each, rests in self._progress() if any(is_unfinished(r, holds) for r in rests))
        return [*map(_violation, unfinished), *self.by_steps.values()]

    def open(self, now: float) -> tuple[Preference, ...]:
        """What each open instance still asks, as the preferences of a problem that starts now."""
        return tuple(
            Preference(instance.name, tuple(rest.shifted(-now) for rest in rests))
            for instance, rests in self._progress()
            if rests and _LOST[0] not in rests
        )

    def _progress(self) -> Iterator[tuple[Preference, list[Constraint]]]:
        for _, since, known in self._preferences:
            for instance in known.values():
                parts = (part for rule in instance.rules for part in self.instances(rule, since))
                yield instance, [rest for part in parts for rest in self.rest_of(self._numbers[part, since])]


def _violation(instance: Preference) -> Violation:
    return Violation(instance.name, instance.rules, instance.goal)


def instances_of(preference: Preference, problem: Problem) -> Iterator[tuple[tuple[str, ...], Preference]]:
    """Each value of the preference's variables, with the instance for it."""
    if not preference.variables:
        yield (), preference
        return
    # Every instance is followed by itself, as those of a `sometime` are.
    require_room(
        problem, [Constraint(RuleKind.SOMETIME, preference.conditions[:1], (), preference.variables)]
    )
    names = [variable.name for variable in preference.variables]
    for row in product(*(problem.objects_of(variable.types) for variable in preference.variables)):
        checkpoint()
        yield row, preference.bind(dict(zip(names, row, strict=True)))
