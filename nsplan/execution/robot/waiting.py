"""Waits for coroutines, futures and threads, for as long as a budget lasts."""

from __future__ import annotations

import inspect
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar
from weakref import WeakSet

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import Stop, UnclearResultError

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
    """The value itself, or that of a coroutine or of a future of any library, once it is there."""
    while hasattr(type(returned), "add_done_callback") or inspect.isawaitable(returned):
        from nsplan.execution.robot.event_loops import as_future  # asyncio is slow to import.

        budget = step_budget()
        returned = _result_of(*as_future(returned, budget), budget)
    if isinstance(returned, AsyncIterator):
        raise UnclearResultError("an async generator was returned, whose work has not run; run it to its end")
    return returned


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


def _result_of(future: Any, cancel: Callable[[], object] | None, budget: Budget) -> Any:
    """If the budget ends first, the work is cancelled. What it gives while it winds down still counts."""
    ended = threading.Event()
    future.add_done_callback(lambda _: ended.set())
    try:
        while not has_ended(future):
            budget.check()
            # Some futures call back before they say that they are done.
            if ended.wait(POLL_SECONDS):
                ended.clear()
            else:
                keep_watch()
    except BaseException as error:
        if cancel:
            cancel()
        ended.wait(GRACE_SECONDS)
        budget.threads.left_running.append(lambda: not has_ended(future))
        if not isinstance(error, OutOfTime):
            raise
        if not has_ended(future):
            raise LeftRunning(future) from None
    if _is_cancelled(future):
        budget.check()
        raise Stop("the work was cancelled")
    return future.result()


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


def _is_cancelled(future: Any) -> bool:
    return hasattr(future, "cancelled") and bool(future.cancelled())


def has_ended(future: Any) -> bool:
    return bool(future.done()) or _is_cancelled(future)
