"""Runs steps in the world, a number of them at once, and gives each back when it has ended."""

from __future__ import annotations

import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import NamedTuple

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import Stop
from nsplan.execution.belief.moves import Move
from nsplan.execution.record.ending import stop_reason
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.tries import Tries
from nsplan.execution.robot.waiting import GRACE_SECONDS, in_thread


class _Slot(NamedTuple):
    future: Future[Outcome]
    deadline: float


class Slots:
    """With one slot and no `step_timeout`, a step runs in the caller's thread, as some drivers need."""

    def __init__(
        self, robot: Robot, budget: Budget, count: float = 1, step_timeout: float | None = None
    ) -> None:
        self._robot, self._budget, self.count, self._step_timeout = robot, budget, count, step_timeout
        self._taken: dict[Move, _Slot] = {}

    def __len__(self) -> int:
        return len(self._taken)

    @property
    def may_start(self) -> bool:
        """Whether a slot is free. What has ended is taken in first."""
        return len(self) < self.count and not any(slot.future.done() for slot in self._taken.values())

    def start(self, move: Move, is_observed: bool, tries: Tries) -> None:
        assert move.step
        seconds, future = self._step_timeout, Future[Outcome]()
        budget = self._budget if seconds is None else self._budget.share(seconds, record=False)
        take = partial(self._robot.take, move.step, budget, is_observed, tries)
        if self.count > 1 or seconds is not None:
            future = in_thread(take)
            future.add_done_callback(self._pass_on_stop)
        else:
            try:
                future.set_result(take())
            except BaseException as error:  # It is raised when the step is collected.
                future.set_exception(error)
        self._taken[move] = _Slot(future, time.monotonic() + (seconds or math.inf))

    def _pass_on_stop(self, future: Future[Outcome]) -> None:
        if isinstance(error := future.exception(), Stop):
            self._budget.stop(stop_reason(error))

    def collect(self, patience: float = math.inf) -> tuple[Move, Future[Outcome]]:
        """A step that has ended; or, with its future still running, one that has outlasted its time.

        A stop cancels what can be cancelled. A function that blocks is waited for, since it may yet succeed.
        """
        urgent = min(self._taken, key=lambda move: self._taken[move].deadline)
        seconds = min(patience, self._taken[urgent].deadline + GRACE_SECONDS - time.monotonic())
        futures = [slot.future for slot in self._taken.values()]
        if not futures[0].done():
            wait(futures, None if seconds == math.inf else max(0, seconds), FIRST_COMPLETED)
        move = next((move for move, slot in self._taken.items() if slot.future.done()), urgent)
        future = self._taken.pop(move).future
        if not future.done():
            self._budget.threads.left_running.append(lambda: not future.done())
        return move, future

    def result(self, move: Move, future: Future[Outcome]) -> Outcome:
        """A step that hangs stops the episode, since nobody knows whether the robot still moves."""
        try:
            if future.done():
                return future.result()
        except OutOfTime:
            if self._step_timeout is None:
                raise
        self._budget.check()
        raise Stop(f"{move.step} did not end within {self._step_timeout:g} s")
