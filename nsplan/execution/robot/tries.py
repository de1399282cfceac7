"""The tries of one step, which the loop and a world that tries again by itself both draw on."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Tries:
    """Those that were made since the step last worked, and the most that may be."""

    most: float
    made: int = 0

    @property
    def are_spent(self) -> bool:
        return self.made >= self.most


# A world's `step` takes only the step, and may be wrapped in the user's own code.
current_tries: ContextVar[Tries | None] = ContextVar("current_tries", default=None)


def has_another_try() -> bool:
    """For the step under way. Outside an episode it always has."""
    return not ((tries := current_tries.get()) and tries.are_spent)


def count_another_try() -> None:
    if tries := current_tries.get():
        tries.made += 1
