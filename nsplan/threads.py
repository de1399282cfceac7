"""What the threads of one call know of each other."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Threads:
    """`left_running` tells, for each piece of work that was given up on, whether it still runs."""

    def __init__(self) -> None:
        self.left_running: list[Callable[[], bool]] = []
        self.turn = threading.RLock()

    @contextmanager
    def priority(self) -> Iterator[None]:
        """Hold the other threads at their budget's next check, except while this one is in `sleep`.

        Beside a busy thread, each system call would cost a whole turn of the interpreter's lock.
        """
        with self.turn:
            yield

    def sleep(self, seconds: float) -> None:
        """Wait, and let the other threads work meanwhile."""
        with (pause := threading.Condition(self.turn)):
            pause.wait(seconds)
