"""Gives a timed plan the exact durations that unified-planning's fractions ask for."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from typing import Any

from unified_planning.exceptions import UPException
from unified_planning.model import DurativeAction
from unified_planning.model.walkers import StateEvaluator

from nsplan.pddl.state.durations import TOLERANCE

# A start, an `ActionInstance` and a duration.
TimedAction = tuple[Fraction, Any, Fraction | None]


def with_exact_durations(problem: Any, plan: Sequence[TimedAction]) -> list[TimedAction]:
    """A duration that misses its bound only by rounding becomes that bound. Others stay as they are."""
    state, exact = _State(problem), list(plan)
    is_static = {"FLUENTS_IN_DURATIONS"}.isdisjoint(problem.kind.features)
    for index in sorted(range(len(plan)), key=lambda index: plan[index][0]):
        start, step, duration = plan[index]
        binding = dict(zip(step.action.parameters, step.actual_parameters, strict=True))
        try:
            state.advance_to(start)
            if isinstance(step.action, DurativeAction) and duration is not None:
                bounds = step.action.duration
                least, most = (state.value(b.substitute(binding)) for b in (bounds.lower, bounds.upper))
                if abs((nearest := min(max(duration, least), most)) - duration) <= TOLERANCE:
                    exact[index] = start, step, (duration := Fraction(nearest))
        except (UPException, ZeroDivisionError):  # A number has no value, so the plan is invalid anyway.
            break
        if not is_static:
            for time, effects in _effects(step.action, start, duration or Fraction(0)):
                state.schedule(time, effects, binding)
    return exact


def _effects(action: Any, start: Fraction, duration: Fraction) -> Iterator[tuple[Fraction, Any]]:
    if not isinstance(action, DurativeAction):
        yield start, action.effects
        return
    for timing, effects in action.effects.items():
        yield start + timing.delay + (0 if timing.is_from_start() else duration), effects


class _State:
    """The values during the plan, on which a duration may depend."""

    def __init__(self, problem: Any) -> None:
        self._problem, self._evaluator = problem, StateEvaluator(problem)
        self._values: dict[Any, Any] = {}
        self._due: list[tuple[Fraction, int, Any, dict[Any, Any]]] = []
        self._arrivals = count()
        for timing, effects in problem.timed_effects.items():
            self.schedule(timing.delay, effects, {})

    def get_value(self, fluent: Any) -> Any:
        """What `StateEvaluator` asks of a state."""
        value = self._values[fluent] if fluent in self._values else self._problem.initial_value(fluent)
        if value is None:
            raise UPException(f"{fluent} has no value")
        return value

    def value(self, expression: Any) -> Any:
        return self._evaluator.evaluate(expression, self).constant_value()

    def schedule(self, time: Fraction, effects: Any, binding: dict[Any, Any]) -> None:
        heapq.heappush(self._due, (time, next(self._arrivals), effects, binding))

    def advance_to(self, time: Fraction) -> None:
        """Apply the effects that come before this time."""
        while self._due and self._due[0][0] < time:
            _, _, effects, binding = heapq.heappop(self._due)
            changes = [
                (each, each.fluent.substitute(binding), self.value(each.value.substitute(binding)))
                for effect in effects
                for each in effect.expand_effect(self._problem)
                if self.value(each.condition.substitute(binding))
            ]
            # An add beats a delete.
            for effect, fluent, value in sorted(changes, key=lambda change: change[2] is True):
                if not effect.is_assignment():
                    value = self.value(fluent) + (value if effect.is_increase() else -value)
                (self._values[fluent],) = self._problem.environment.expression_manager.auto_promote(value)
