"""Waits for coroutines, futures and threads, for as long as a budget lasts."""

from __future__ import annotations

import inspect
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar
from weakref import WeakSet

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import Stop, UnclearResultError
from nsplan.execution.robot.goals import is_goal_handle, is_rejected, is_ros_future
from nsplan.execution.robot.work import BRAKING_SECONDS, Work

logger = logging.getLogger("nsplan")

T = TypeVar("T")

POLL_SECONDS = 0.02
# How long cancelled work gets to wind down before it is left behind.
GRACE_SECONDS = 0.25

# A world's `step` takes no budget, and may be wrapped in the user's own code.
_episode_budget: ContextVar[Budget | None] = ContextVar("episode_budget", default=None)

# The budgets of the steps that have heard from `is_cancelled` that they should end.
_told_to_end: WeakSet[Budget] = WeakSet()
_watcher: ContextVar[tuple[int, Callable[[], None]] | None] = ContextVar("watcher", default=None)


class LeftRunning(OutOfTime):
    """The budget ended, and this future could not be cancelled."""

    def __init__(self, future: Any) -> None:
        self.future = future


@contextmanager
def acting_within(budget: Budget) -> Iterator[None]:
    """Make this the budget for the waiting and the model calls inside a step."""
    token = _episode_budget.set(budget)
    try:
        yield
    finally:
        _episode_budget.reset(token)


def step_budget() -> Budget:
    """What is left of the episode's time. Outside an episode there is no limit."""
    return (_episode_budget.get() or Budget()).share(record=False)


def is_cancelled() -> bool:
    """Whether the step that this code is part of should end now. A skill that blocks may ask as it works."""
    if (budget := _episode_budget.get()) is None or budget.remaining:
        return False
    _told_to_end.add(budget)
    return True


def was_told_to_end() -> bool:
    return _episode_budget.get() in _told_to_end


@contextmanager
def watched_by(watcher: Callable[[], None] | None) -> Iterator[None]:
    """Have this called again and again while this thread waits for a future, a thread or simulated time."""
    token = _watcher.set(watcher and (threading.get_ident(), watcher))
    try:
        yield
    finally:
        _watcher.reset(token)


def _own_watcher() -> Callable[[], None] | None:
    """A thread inherits the context of the one that started it, but not its watch."""
    found = _watcher.get()
    return found[1] if found and found[0] == threading.get_ident() else None


def keep_watch() -> None:
    if watcher := _own_watcher():
        with watched_by(None):
            watcher()


def attended(function: Callable[[], T], budget: Budget) -> T:
    """Call a slow function that moves nothing. If there is a watch to keep, it runs in a thread."""
    return stoppable(function, budget) if _own_watcher() else function()


def settled(returned: object) -> object:
    """The value itself, or that of a coroutine, a future of any library or a ROS goal, once it is there."""
    while _is_pending(returned):
        from nsplan.execution.robot.event_loops import as_work  # asyncio is slow to import.

        budget = step_budget()
        returned = _result_of(as_work(returned, budget), budget)
    if isinstance(returned, AsyncIterator):
        raise UnclearResultError("an async generator was returned, whose work has not run; run it to its end")
    return returned


def all_settled(values: Sequence[object]) -> list[object]:
    """The ROS goals among them run side by side, so they are waited for, and cancelled, together."""
    if sent := {id(value): value for value in values if is_ros_future(value) or is_goal_handle(value)}:
        work = Work()
        work.follow(None)
        for value in sent.values():
            work.include(value)
        _result_of(work, step_budget())
        values = [work.result_of(value) if id(value) in sent else value for value in values]
    return [settled(value) for value in values]


def _is_pending(value: object) -> bool:
    is_goal = is_goal_handle(value) and not is_rejected(value)
    return is_goal or hasattr(type(value), "add_done_callback") or inspect.isawaitable(value)


def stoppable(function: Callable[[], T], budget: Budget) -> T:
    """Call a function that moves nothing and does not watch the budget. A stop leaves it behind."""
    if not (budget.is_stoppable or _own_watcher()):
        return function()
    future, ended = in_thread(function), threading.Event()
    future.add_done_callback(lambda _: ended.set())
    while not ended.wait(POLL_SECONDS):
        keep_watch()
        if not budget.remaining:
            ended.wait(GRACE_SECONDS)
            raise OutOfTime
    return future.result()


def _result_of(work: Work, budget: Budget) -> Any:
    """If the budget ends first, the work is cancelled. What it gives while it winds down still counts."""
    try:
        while not work.done():
            budget.check()
            work.require_control()
            if not _has_news(work):
                keep_watch()
    except BaseException as error:
        budget.threads.left_running.append(lambda: not work.done())
        work.cancel()
        _wind_down(work)
        if not isinstance(error, OutOfTime):
            raise
        if not work.done():
            raise LeftRunning(work) from None
    if work.cancelled():
        budget.check()
        raise Stop("the work was cancelled")
    return work.result()


def _wind_down(work: Work) -> None:
    began = time.monotonic()
    while not work.done():
        if time.monotonic() - began >= (BRAKING_SECONDS if work.involves_ros else GRACE_SECONDS):
            if work.involves_ros:
                logger.warning("a ROS goal or request has not ended, so the robot may still be moving")
            return
        _has_news(work)


def _has_news(work: Work) -> bool:
    """Wait a moment for some. It may be early: some futures call back before they say that they are done."""
    has_news = work.news.wait(POLL_SECONDS)
    work.news.clear()
    return has_news


def in_thread(function: Callable[[], T], future: Future[T] | None = None) -> Future[T]:
    """Start a function in a thread that does not keep the program alive, as a pool's would.

    A `future` that is given gets its answer even if Ctrl-C cuts this call short.
    """
    answer, claim = future or Future(), threading.Lock()
    answer.set_running_or_notify_cancel()

    def work() -> None:
        if claim.acquire(blocking=False):
            try:
                answer.set_result(function())
            except BaseException as error:
                answer.set_exception(error)

    try:
        threading.Thread(target=copy_context().run, args=(work,), name="nsplan-step", daemon=True).start()
    except BaseException:
        if claim.acquire(blocking=False):
            answer.set_exception(OutOfTime())
        raise
    return answer
