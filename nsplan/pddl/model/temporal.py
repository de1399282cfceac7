"""Time: durative actions, facts that change at a fixed time, and plans with a clock."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Effect, Plan, SoftCondition, Step
from nsplan.pddl.model.formulas import Comparison, Formula, Parameter, number_text

# A time is printed with at most this many decimals, if that loses only the noise that sums leave.
_DECIMALS, _NOISE = 9, 1e-14


@dataclass(frozen=True)
class DurativeAction:
    """An action that takes time, as in PDDL 2.1.

    It is also in `domain.actions` as one step: what it needs and does when it runs alone, for the least time
    allowed. That form is approximate, so timed plans are validated against the action as written.

    Attributes:
        name: The action's name.
        parameters: Its parameters, which `start` and `end` share.
        duration: Bounds with `?duration` on the left, evaluated at the start.
        start: The `at start` conditions and effects.
        invariant: The `over all` condition.
        end: The `at end` conditions and effects.
        continuous: Increases and decreases whose amounts are rates, for each unit of time that it runs.
        preferences: The `over all` preferences. `start` and `end` have their own.
    """

    name: str
    parameters: tuple[Parameter, ...]
    duration: tuple[Comparison, ...]
    start: Action
    invariant: Formula
    end: Action
    continuous: tuple[Effect, ...] = ()
    preferences: tuple[SoftCondition, ...] = ()


def memory_prefix(action: str) -> str:
    """Begins each predicate that holds the outcome of the action's `at start` test until its end."""
    return f"{action}--when-"


class TimedLiteral(NamedTuple):
    """At `time`, the atom becomes true or false; or, if `value` is a number, the function takes it."""

    time: float
    atom: Atom
    value: bool | float


class Timing(NamedTuple):
    """When a step starts, and how long it takes. `duration` is None for an action that takes no time."""

    start: float
    duration: float | None = None

    @property
    def end(self) -> float:
        """When the step ends."""
        return self.start + (self.duration or 0)


class TimedPlan(Plan):
    """Steps in order of their start, each with its timing. It prints as `0.000: (move a b) [2.500]`.

    Times print with three decimals, and with more where an effect could otherwise come out differently.
    """

    timings: tuple[Timing, ...]

    def __new__(cls, steps: Iterable[tuple[Step, Timing]] = ()) -> TimedPlan:
        ordered = sorted(steps, key=lambda timed: timed[1].start)
        plan = super().__new__(cls, [step.lasting(timing.duration) for step, timing in ordered])
        plan.timings = tuple(timing for _, timing in ordered)
        return plan

    def timed(self) -> list[tuple[Step, Timing]]:
        """Each step with its timing."""
        return list(zip(self, self.timings, strict=True))

    @property
    def makespan(self) -> float:
        """When the last step ends."""
        return max((timing.end for timing in self.timings), default=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.timed(),)

    def __str__(self) -> str:
        return "\n".join(
            f"{_time(start)}: {step}" + ("" if duration is None else f" [{_time(duration)}]")
            for step, (start, duration) in self.timed()
        )


def _time(value: float) -> str:
    """Three decimals, and more where they are needed: an effect may multiply a duration's last digits."""
    short = round(value, _DECIMALS)
    text = number_text(short if math.isclose(short, value, rel_tol=_NOISE) else value)
    whole, _, decimals = text.partition(".")
    return f"{whole}.{decimals:0<3}"
