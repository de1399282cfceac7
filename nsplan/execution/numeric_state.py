"""The numbers and the time that a world reports."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real

from nsplan.errors import InputError
from nsplan.execution.prediction import Prediction
from nsplan.execution.trajectory import Trajectory
from nsplan.pddl import Atom
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.reading.parser import parse_value


def is_reading(fact: object) -> bool:
    return isinstance(fact, str) and "=" in fact


class NumericState:
    """`corrections` holds the numbers that the last observation showed to be other than believed."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory, self._simulator = trajectory, trajectory.simulator
        self.corrections: dict[Atom, float] = {}
        self.is_off_schedule = False
        self._clock_at_start: float | None = None
        self._last_read: dict[str, tuple[Atom, float]] = {}

    def advance(self, expected: Prediction, clock: float | None) -> None:
        """Believe the expected numbers, and move on to the world's time, or else the expected one."""
        self.corrections = {}
        for term, (_, value) in expected.numbers.items():
            self._simulator.assign(term, value)
        now = planned = self._trajectory.now if expected.end is None else expected.end
        if clock is not None:
            if not isinstance(clock, Real) or not math.isfinite(clock):
                raise InputError(f"the world's time is a number, not {clock!r}")
            if self._clock_at_start is None:
                self._clock_at_start = clock - planned
            now = max(self._trajectory.now, float(clock - self._clock_at_start))
        self.is_off_schedule = abs(now - planned) > TOLERANCE
        self._trajectory.set_clock(now)

    def read(self, texts: Iterable[str]) -> None:
        # Most numbers, such as distances, are the same each time, and are not parsed again.
        self._last_read = {text: self._last_read.get(text) or self._parse(text) for text in texts}
        for term, value in self._last_read.values():
            believed = self._simulator.values.get(term)
            if believed is None or abs(believed - value) > TOLERANCE:
                self._simulator.assign(term, value)
                self.corrections[term] = value

    def _parse(self, text: str) -> tuple[Atom, float]:
        if (reading := parse_value(self._simulator.problem, text)) is None:
            raise InputError(f"an observed number is written as '(= (battery r1) 40)', not {text!r}")
        return reading
