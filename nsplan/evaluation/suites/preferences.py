"""The 2006 and 2008 competitions' tasks with preferences: VAL's values, and plans beside the stored ones."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.side_by_side import run
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text
from nsplan.pddl import load, validate

PARTS = ("values", "plans")

_SECONDS = 20
_TOLERANCE = 1e-6


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    root = settings.folder("preferences")
    stored: defaultdict[str, list[Row]] = defaultdict(list)
    for verdict in map(json.loads, read_text(root / "verdicts.jsonl").splitlines()):
        stored[verdict["task"]].append(verdict)
    families = sorted({_family(task) for task in stored})
    for task, verdicts in sorted(stored.items()):
        split = "development" if (families.index(_family(task)) + 1) % HELD_OUT_EVERY else "held-out"
        if settings.split not in (None, split):
            continue
        path, key = root / task / "problem.pddl", {"part": part, "method": "nsplan", "split": split}
        if part == "plans":
            values = [verdict["metric"] for verdict in verdicts]
            yield Case({**key, "task": task}, partial(_planned, path, values, settings.timeout or _SECONDS))
            continue
        for number, verdict in enumerate(verdicts, 1):
            yield Case({**key, "task": f"{task}/{number}"}, partial(_valued, path, verdict))


def _family(task: str) -> str:
    return task.split("-")[0]


def _valued(path: Path, verdict: Row) -> Row:
    cost = validate(load(path.with_name("domain.pddl"), path), verdict["plan"]).cost
    is_equal = cost is not None and abs(cost - verdict["metric"]) < _TOLERANCE
    return {"success": is_equal, "cost": cost, "stored": verdict["metric"]}


def _planned(path: Path, values: list[float], limit: float) -> Row:
    row = run(path, "nsplan", limit)
    if not row["success"]:
        return row
    sign = -1 if row.get("maximised") else 1
    best = min(values, key=lambda value: sign * value)
    return {**row, "stored": best, "gain": sign * (best - row["cost"])}


def report(part: str, rows: list[Row]) -> str:
    splits = grouped(rows, "split")
    if part == "values":
        lines = [[*key, sum(row["success"] for row in group), len(group)] for key, group in splits.items()]
        return table(["tasks", "equal to VAL's", "of"], lines)
    columns = ["task", "split", "cost", "stored", "seconds"]
    each = table(columns, [[row.get(column, "") for column in columns] for row in rows])
    header = ["tasks", "solved", "as good as the best stored", "better", "of", "longest s"]
    return f"{each}\n\n{table(header, [[*key, *_figures(group)] for key, group in splits.items()])}"


def _figures(rows: list[Row]) -> list[object]:
    gains = [row["gain"] for row in rows if row["success"]]
    as_good, better = (sum(gain > least for gain in gains) for least in (-_TOLERANCE, _TOLERANCE))
    return [len(gains), as_good, better, len(rows), max(row.get("seconds", 0) for row in rows)]
