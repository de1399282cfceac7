"""Generated deliveries with durations and a battery: decomposition and scheduling against Kairos alone."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import table
from nsplan.files import read_text
from nsplan.generators import generate
from nsplan.planners import Decompose, Kairos, Planner, Sequential
from nsplan.solving import solve

_SECONDS = 60
_START_UP_SECONDS = 20
# Small sizes compare makespans, on three seeds of which the last is held out. Large ones compare time.
_SMALL, _LARGE, _SEEDS = (5, 20, 50), (500, 5000), 3
_PLANNERS: dict[str, Callable[[], Planner]] = {
    "sequential": lambda: Sequential(Decompose(fallback=False)),
    "kairos": Kairos,
}


def cases(part: str, settings: Settings) -> Iterator[Case]:
    tasks = [(size, offset) for size in _SMALL for offset in range(_SEEDS)] + [(size, 0) for size in _LARGE]
    for size, offset in tasks[: settings.episodes]:
        seed, split = settings.seed + offset, "held-out" if offset == _SEEDS - 1 else "development"
        if settings.split in (None, split):
            for method in _PLANNERS:
                key = {"part": part, "task": f"delivery-{size}-{seed}", "method": method, "split": split}
                yield Case(key, partial(_measure, method, size, seed, settings.timeout or _SECONDS))


def _measure(method: str, size: int, seed: int, limit: float) -> Row:
    """In a process of its own, for its memory."""
    script = str(Path(__file__).with_name("measure.py"))
    measure = [sys.executable, "-I", script, str(limit + _START_UP_SECONDS), "output"]
    command = [*measure, sys.executable, "-m", __name__, json.dumps([method, size, seed, limit])]
    with tempfile.TemporaryDirectory() as name:
        row: Row = json.loads(subprocess.run(command, cwd=name, capture_output=True, check=True).stdout)
        if row["exit"]:
            return {"success": False, "status": "crashed", **row}
        return {**json.loads(read_text(Path(name) / "output")), **row}


def _solve(method: str, size: int, seed: int, limit: float) -> Row:
    problem = generate("delivery", size, seed).problem
    started = time.monotonic()
    result = solve(problem, _PLANNERS[method](), timeout=limit)
    return {
        "success": result.solved,
        "status": str(result.status),
        "solve_seconds": round(time.monotonic() - started, 3),
        "steps": result.plan and len(result.plan),
        "makespan": result.schedule and round(result.schedule.makespan, 3),
    }


def report(rows: list[Row]) -> str:
    columns = ["task", "split", "method", "status", "seconds", "cpu_seconds", "peak_mb", "makespan"]
    return table(columns, [["" if row.get(key) is None else row[key] for key in columns] for row in rows])


if __name__ == "__main__":
    print(json.dumps(_solve(*json.loads(sys.argv[1]))))
