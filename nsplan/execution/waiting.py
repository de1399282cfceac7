"""Waits for coroutines, futures and threads, for as long as a budget lasts."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from nsplan.budget import Budget
from nsplan.errors import Stop, UnclearResultError

T = TypeVar("T")

POLL_SECONDS = 0.02
# How long cancelled work gets to wind down before it is left behind.
GRACE_SECONDS = 0.25

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


def result_of(work: Any, budget: Budget, may_move: bool = True) -> Any:
    """The result of an awaitable or a future. If the budget ends first, the work is cancelled."""
    is_future = hasattr(work, "add_done_callback") and not asyncio.isfuture(work)
    future, cancel = (work, getattr(work, "cancel", None)) if is_future else _on_a_loop(work, budget)
    ended = threading.Event()
    future.add_done_callback(lambda _: ended.set())
    try:
        while not _has_ended(future):
            budget.check()
            # Some futures call back before they say that they are done.
            if ended.wait(POLL_SECONDS):
                ended.clear()
    except BaseException:
        if cancel:
            cancel()
        ended.wait(GRACE_SECONDS)
        if may_move:
            budget.threads.left_running.append(lambda: not _has_ended(future))
        raise
    if _is_cancelled(future):
        budget.check()
        raise Stop("the work was cancelled")
    return future.result()


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Start a function in a thread that does not keep the program alive, as a pool's would."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), name="nsplan-step", daemon=True).start()
    return future


def _is_cancelled(future: Any) -> bool:
    return hasattr(future, "cancelled") and bool(future.cancelled())


def _has_ended(future: Any) -> bool:
    return bool(future.done()) or _is_cancelled(future)


def _on_a_loop(work: Awaitable[Any], budget: Budget) -> tuple[Future[Any], Callable[[], object]]:
    """A future that ends only when the work has, its `finally` blocks included; and a way to cancel it."""
    loop = work.get_loop() if asyncio.isfuture(work) else callers_loop.get() or _own_loop(os.getpid())
    if not loop.is_running() or asyncio._get_running_loop() is loop:
        raise UnclearResultError("an asyncio future cannot end while its loop stands; use execute_async")
    future: Future[Any] = Future()
    tasks: list[asyncio.Future[Any]] = []

    def start() -> None:
        tasks.append(asyncio.ensure_future(work, loop=loop))
        tasks[0].add_done_callback(finish)
        if not budget.remaining:
            tasks[0].cancel()

    def finish(task: asyncio.Future[Any]) -> None:
        if task.cancelled():
            future.cancel()
        elif error := task.exception():
            future.set_exception(error)
        else:
            future.set_result(task.result())

    loop.call_soon_threadsafe(start)
    return future, lambda: loop.call_soon_threadsafe(lambda: tasks[0].cancel())


@cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since a robot's connections are bound to the loop that opened them."""
    loop, started = asyncio.new_event_loop(), threading.Event()
    loop.call_soon(started.set)
    threading.Thread(target=loop.run_forever, name="nsplan-asyncio", daemon=True).start()
    started.wait()
    return loop
