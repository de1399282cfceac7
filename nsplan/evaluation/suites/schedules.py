"""How near the schedules are to the least makespan, on job shops and on a lab in several spellings."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text
from nsplan.generators.lab import SPELLINGS, lab, lab_bound
from nsplan.pddl import TimedPlan, load
from nsplan.solving import solve

PARTS = ("job-shop", "plates")

_SECONDS, _START_UP_SECONDS = 60, 20
_IMPROVE = {"default": 0, "improve=20": 20}
_PLATES = (20, 200)


class _Task(NamedTuple):
    """`source` is a problem's file, or a number of plates with a spelling."""

    name: str
    source: str | tuple[int, str]
    least: float
    split: str = "development"


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS if settings.data else ("plates",)


def cases(part: str, settings: Settings) -> Iterator[Case]:
    tasks = list(_job_shops(settings) if part == "job-shop" else _labs())[: settings.episodes]
    for method in _IMPROVE if part == "job-shop" else ["default"]:
        for task in (task for task in tasks if settings.split in (None, task.split)):
            key = {"part": part, "task": task.name, "method": method, "split": task.split}
            yield Case(key, partial(_measure, task, _IMPROVE[method], settings.timeout or _SECONDS))


def _job_shops(settings: Settings) -> Iterator[_Task]:
    folder = settings.folder("job-shop")
    for number, (name, least) in enumerate(sorted(json.loads(read_text(folder / "optimum.json")).items()), 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        yield _Task(name, str(folder / f"{name}.pddl"), least, split)


def _labs() -> Iterator[_Task]:
    return (_Task(f"{n}-{spelling}", (n, spelling), lab_bound(n)) for n in _PLATES for spelling in SPELLINGS)


def _measure(task: _Task, improve: float, limit: float) -> Row:
    """In a process of its own, for its memory and for the time that it takes to load the solver."""
    script = str(Path(__file__).with_name("measure.py"))
    measure = [sys.executable, "-I", script, str(limit + _START_UP_SECONDS), "output"]
    command = [*measure, sys.executable, "-m", __name__, json.dumps([task.source, improve, limit])]
    with tempfile.TemporaryDirectory() as name:
        row: Row = json.loads(subprocess.run(command, cwd=name, capture_output=True, check=True).stdout)
        if row["exit"]:
            return {"success": False, "status": "crashed", **row}
        row = {**json.loads(read_text(Path(name) / "output")), **row}
    return {**row, "least": task.least, "ratio": row["makespan"] and round(row["makespan"] / task.least, 4)}


def _solve(source: str | tuple[int, str], improve: float, limit: float) -> Row:
    problem = load(Path(source).with_name("domain.pddl"), source) if isinstance(source, str) else lab(*source)
    started = time.monotonic()
    result = solve(problem, timeout=limit, improve=improve)
    seconds = round(time.monotonic() - started, 3)
    return {
        "success": result.solved,
        "status": str(result.status),
        "solve_seconds": seconds,
        "steps": result.plan and len(result.plan),
        "makespan": round(result.plan.makespan, 3) if isinstance(result.plan, TimedPlan) else None,
    }


def report(part: str, rows: list[Row]) -> str:
    columns = ["task", "split", "method", "steps", "makespan", "least", "ratio", "seconds", "peak_mb"]
    lines = [["" if row.get(key) is None else str(row[key]) for key in columns] for row in rows]
    totals = []
    for key, group in grouped(rows, "method", "split").items():
        ratios = [row["ratio"] for row in group if row["success"]]
        mean, longest = f"{geometric_mean(ratios):.3f}" if ratios else "", max(r["seconds"] for r in group)
        totals.append([*key, f"{len(ratios)} of {len(group)}", mean, longest])
    summary = table(["method", "split", "solved", "geometric mean ratio", "most seconds"], totals)
    return f"{table(columns, lines)}\n\n{summary}"


if __name__ == "__main__":
    print(json.dumps(_solve(*json.loads(sys.argv[1]))))
