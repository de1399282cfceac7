"""How well a planner is getting on, so that one which is stuck can make way for others."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import conjuncts

# The time for a first subgoal: a fixed part, and parts for looking the task over and ordering its goals.
_SECONDS, _SECONDS_PER_FACT, _SECONDS_PER_OBJECT_OR_GOAL = 0.8, 3e-5, 4e-4
# Where decomposition suits a task, a subgoal takes less than this.
_SECONDS_PER_SUBGOAL = 0.05


class Pace:
    """Only getting further than ever before counts as progress."""

    def __init__(self, problem: Problem) -> None:
        things = len(problem.objects) + len(conjuncts(problem.goal))
        self._patience = (
            _SECONDS + _SECONDS_PER_FACT * len(problem.init) + _SECONDS_PER_OBJECT_OR_GOAL * things
        )
        self._started = self._advanced = time.monotonic()
        self._reached = 0.0

    def is_slow(self) -> bool:
        return time.monotonic() - self._started > self._patience + self._reached * _SECONDS_PER_SUBGOAL

    def is_stuck(self) -> bool:
        """The more work there is to lose, the longer it may take to get further."""
        wait = max(self._patience, self._advanced - self._started)
        return self._reached < math.inf and time.monotonic() - self._advanced > wait

    def note(self, reached: float) -> None:
        if reached > self._reached:
            self._reached, self._advanced = reached, time.monotonic()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Hear what this thread gives to `report_progress`."""
        token = _watching.set(self)
        try:
            yield
        finally:
            _watching.reset(token)


_watching: ContextVar[Pace | None] = ContextVar("pace", default=None)


def report_progress(reached: float) -> None:
    """Tell whoever watches how many subgoals are reached: infinitely many once a plan is sure."""
    if pace := _watching.get():
        pace.note(reached)
