"""Simulated time, for a world whose steps overlap."""

from __future__ import annotations

import heapq
import math
import threading
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count

from nsplan.errors import InputError
from nsplan.execution.robot.waiting import POLL_SECONDS, keep_watch, step_budget


class SimulatedClock:
    """A clock that moves only when nsplan has nothing to do, so that hours of work pass at once.

    Give it to a world as its `clock`, and have each step call `sleep` where a real one would take its time.
    """

    def __init__(self) -> None:
        self.now: float = 0
        """The time, in the unit of the domain's durations."""
        self._calls: list[tuple[float, int, Callable[[], object]]] = []
        self._numbers = count()

    def call_at(self, time: float, function: Callable[[], object]) -> None:
        """Have something happen at this time, such as a disturbance or a new order."""
        heapq.heappush(self._calls, (time, next(self._numbers), function))

    def sleep(self, duration: float) -> None:
        """Return once this much time has passed. If the step is cancelled first, an exception unwinds it."""
        if not (isinstance(duration, int | float) and 0 <= duration < math.inf):
            raise InputError(f"a duration is a number from 0 up, not {duration!r}")
        if sleeper := current_sleeper.get():
            sleeper.sleep(self, self.now + duration)
            return
        until, budget = self.now + duration, step_budget()
        while not self._advance(until):
            keep_watch()
            budget.check()

    def _advance(self, until: float) -> bool:
        """Go to that time and say so, or else to the first call before it."""
        if not self._calls or self._calls[0][0] > until:
            self.now = max(self.now, until)
            return True
        time, _, function = heapq.heappop(self._calls)
        self.now = max(self.now, time)
        function()
        return False


class Sleeper:
    """A step in a thread, which the loop wakes when its time has come. It has a `clock` while asleep."""

    def __init__(self, on_sleep: Callable[[SimulatedClock], None]) -> None:
        self.clock: SimulatedClock | None = None
        self.until = math.inf
        self._on_sleep, self._woken = on_sleep, threading.Event()

    def sleep(self, clock: SimulatedClock, until: float) -> None:
        budget = step_budget()
        self._woken.clear()
        self.until, self.clock = until, clock
        self._on_sleep(clock)
        while budget.remaining and not self._woken.wait(POLL_SECONDS):
            pass
        self.clock = None
        if clock.now < until:
            budget.check()

    def pass_time(self, span: float) -> bool:
        """Move its clock on by at most this long, and say whether that woke it."""
        assert self.clock
        until = min(self.until, self.clock.now + span)
        if is_due := self.clock._advance(until) and until == self.until:
            self.wake()
        return is_due

    def wake(self) -> None:
        self.clock = None
        self._woken.set()


current_sleeper: ContextVar[Sleeper | None] = ContextVar("current_sleeper", default=None)
