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
from nsplan.execution.robot.foreign_awaits import Bridged
from nsplan.execution.robot.goals import is_goal_handle, is_ros_future
from nsplan.execution.robot.work import Work

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


def as_work(source: Any, budget: Budget) -> Work:
    """For a coroutine, a future of any library, or a goal handle."""
    work = Work()
    if is_goal_handle(source) or is_ros_future(source):
        work.follow(source)
    elif hasattr(source, "add_done_callback") and not asyncio.isfuture(source):
        work.follow(source, getattr(source, "cancel", None))
    else:
        work.follow(*_on_a_loop(source, work, budget))
    return work


def _on_a_loop(work: Any, whole: Work, budget: Budget) -> tuple[Future[Any], Callable[[], object]]:
    """A future that ends only when the work has, its `finally` blocks included; and a way to cancel it."""
    loop = work.get_loop() if asyncio.isfuture(work) else callers_loop.get() or _own_loop(os.getpid())
    if not loop.is_running() or asyncio._get_running_loop() is loop:
        raise UnclearResultError("an asyncio future cannot end while its loop stands; use execute_async")
    future: Future[Any] = Future()
    tasks: list[asyncio.Future[Any]] = []

    def start() -> None:
        task = work if asyncio.isfuture(work) else loop.create_task(_unless_stopped(work, whole, budget))
        tasks.append(task)
        task.add_done_callback(finish)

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


async def _unless_stopped(work: Awaitable[Any], whole: Work, budget: Budget) -> Any:
    """Other tasks run before this one's turn comes, and one of them may stop the robot."""
    if not budget.remaining:
        raise asyncio.CancelledError
    return await Bridged(work if asyncio.iscoroutine(work) else _awaiting(work), whole)


async def _awaiting(work: Awaitable[Any]) -> Any:
    return await work


@cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since a robot's connections are bound to the loop that opened them."""
    loop, started = asyncio.new_event_loop(), threading.Event()
    loop.call_soon(started.set)
    threading.Thread(target=loop.run_forever, name="nsplan-asyncio", daemon=True).start()
    started.wait()
    return loop
