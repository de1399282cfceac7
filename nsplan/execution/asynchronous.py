"""The closed loop for asyncio. It runs in a thread, and the robot's coroutines on the caller's loop."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Unpack

from nsplan.domains import DomainLike
from nsplan.errors import InputError
from nsplan.execution.record.episode import Episode
from nsplan.execution.robot.event_loops import callers_loop
from nsplan.execution.robot.waiting import in_thread
from nsplan.execution.robot.world import World
from nsplan.execution.running import RunOptions, execute, run
from nsplan.execution.settings import Controls
from nsplan.language.scenes import SceneLike
from nsplan.pddl import Problem, Step


async def execute_async(
    problem: Problem,
    world: World,
    plan: str | Iterable[Step | str] | None = None,
    **controls: Unpack[Controls],
) -> Episode:
    """As `execute`. Cancelling it stops the robot; the `CancelledError` has the episode as `.episode`."""
    stop = controls["stop"] = _Either(controls.get("stop"))
    return await _until_cancelled(lambda: execute(problem, world, plan, **controls), stop)


async def run_async(
    request: str,
    world: World,
    *,
    scene: SceneLike | None = None,
    domain: DomainLike | None = None,
    **options: Unpack[RunOptions],
) -> Episode:
    """As `run`. Cancelling it stops the robot; the `CancelledError` has the episode as `.episode`."""
    stop = options["stop"] = _Either(options.get("stop"))
    return await _until_cancelled(lambda: run(request, world, scene=scene, domain=domain, **options), stop)


class _Either(threading.Event):
    """Set by a cancellation or by the caller's event, which may serve other robots and is left alone."""

    def __init__(self, callers: threading.Event | None) -> None:
        if callers is not None and not callable(getattr(callers, "is_set", None)):
            raise InputError(f"stop is a threading.Event, not {callers!r}")
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or (self._callers is not None and self._callers.is_set())


async def _until_cancelled(act: Callable[[], Episode], stop: threading.Event) -> Episode:
    token = callers_loop.set(asyncio.get_running_loop())
    acting = asyncio.wrap_future(in_thread(act))
    callers_loop.reset(token)
    try:
        await asyncio.wait([acting])  # Unlike a plain await, this does not pass a cancellation on.
    except asyncio.CancelledError as cancelled:
        stop.set()
        while not acting.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([acting])
        error = acting.exception()
        vars(cancelled)["episode"] = getattr(error, "episode", None) if error else acting.result()
        raise cancelled from error
    return acting.result()
