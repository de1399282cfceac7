"""The whole pipeline under physics, from a true goal, from English, and through the camera."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from nsplan.budget import Budget
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import tabletop_clutter
from nsplan.evaluation.suites.counting import Counting
from nsplan.evaluation.suites.tabletop_tasks import TASKS, trial
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution.robot.robot import Robot
from nsplan.execution.running import execute, run
from nsplan.models import Model, resolve
from nsplan.solving import solve

PARTS = ("state", "english", "camera", "speed", "clutter")
PARALLEL = ("state", "clutter")

_EPISODES = {"state": 50, "english": 10, "camera": 5, "speed": 1, "clutter": 25}
_TROUBLE: dict[str, Any] = {"noise": 0.005, "drops": 0.1, "interference": 0.05}
_MAX_STEPS = 80


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part == "clutter":
        yield from tabletop_clutter.cases(settings.episodes or _EPISODES[part], settings.seed)
        return
    methods: dict[str, Any] = {"execute": _closed, "open loop": _open}
    if part == "speed":
        methods = {"execute": _timed}
    elif part != "state":
        model = resolve(settings.model)
        methods = {f"run, {model.name}": partial(_from_words, model, part == "camera")}
    for index in range(settings.episodes or _EPISODES[part]):
        for task in TASKS[:-1] if part == "speed" else TASKS:
            for method, measure in methods.items():
                key = {"part": part, "task": task, "index": index, "method": method}
                yield Case(key, partial(measure, task, 1000 * settings.seed + index))


def _closed(task: str, seed: int) -> Row:
    world, goal, _request, is_done = trial(task, seed, **_TROUBLE)
    with world:
        episode = execute(world.problem(goal), world, max_steps=_MAX_STEPS)
        return {"success": is_done(), "status": episode.status, "steps": len(episode.steps)}


def _open(task: str, seed: int) -> Row:
    world, goal, _request, is_done = trial(task, seed, **_TROUBLE)
    with world:
        for step in solve(world.problem(goal)).plan or ():
            Robot(world).take(step, Budget(), is_observed=True)
        return {"success": is_done()}


def _from_words(model: Model, camera: bool, task: str, seed: int) -> Row:
    world, _goal, request, is_done = trial(task, seed, camera=camera, **_TROUBLE)
    with world:
        episode = run(request, world, model=(counted := Counting(model)), max_steps=_MAX_STEPS)
        return {
            "success": is_done(),
            "status": episode.status,
            "steps": len(episode.steps),
            "request": request,
            "asked_the_model": counted.calls > 0,
        }


def _timed(task: str, seed: int) -> Row:
    """Building the world and planning count too."""
    started = time.perf_counter()
    world, goal, _request, is_done = trial(task, seed)
    with world:
        execute(world.problem(goal), world)
        return {"success": is_done(), "speed": world.seconds / (time.perf_counter() - started)}


def report(part: str, rows: list[Row]) -> str:
    if speeds := [row["speed"] for row in rows if "speed" in row]:
        return f"Simulated over real time: median {statistics.median(speeds):.1f}, least {min(speeds):.1f}."
    methods = [method for (method,) in grouped(rows, "method")]
    groups = {**grouped(rows, "task"), ("all",): rows}
    lines = [
        [task, *(share([row for row in group if row["method"] == method]) for method in methods)]
        for (task,), group in groups.items()
    ]
    false_claims = sum(row.get("status") == "success" and not row["success"] for row in rows)
    asked = sum(row.get("asked_the_model", 0) for row in rows)
    return (
        f"{table(['task', *methods], lines)}\n\nSuccesses claimed against the geometry: {false_claims}."
        + f" Episodes that needed the model: {asked}." * (part in ("english", "camera"))
    )
