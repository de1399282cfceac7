"""Lets a coroutine on an asyncio loop await rclpy's futures, and tells its `Work` of the goals that it sends.

A pending future of rclpy yields itself, which asyncio refuses; or, in older releases, nothing, which has the
loop spin. Either way asyncio is given a future of its own in its place.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from nsplan.execution.robot.goals import is_goal_handle, is_ros_future
from nsplan.execution.robot.work import Work, has_ended


class Bridged(Coroutine[Any, Any, Any]):
    """The coroutine as it is, but for what it yields."""

    def __init__(self, coroutine: Any, work: Work) -> None:
        self._coroutine, self._work = coroutine, work
        self._awaited: Any = None

    def __getattr__(self, name: str) -> Any:
        """Debuggers and anyio read the state of a task's coroutine."""
        return getattr(self._coroutine, name)

    def __await__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return self.send(None)

    def close(self) -> None:
        self._coroutine.close()

    def send(self, value: Any) -> Any:
        return self._resume(self._coroutine.send, value)

    def throw(self, *error: Any) -> Any:
        self._include_goals(_frames(self._coroutine))
        if self._awaited is not None and not has_ended(self._awaited):
            self._work.drop(self._awaited)
        return self._resume(self._coroutine.throw, *error)

    def _resume(self, method: Callable[..., Any], *arguments: Any) -> Any:
        loop, frames, self._awaited = asyncio.get_running_loop(), _frames(self._coroutine), None
        try:
            with self._bridging_new_tasks(loop):
                yielded = method(*arguments)
        except BaseException:
            self._include_goals(frames)
            raise
        if asyncio.isfuture(yielded):
            return yielded
        frames = _frames(self._coroutine)
        # After a bare yield, the future is the one whose `__await__` is suspended.
        future = frames[-1].f_locals.get("self") if yielded is None and frames else yielded
        if not (is_ros_future(future) if yielded is None else hasattr(future, "add_done_callback")):
            return yielded
        self._include_goals(frames)
        self._work.include(future)
        self._awaited = future
        return next(_mirror(future, loop).__await__())

    def _include_goals(self, frames: list[FrameType]) -> None:
        """A future that is done at once, or has yet to be awaited, never yields. Variables show its goal."""
        for value in [value for frame in frames for value in frame.f_locals.values()]:
            if is_goal_handle(value) or (self._work.is_cancelled and is_ros_future(value)):
                self._work.include(value)

    @contextmanager
    def _bridging_new_tasks(self, loop: asyncio.AbstractEventLoop) -> Iterator[None]:
        """For `wait_for` and `gather`. The loop may be the caller's, whose other tasks are left alone."""
        usual: Any = loop.get_task_factory()

        def create(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
            if asyncio.iscoroutine(coroutine):
                coroutine = Bridged(coroutine, self._work)
            if usual:
                return usual(loop, coroutine, **options)
            return asyncio.Task(coroutine, loop=loop, **options)

        loop.set_task_factory(create)
        try:
            yield
        finally:
            if loop.get_task_factory() is create:
                loop.set_task_factory(usual)


def _frames(coroutine: Any) -> list[FrameType]:
    """Its own, and those of what it awaits, the innermost last."""
    frames = []
    while frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None):
        frames.append(frame)
        coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)
    return frames


def _mirror(future: Any, loop: asyncio.AbstractEventLoop) -> asyncio.Future[None]:
    """A future of this loop that ends when the other has, whose callbacks run in any thread."""
    mirror: asyncio.Future[None] = loop.create_future()

    def finish() -> None:
        if hasattr(future, "cancelled") and future.cancelled():
            mirror.cancel()
        elif not mirror.done():
            mirror.set_result(None)

    def call_back(_: object) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(finish)

    if has_ended(future):
        loop.call_soon(finish)
    else:
        future.add_done_callback(call_back)
    return mirror
