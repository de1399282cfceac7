"""Counts the work of saving travel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

from nsplan.budget import checkpoint


class OutOfEffort(Exception):
    """Unwinds the work when its effort is used up."""


class Effort:
    """The work that is left, in units of about a microsecond. It is counted, so plans are repeatable."""

    def __init__(self, left: float) -> None:
        self.left, self.spent = left, 0.0

    def spend(self, work: float) -> None:
        checkpoint()
        self.left -= work
        self.spent += work
        if self.left < 0:
            raise OutOfEffort

    @contextmanager
    def waived(self) -> Iterator[None]:
        left, self.left = self.left, math.inf
        try:
            yield
        finally:
            self.left = left
