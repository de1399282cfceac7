"""One deadline for a whole call, and one watch on its memory."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nsplan.errors import InputError
from nsplan.events import Journal, charged_to, running_meters
from nsplan.memory import MemoryWatch
from nsplan.threads import Threads


class OutOfTime(Exception):
    """Unwinds the work when its budget ends. Callers of nsplan see a status instead."""


class OutOfMemory(OutOfTime):
    """Unwinds the work before the system kills the process. What may be cut short by time may be by this."""


class Budget:
    """The time that is left. A part of the work gets a `share`, which also ends when its parent does.

    It travels through a whole call, and so also carries the call's `journal` and `threads`, and takes its
    `meters` into other threads.
    """

    def __init__(self, timeout: float | None = None, stop: threading.Event | None = None) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
            raise InputError(f"timeout must be a number of seconds from 0 up, not {timeout!r}")
        if stop is not None and not callable(getattr(stop, "is_set", None)):
            raise InputError(f"stop is a threading.Event, not {stop!r}")
        self._stop = stop
        self.stop_reason: str | None = None
        self._end = math.inf if timeout is None else time.monotonic() + timeout
        self._parent: Budget | None = None
        self._until: Callable[[], bool] | None = None
        self.journal, self.threads = Journal(), Threads()
        self._memory, self.meters = MemoryWatch(), running_meters()

    def share(
        self, seconds: float | None = None, record: bool = True, *, until: Callable[[], bool] | None = None
    ) -> Budget:
        """A budget of at most this long. Its stages stay out of this one's journal unless `record` is set.

        It also ends once `until` gives true.
        """
        part = Budget(seconds)
        part._until = until
        part._parent, part.threads, part._memory = self, self.threads, self._memory
        part.meters |= self.meters
        if record:
            part.journal = self.journal
        return part

    @property
    def remaining(self) -> float:
        """Seconds left: infinite without a timeout, and 0 once cancelled."""
        if self._stop is not None and self._stop.is_set():
            self.stop("the stop event was set")
        if self._until and self._until():
            self.cancel()
        own = max(0.0, self._end - time.monotonic())
        return min(own, self._parent.remaining) if self._parent else own

    @property
    def is_stoppable(self) -> bool:
        return self._stop is not None or (self._parent is not None and self._parent.is_stoppable)

    def cancel(self) -> None:
        """End this budget now. Any thread may call it."""
        self._end = -math.inf

    def stop(self, reason: str) -> None:
        """End the whole call now, and keep the first reason. Any thread may call it."""
        self.stop_reason = self.stop_reason or reason
        self.cancel()
        if self._parent:
            self._parent.stop(reason)

    def check(self) -> None:
        """Raise `OutOfTime` if the budget has ended. Wait first for any thread that has `priority`.

        Work that is `enforced`, as planning is and a robot's step is not, also ends when memory runs short.
        """
        with self.threads.turn:
            if not self.remaining:
                raise OutOfTime
            if _enforced.get() and self._memory.is_short():
                raise OutOfMemory

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Make this the budget that `checkpoint` checks in this thread, and run its meters there."""
        token = _enforced.set(self)
        try:
            with charged_to(self.meters):
                yield
        finally:
            _enforced.reset(token)


_enforced: ContextVar[Budget | None] = ContextVar("budget", default=None)


def checkpoint() -> None:
    """Check the enforced budget, if any: for long loops in code that also serves callers without one."""
    if budget := _enforced.get():
        budget.check()
