"""The 2023 competition's learning track, and tasks that are hard to ground, beside two peers."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.disguise import disguise
from nsplan.evaluation.suites.side_by_side import IMPROVING, METHODS, run
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text

PARTS = ("learning", "learning-renamed", "hard-to-ground")

_SECONDS = 30
_HELD_OUT_NUMBERS = ("09", "18", "27")
_RENAMED = "medium-09"


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    for task, problem, is_held_out, reference in list(_tasks(part, settings))[: settings.episodes]:
        split = "held-out" if is_held_out else "development"
        renamed = partial(disguise, seed=settings.seed) if part == "learning-renamed" else None
        methods = (*METHODS, IMPROVING) if "/easy-" in task else METHODS
        for method in methods if settings.split in (None, split) else ():
            key = {"part": part, "task": task, "method": method, "split": split, "reference": reference}
            yield Case(key, partial(run, problem, method, settings.timeout or _SECONDS, renamed))


def _tasks(part: str, settings: Settings) -> Iterator[tuple[str, Path, bool, float | None]]:
    """Each task's name, file, whether it is held out, and the reference cost."""
    if part == "hard-to-ground":
        for number, path in enumerate(sorted(settings.folder(part).glob("*/problem.pddl")), 1):
            yield path.parent.name, path, number % HELD_OUT_EVERY == 0, None
        return
    root = settings.folder("learning")
    references = json.loads(read_text(root / "reference-costs.json"))
    # By number first, so that a run that is cut short has met every domain and level.
    for path in sorted(root.glob("*/*-[0-9][0-9].pddl"), key=lambda path: (path.stem[-2:], path.as_posix())):
        if part == "learning" or path.stem == _RENAMED:
            task = f"{path.parent.name}/{path.stem}"
            yield task, path, path.stem.endswith(_HELD_OUT_NUMBERS), references.get(f"{task}.pddl")


def report(part: str, rows: list[Row]) -> str:
    rows = [{**row, "domain": row["task"].split("/")[0]} for row in rows]
    groups = {**grouped(rows, "domain", "method"), **grouped(rows, "split", "method")}
    lines = [[*key, *_figures(group)] for key, group in groups.items()]
    return table(["tasks", "method", "solved", "of", "median s", "cost over the reference"], lines)


def _figures(rows: list[Row]) -> list[object]:
    """The cost is a geometric mean, in which a plan that beats the reference counts as 1."""
    solved = [row for row in rows if row["success"]]
    ratios = [max(1, row["cost"] / row["reference"]) for row in solved if row["reference"]]
    seconds = statistics.median(row["seconds"] for row in solved) if solved else ""
    return [len(solved), len(rows), seconds, statistics.geometric_mean(ratios) if ratios else ""]
