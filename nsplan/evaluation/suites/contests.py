"""Autoscale's agile tasks and the 2026 numeric competition's, beside peers. Whole domains are held out."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.disguise import restructure
from nsplan.evaluation.suites.side_by_side import METHODS, run
from nsplan.evaluation.tables import grouped, table

PARTS = ("autoscale", "numeric", "disguised")

_SECONDS = 10
_WITH_NUMBERS = ("nsplan", "kairos")


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    root = settings.folder("contests") / ("numeric" if part == "numeric" else "autoscale")
    disguise = partial(restructure, seed=settings.seed) if part == "disguised" else None
    for number, domain in enumerate(sorted(filter(Path.is_dir, root.iterdir())), 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        if settings.split not in (None, split):
            continue
        for path in _spread(sorted(domain.glob("*/problem.pddl")), settings.episodes):
            task = f"{domain.name}/{path.parent.name}"
            for method in _WITH_NUMBERS if part == "numeric" else METHODS:
                key = {"part": part, "task": task, "method": method, "split": split}
                yield Case(key, partial(run, path, method, settings.timeout or _SECONDS, disguise))


def _spread(by_size: list[Path], count: int | None) -> list[Path]:
    """The middle task of each of `count` equal ranges."""
    if count is None or count >= len(by_size):
        return by_size
    return [by_size[int((index + 0.5) * len(by_size) / count)] for index in range(count)]


def report(part: str, rows: list[Row]) -> str:
    tasks = grouped(rows, "task")
    rows = [_compared(row, tasks[row["task"],]) for row in rows]
    everything = [{**row, "split": "all"} for row in rows]
    groups = {**grouped(rows, "domain", "method"), **grouped(rows + everything, "split", "method")}
    header = ["tasks", "method", "solved", "of", "median s", "cost over the best", "at worst"]
    tables = [table(header, [[*key, *_figures(group)] for key, group in groups.items()])]
    if missed := [row for row in rows if row["method"] == "nsplan" and row["solvers"] and not row["success"]]:
        lines = [[row["task"], row["split"], ", ".join(row["solvers"])] for row in missed]
        tables.append(table(["missed by nsplan", "split", "solved by"], lines))
    return "\n\n".join(tables)


def _compared(row: Row, rivals: list[Row]) -> Row:
    """The row with its domain, the methods that solved its task, and its cost over the best of theirs."""
    solved = [rival for rival in rivals if rival["success"]]
    ratio = max(_times_worse(row, rival) for rival in solved) if row["success"] else None
    solvers = [rival["method"] for rival in solved]
    return {**row, "domain": row["task"].split("/")[0], "solvers": solvers, "ratio": ratio}


def _times_worse(row: Row, rival: Row) -> float:
    """Where the better value is 0, or the signs differ, the gap is measured against 1."""
    gap = rival["cost"] - row["cost"] if row.get("maximised") else row["cost"] - rival["cost"]
    unit = min(abs(row["cost"]), abs(rival["cost"])) if row["cost"] * rival["cost"] > 0 else 1
    return float(1 + max(gap, 0) / unit)


def _figures(rows: list[Row]) -> list[object]:
    """The cost is a geometric mean over the tasks that the method solved."""
    if not (solved := [row for row in rows if row["success"]]):
        return [0, len(rows), "", "", ""]
    ratios, seconds = [row["ratio"] for row in solved], statistics.median(row["seconds"] for row in solved)
    return [len(solved), len(rows), seconds, statistics.geometric_mean(ratios), max(ratios)]
