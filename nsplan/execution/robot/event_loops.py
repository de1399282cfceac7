"""Runs a robot's coroutines: on the caller's event loop, or else on one in the background."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextvars import ContextVar
from functools import cache
from typing import Any

from nsplan.budget import Budget
from nsplan.errors import UnclearResultError

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


def as_future(work: Any, budget: Budget) -> tuple[Any, Callable[[], object] | None]:
    """A future that ends only when the work has, its `finally` blocks included; and a way to cancel it."""
    if hasattr(work, "add_done_callback") and not asyncio.isfuture(work):
        return work, getattr(work, "cancel", None)
    loop = work.get_loop() if asyncio.isfuture(work) else callers_loop.get() or _own_loop(os.getpid())
    if not loop.is_running() or asyncio._get_running_loop() is loop:
        raise UnclearResultError("an asyncio future cannot end while its loop stands; use execute_async")
    future: Future[Any] = Future()
    tasks: list[asyncio.Future[Any]] = []

    def start() -> None:
        tasks.append(work if asyncio.isfuture(work) else loop.create_task(_unless_stopped(work, budget)))
        tasks[0].add_done_callback(finish)

    def finish(task: asyncio.Future[Any]) -> None:
        if task.cancelled():
            if asyncio.iscoroutine(work):
                work.close()  # It may never have begun.
            future.cancel()
        elif error := task.exception():
            future.set_exception(error)
        elif task.result() is None and isinstance(task, asyncio.Task) and task.cancelling():
            future.cancel()  # It caught its cancellation and left, which does not say that it is done.
        else:
            future.set_result(task.result())

    loop.call_soon_threadsafe(start)
    return future, lambda: loop.call_soon_threadsafe(lambda: tasks[0].cancel())


async def _unless_stopped(work: Awaitable[Any], budget: Budget) -> Any:
    """Other tasks run before this one's turn comes, and one of them may stop the robot."""
    if not budget.remaining:
        raise asyncio.CancelledError
    return await work


@cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since a robot's connections are bound to the loop that opened them."""
    loop, started = asyncio.new_event_loop(), threading.Event()
    loop.call_soon(started.set)
    threading.Thread(target=loop.run_forever, name="nsplan-asyncio", daemon=True).start()
    started.wait()
    return loop
