"""Runs steps in the world, a number of them at once, and gives each back when it has ended."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import Stop
from nsplan.execution.belief.moves import Move
from nsplan.execution.record.ending import stop_reason
from nsplan.execution.record.episode import CANCELLED
from nsplan.execution.robot.clock import SimulatedClock, Sleeper, current_sleeper
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.tries import Tries
from nsplan.execution.robot.waiting import GRACE_SECONDS, LeftRunning, in_thread

# A simulated step is waited for this long to fall asleep or end, so that each run goes the same way.
_SETTLING_SECONDS = 1


@dataclass
class _Slot:
    budget: Budget
    deadline: float
    sleeper: Sleeper
    future: Future[Outcome] = field(default_factory=Future)
    why_cancelled: str = ""

    @property
    def is_settled(self) -> bool:
        return self.future.done() or self.sleeper.clock is not None


class Slots:
    """With one slot and no `step_timeout`, a step runs in the caller's thread, as some drivers need.

    `clock` is the world's simulated one, if it has named one or a step has slept on one.
    """

    def __init__(
        self, robot: Robot, budget: Budget, count: float = 1, step_timeout: float | None = None
    ) -> None:
        self._robot, self._budget, self.count, self._step_timeout = robot, budget, count, step_timeout
        self._taken: dict[Move, _Slot] = {}
        self._news = threading.Condition()
        self.clock = robot.clock

    def __len__(self) -> int:
        return len(self._taken)

    @property
    def running(self) -> list[Move]:
        """Those that have neither ended nor been cancelled."""
        return [move for move, slot in self._taken.items() if not (slot.future.done() or slot.why_cancelled)]

    @property
    def may_start(self) -> bool:
        """Whether a slot is free. What has ended, or is being cancelled, is taken in first."""
        return len(self) < self.count and len(self.running) == len(self)

    def start(self, move: Move, is_observed: bool, tries: Tries) -> None:
        seconds, step = self._step_timeout, move.step
        assert step
        budget = self._budget.share(seconds, record=False)
        slot = self._taken[move] = _Slot(
            budget, time.monotonic() + (seconds or math.inf), Sleeper(self._note_sleep)
        )

        def take() -> Outcome:
            if self.count > 1 or seconds is not None:
                current_sleeper.set(slot.sleeper)
            return self._robot.take(step, budget, is_observed, tries)

        if self.count > 1 or seconds is not None:
            slot.future.add_done_callback(self._note_end)
            in_thread(take, slot.future)
            if self.clock and step.duration:
                self._wait_for(lambda: slot.is_settled, _SETTLING_SECONDS)
            return
        try:
            slot.future.set_result(take())
        except BaseException as error:  # It is raised when the step is collected.
            slot.future.set_exception(error)

    def cancel(self, move: Move, why: str) -> None:
        """A function that blocks is waited for all the same."""
        slot = self._taken[move]
        slot.why_cancelled = why
        slot.budget.cancel()
        slot.sleeper.wake()

    def _note_sleep(self, clock: SimulatedClock) -> None:
        with self._news:
            self.clock = clock
            self._news.notify()

    def _note_end(self, future: Future[Outcome]) -> None:
        if isinstance(error := future.exception(), Stop):
            self._budget.stop(stop_reason(error))
        with self._news:
            self._news.notify()

    def _wait_for(self, test: Callable[[], bool], seconds: float) -> bool:
        with self._news:
            return self._news.wait_for(test, None if seconds == math.inf else max(0, seconds))

    def _has_ended(self) -> bool:
        return any(slot.future.done() for slot in self._taken.values())

    def _seconds_left(self) -> float:
        return min(slot.deadline for slot in self._taken.values()) + GRACE_SECONDS - time.monotonic()

    def await_end(self, seconds: float, span: float) -> bool:
        """Whether there is a step to collect, within these seconds or this span of simulated time."""
        slots = list(self._taken.values())

        def is_all_asleep() -> bool:
            return all(slot.sleeper.clock and slot.budget.remaining for slot in slots)

        self._wait_for(lambda: self._has_ended() or is_all_asleep(), min(seconds, self._seconds_left()))
        if is_all_asleep() and (first := min(slots, key=lambda slot: slot.sleeper.until)).sleeper.pass_time(
            span
        ):
            self._wait_for(lambda: first.is_settled, _SETTLING_SECONDS)
        return self._has_ended() or self._seconds_left() <= 0

    def collect(self, patience: float = math.inf) -> tuple[Move, Future[Outcome], str]:
        """A step that has ended, or has outlasted its time; and why, if it was cancelled.

        A stop cancels what can be cancelled. A function that blocks is waited for, since it may yet succeed.
        """
        self._wait_for(self._has_ended, min(patience, self._seconds_left()))
        urgent = min(self._taken, key=lambda move: self._taken[move].deadline)
        move = next((move for move, slot in self._taken.items() if slot.future.done()), urgent)
        slot = self._taken.pop(move)
        if not slot.future.done():
            self._budget.threads.left_running.append(lambda: not slot.future.done())
        return move, slot.future, slot.why_cancelled

    def result(self, move: Move, future: Future[Outcome], why_cancelled: str) -> Outcome:
        """A step that hangs stops the episode, since nobody knows whether the robot still moves."""
        if why_cancelled and future.done() and self._budget.remaining:
            if isinstance(error := future.exception(), LeftRunning):
                raise Stop(f"{move.step} could not be cancelled, and may still be running: {why_cancelled}")
            if error is None or isinstance(error, OutOfTime):
                return Outcome(False, f"{CANCELLED}: {why_cancelled}")
        try:
            if future.done():
                return future.result()
        except OutOfTime:
            if self._step_timeout is None:
                raise
        self._budget.check()
        raise Stop(f"{move.step} did not end within {self._step_timeout:g} s")
