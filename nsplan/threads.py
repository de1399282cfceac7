"""What the threads of one call know of each other, and the thread that ends an orphaned worker."""

from __future__ import annotations

import os
import threading
import time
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


def die_with(parent: int) -> None:
    """End this process once its parent has ended, however that came about."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
