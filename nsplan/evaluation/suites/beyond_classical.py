"""Constraints, numbers and time: real tasks, and VAL's verdicts on plans for them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nsplan.errors import InputError
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import deliveries, disturbed, makespans, within_constraints
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text
from nsplan.pddl import Problem, load, validate

PARTS = ("tasks", "verdicts", "makespans", "constraints", "deliveries", "episodes")

_OWN_MODULES = {"constraints": within_constraints, "deliveries": deliveries, "episodes": disturbed}
_DATA = "beyond-classical"
_SECONDS = 30


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part in _OWN_MODULES:
        yield from _OWN_MODULES[part].cases(part, settings)
        return
    root = settings.folder(_DATA)
    splits = dict(list(_splits(root, settings))[: settings.episodes])
    if part == "makespans":
        yield from makespans.cases(part, root, splits, settings.timeout or _SECONDS)
        return
    if part == "tasks":
        for task, split in splits.items():
            key = {"part": part, "task": task, "method": "nsplan", "split": split}
            yield Case(key, partial(_solve, root / task, settings.timeout or _SECONDS))
        return
    entries = map(json.loads, filter(str.strip, read_text(root / "verdicts.jsonl").splitlines()))
    for number, entry in enumerate(entries, start=1):
        if (task := entry["task"]) in splits:
            key = {"part": part, "task": f"{task}#{number}", "method": "validate", "split": splits[task]}
            yield Case(key, partial(_judge, root / task, entry["plan"], entry["valid"]))


def _splits(root: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each wanted task with its split. In each folder, every third in sorted order is held out."""
    for group in sorted(path for path in root.iterdir() if path.is_dir()):
        for number, name in enumerate(sorted(path.name for path in group.iterdir() if path.is_dir()), 1):
            split = "development" if number % HELD_OUT_EVERY else "held-out"
            if settings.split in (None, split):
                yield f"{group.name}/{name}", split


def _load(folder: Path) -> Problem:
    return load(folder / "domain.pddl", folder / "problem.pddl")


def _solve(folder: Path, limit: float) -> Row:
    """`nsplan solve` as a whole process, whose printed plan is read back and replayed."""
    measure = [sys.executable, "-I", str(Path(__file__).with_name("measure.py")), str(limit), "output"]
    files = [str(folder / "domain.pddl"), str(folder / "problem.pddl")]
    command = [*measure, sys.executable, "-m", "nsplan", "solve", "--json", *files]
    with tempfile.TemporaryDirectory() as name:
        row: Row = json.loads(subprocess.run(command, cwd=name, capture_output=True, check=True).stdout)
        if row["exit"]:
            return {"success": False, **row}
        result = json.loads(read_text(Path(name) / "output"))
    return {
        "success": validate(_load(folder), result["timed_plan"] or result["plan"]).valid,
        "steps": len(result["plan"]),
        "makespan": result["schedule"] and result["schedule"]["makespan"],
        "planner": "kairos" if "kairos" in result["origins"] else "decomposition",
        **row,
    }


def _judge(folder: Path, plan: str, expected: bool) -> Row:
    problem = _load(folder)
    try:
        verdict = validate(problem, plan)
        valid, reason = verdict.valid, str(verdict)
    except InputError as error:
        valid, reason = False, str(error)
    differs = {} if valid == expected else {"reason": reason}
    return {"success": valid == expected, "valid": valid, **differs}


def report(part: str, rows: list[Row]) -> str:
    if part in _OWN_MODULES:
        return str(_OWN_MODULES[part].report(rows))
    if part == "makespans":
        return makespans.report(rows)
    totals = [
        [split, sum(row["success"] for row in group), len(group)]
        for (split,), group in grouped(rows, "split").items()
    ]
    summary = table(["split", "solved" if part == "tasks" else "agree with VAL", "of"], totals)
    if part == "tasks":
        columns = ["task", "split", "success", "seconds", "steps", "makespan", "planner"]
    else:
        columns, rows = ["task", "valid", "reason"], [row for row in rows if not row["success"]]
    lines = [["" if row.get(key) is None else row[key] for key in columns] for row in rows]
    return f"{table(columns, lines)}\n\n{summary}" if lines else summary
