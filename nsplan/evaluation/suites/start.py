"""What an easy task costs: as a command, and as one of many calls whose states and goals differ."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, table
from nsplan.generators import generate
from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import conjunction, conjuncts
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.programs.downward.planner import FastDownward
from nsplan.planners.programs.downward.process import find_driver
from nsplan.planners.programs.process import scratch_folder
from nsplan.planners.protocol import Planner
from nsplan.solving import solve

PART = "start"
_TASKS = (("blocksworld", 5), ("gripper-new", 2), ("blocksworld", 10))
_FILES = ("domain.pddl", "problem.pddl")
_REPEATS = 7
_BASELINE = "lama-first, command"


def cases(settings: Settings) -> Iterator[Case]:
    methods: dict[str, Callable[[Problem], list[float]]] = {
        _BASELINE: lambda problem: _commands([str(find_driver(None)), "--alias", "lama-first"], problem),
        "nsplan, command": partial(_commands, ["-m", "nsplan", "solve"]),
        "nsplan, call": partial(_calls, None),
        "Fast Downward, call": partial(_calls, FastDownward()),
        "Fast Downward, call with reuse": partial(_calls, FastDownward(reuse=True)),
    }
    for name, size in _TASKS[: settings.episodes]:
        for method, measure in methods.items():
            key = {"part": PART, "task": f"{name}-{size}", "method": method}
            yield Case(key, partial(_run, measure, name, size, settings.seed))


def _run(measure: Callable[[Problem], list[float]], name: str, size: int, seed: int) -> Row:
    # The first run compiles or loads what the others use.
    _, *seconds = measure(generate(name, size, seed).problem)
    return {"success": True, "seconds": statistics.median(seconds)}


def _commands(arguments: list[str], problem: Problem) -> list[float]:
    """With compiled modules, as pip leaves them."""
    seconds = []
    with scratch_folder(dict(zip(_FILES, (str(problem.domain), str(problem)), strict=True))) as folder:
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "cache")}
        command = [sys.executable, *arguments, *_FILES]
        for _ in range(_REPEATS + 1):
            started = time.monotonic()
            subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
            seconds.append(time.monotonic() - started)
    return seconds


def _calls(planner: Planner | None, problem: Problem) -> list[float]:
    """The whole problem, and then what is left after each early step of its plan, less one goal in turn."""
    state, goals, tasks = Simulator(problem), conjuncts(problem.goal), [problem]
    steps = list(solve(problem, race=False).plan or ())
    for number, step in enumerate(steps[: max(len(steps) // 2, 1)]):
        state.apply(step)
        kept = [goal for index, goal in enumerate(goals) if index != number % (len(goals) + 1)]
        tasks.append(replace(problem, init=state.state(), goal=conjunction(kept)))
    seconds = []
    for task in tasks:
        started = time.monotonic()
        solve(task, planner)
        seconds.append(time.monotonic() - started)
    return seconds


def report(rows: list[Row]) -> str:
    lines = []
    for (task,), group in grouped(rows, "task").items():
        seconds = {row["method"]: row["seconds"] for row in group if row["success"]}
        for method, own in seconds.items():
            lines.append([task, method, own * 1000, seconds[_BASELINE] / own if _BASELINE in seconds else ""])
    return table(["task", "method", "median ms", "times faster than lama-first"], lines)
