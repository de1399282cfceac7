"""Follows a future or a coroutine to the end of all that it has set going, ROS 2 goals among that."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from nsplan.errors import Stop
from nsplan.execution.robot.goals import (
    Goal,
    GoalStatus,
    is_goal_handle,
    is_rejected,
    is_result,
    is_ros_future,
    status_of,
)

# How long a cancelled goal gets to end. The request has to reach its server, and the robot to brake.
BRAKING_SECONDS = 3.0


@dataclass
class _Trail:
    """From a future to the goal handle that it may give, and on to that goal's result."""

    start: Any
    value: Any = None
    is_future: bool = False
    """Whether `value` is a future that has yet to be read."""
    error: BaseException | None = None
    has_ended: bool = False
    is_unwanted: bool = False
    was_cancelled: bool = False


class Work:
    """Like a future, but it is done only when no goal of its own can be moving the robot.

    Whoever asks `done` moves it on. Once it is cancelled, callbacks do too, as nobody may be asking.
    """

    def __init__(self) -> None:
        self.news = threading.Event()
        self.is_cancelled = False
        self.involves_ros = False
        self._lock = threading.RLock()
        self._main: _Trail | None = None
        self._cancel_main: Callable[[], object] | None = None
        self._others: dict[int, _Trail] = {}
        self._open: list[_Trail] = []
        self._goals: dict[int, Goal] = {}
        self._given_up_at = math.inf
        self._is_done = False

    def follow(self, source: object, cancel: Callable[[], object] | None = None) -> None:
        """Take the result from this future or goal handle."""
        with self._lock:
            self._main, self._cancel_main = self._trail(source), cancel

    def include(self, source: object) -> None:
        """Also wait for this ROS future or goal handle, and cancel its goal with the rest."""
        with self._lock:
            if self._is_done:
                return  # A task that the step started has outlived it.
            self.involves_ros = True
            self._advance_others()
            if id(source) not in self._goals and id(source) not in self._others:
                trail = self._others[id(source)] = self._trail(source)
                self._open.append(trail)
                trail.is_unwanted = self.is_cancelled or self._given_up_at < math.inf
                self._advance(trail)

    def drop(self, source: object) -> None:
        """Nobody waits for this future any more, so a goal that it brings is cancelled."""
        with self._lock:
            self._unwant([trail for trail in self._open if trail.start is source])

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            self._unwant([*self._open, *filter(None, [self._main])])
        if self._cancel_main:
            self._cancel_main()

    def done(self) -> bool:
        with self._lock:
            main = self._main
            assert main
            self._advance(main)
            left = self._advance_others()
            if main.has_ended and left and self._given_up_at == math.inf:
                has_failed = main.error is not None or main.was_cancelled or main.value is False
                if has_failed or any(trail.is_unwanted for trail in left):
                    self._given_up_at = time.monotonic()
                    self._unwant(left)
            self._is_done = main.has_ended and not left
            return self._is_done

    def require_control(self) -> None:
        """Raise `Stop` if there is a goal that can be neither followed nor ended."""
        with self._lock:
            for goal in self._goals.values():
                if goal.why_lost and not goal.has_ended():
                    raise Stop(f"a goal may still be running, and its result is lost: {goal.why_lost}")
        if time.monotonic() > self._given_up_at + BRAKING_SECONDS:
            raise Stop("a skill has left a goal or a request behind, which may still be running")

    def cancelled(self) -> bool:
        """Whether it was cut short. A goal that succeeds in spite of a cancellation was not."""
        if not self.done():
            return False
        assert self._main
        is_goal_cut_short = self.is_cancelled and status_of(self._value()) not in (None, GoalStatus.SUCCEEDED)
        return self._main.was_cancelled or is_goal_cut_short

    def result(self) -> Any:
        assert self._main
        if self._main.error is not None:
            raise self._main.error
        if self._main.was_cancelled:
            raise CancelledError
        return self._value()

    def result_of(self, source: object) -> Any:
        """That of something that was included."""
        if goal := self._goals.get(id(source)):
            return goal.response
        trail = self._others[id(source)]
        if trail.error is not None:
            raise trail.error
        if trail.was_cancelled:
            raise Stop("the work was cancelled")
        return trail.value

    def _value(self) -> Any:
        """A coroutine that ends on a goal and says nothing leaves the verdict to that goal."""
        assert self._main
        value, seen = self._main.value, [trail.value for trail in self._others.values()]
        if value is None and seen and (is_result(seen[-1]) or is_rejected(seen[-1])):
            value = seen[-1]
        if seen and is_result(value) and not status_of(value):
            # Asked for the result of a goal that it rejected, a server says that it knows no such goal.
            return next(filter(is_rejected, seen), value)
        return value

    def _trail(self, source: object) -> _Trail:
        self._move(trail := _Trail(source), source, is_future=hasattr(source, "add_done_callback"))
        return trail

    def _move(self, trail: _Trail, value: Any, is_future: bool) -> None:
        def call_back(_: object) -> None:
            self.news.set()
            if trail.is_unwanted:
                with self._lock:
                    self._advance(trail)

        trail.value, trail.is_future = value, is_future
        self.involves_ros |= is_ros_future(value) or is_goal_handle(value)
        if is_future:
            value.add_done_callback(call_back)

    def _unwant(self, trails: list[_Trail]) -> None:
        for trail in trails:
            trail.is_unwanted = True
            self._advance(trail)

    def _advance_others(self) -> list[_Trail]:
        """Gives those that have not ended."""
        for trail in self._open:
            self._advance(trail)
        self._open = [trail for trail in self._open if not trail.has_ended]
        return self._open

    def _advance(self, trail: _Trail) -> None:
        while trail.is_future and has_ended(future := trail.value):
            value, trail.was_cancelled = None, _is_cancelled(future)
            try:
                value = None if trail.was_cancelled else future.result()
            except BaseException as error:
                trail.error = error
            self._move(trail, value, is_future=is_ros_future(value))
        if trail.is_future or trail.has_ended:
            return
        if is_goal_handle(handle := trail.value) and handle.accepted:
            if id(handle) not in self._goals:
                self._goals[id(handle)] = Goal(handle, lambda _: self.news.set())
            goal = self._goals[id(handle)]
            if trail.is_unwanted:
                goal.cancel()
            if not goal.has_ended():
                return
            trail.value = goal.response
        trail.has_ended = True


def _is_cancelled(future: Any) -> bool:
    return hasattr(future, "cancelled") and bool(future.cancelled())


def has_ended(future: Any) -> bool:
    return bool(future.done()) or _is_cancelled(future)
