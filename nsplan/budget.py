"""One deadline for a whole call, and the record of where its time and tokens went."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from nsplan.errors import InputError

logger = logging.getLogger("nsplan")
logger.addHandler(logging.NullHandler())


class Link(NamedTuple):
    """A sampled step between two numbered states, of which 0 is the start."""

    source: int
    target: int
    step: str
    is_taken: bool


@dataclass(frozen=True)
class Event:
    """A stage of the work. A stage's time and tokens include those of the stages inside it."""

    stage: str
    detail: str = ""
    seconds: float = 0.0
    prompt_tokens: int = 0
    output_tokens: int = 0
    links: tuple[Link, ...] = field(default=(), repr=False)
    """The graph that MCTS searched."""

    def __str__(self) -> str:
        tokens = f", {self.prompt_tokens}+{self.output_tokens} tokens" if self.prompt_tokens else ""
        return f"{self.stage} ({self.seconds:.2f} s{tokens}){': ' * bool(self.detail)}{self.detail}"


class OutOfTime(Exception):
    """Unwinds the work when its budget ends. Callers of nsplan see a status instead."""


class Budget:
    """The time that is left. A part of the work gets a `share`, which also ends when its parent does."""

    def __init__(self, timeout: float | None = None, stop: threading.Event | None = None) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
            raise InputError(f"timeout must be a number of seconds from 0 up, not {timeout!r}")
        if stop is not None and not callable(getattr(stop, "is_set", None)):
            raise InputError(f"stop is a threading.Event, not {stop!r}")
        self._stop = stop
        self.stop_reason: str | None = None
        # For each piece of work that was given up on, whether it still runs.
        self.left_running: list[Callable[[], bool]] = []
        self._end = math.inf if timeout is None else time.monotonic() + timeout
        self._parent: Budget | None = None
        self.events: list[Event] = []
        self._tokens = [0, 0]
        self._priority = threading.RLock()

    def share(self, seconds: float | None = None, record: bool = True) -> Budget:
        """A budget of at most this long. Its stages stay out of this one's events unless `record` is set."""
        part = Budget(seconds)
        part._parent, part._tokens, part._priority = self, self._tokens, self._priority
        part.left_running = self.left_running
        if record:
            part.events = self.events
        return part

    @property
    def remaining(self) -> float:
        """Seconds left: infinite without a timeout, and 0 once cancelled."""
        if self._stop is not None and self._stop.is_set():
            self.stop("the stop event was set")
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
        """Raise `OutOfTime` if the budget has ended. Wait first for any thread that has `priority`."""
        with self._priority:
            if not self.remaining:
                raise OutOfTime

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Make this the budget that `checkpoint` checks in this thread."""
        token = _enforced.set(self)
        try:
            yield
        finally:
            _enforced.reset(token)

    @contextmanager
    def priority(self) -> Iterator[None]:
        """Hold the call's other threads at their next check, except while this one is in `sleep`.

        Beside a busy thread, each system call would cost a whole turn of the interpreter's lock.
        """
        with self._priority:
            yield

    def sleep(self, seconds: float) -> None:
        """Wait, and let the other threads work meanwhile."""
        with (pause := threading.Condition(self._priority)):
            pause.wait(seconds)

    def count_tokens(self, prompt: int, output: int) -> None:
        self._tokens[0] += prompt
        self._tokens[1] += output

    def note(self, stage: str, detail: str, links: tuple[Link, ...] = ()) -> None:
        """Record something that took no time."""
        self.events.append(Event(stage, detail, links=links))
        logger.info("%s: %s", stage, detail)

    @contextmanager
    def stage(self, name: str) -> Iterator[list[str]]:
        """Record a stage when it ends, with the details that were appended to the list."""
        details: list[str] = []
        started, (prompt, output) = time.monotonic(), self._tokens
        try:
            yield details
        finally:
            seconds = time.monotonic() - started
            event = Event(
                name, "; ".join(details), seconds, self._tokens[0] - prompt, self._tokens[1] - output
            )
            self.events.append(event)
            logger.info("%s", event)


_enforced: ContextVar[Budget | None] = ContextVar("budget", default=None)


def checkpoint() -> None:
    """Check the enforced budget, if any: for long loops in code that also serves callers without one."""
    if budget := _enforced.get():
        budget.check()
