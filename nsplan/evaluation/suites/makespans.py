"""Timed tasks: nsplan's makespan against that of Kairos's anytime search, given as long as nsplan took."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from nsplan.budget import Budget
from nsplan.evaluation.runner import Case
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, table
from nsplan.pddl import Problem, TimedPlan, load, validate
from nsplan.pddl.state.durations import SEPARATION
from nsplan.planners.improve.programs import kairos_plans
from nsplan.planners.programs.kairos.program import find_program
from nsplan.solving import solve

# Each method's seconds of improvement.
_METHODS = {"default": 0, "improve=3": 3}
_DECIMALS = 4


def cases(part: str, root: Path, splits: Mapping[str, str], limit: float) -> Iterator[Case]:
    for task, split in splits.items():
        if _load(root / task).domain.durative_actions:
            for method, improve in _METHODS.items():
                key = {"part": part, "task": task, "method": method, "split": split}
                yield Case(key, partial(_measure, root / task, improve, limit))


def _load(folder: Path) -> Problem:
    return load(folder / "domain.pddl", folder / "problem.pddl")


def _measure(folder: Path, improve: float, limit: float) -> Row:
    """In a new process, so that the time that nsplan takes to load its planners goes to Kairos too."""
    command = [sys.executable, "-m", __name__, json.dumps([str(folder), improve, limit])]
    row: Row = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return row


def _compare(folder: str, improve: float, limit: float) -> Row:
    problem, started = _load(Path(folder)), time.monotonic()
    plan = solve(problem, timeout=limit, improve=improve).plan
    seconds = time.monotonic() - started
    found = kairos_plans(find_program(None), problem, Budget(seconds))
    rival = min(
        (p.makespan for p in found if isinstance(p, TimedPlan) and validate(problem, p)), default=None
    )
    row: Row = {"solve_seconds": round(seconds, 3), "kairos": rival and round(rival, _DECIMALS)}
    if not isinstance(plan, TimedPlan):
        return {"success": False, "makespan": None, **row}
    # The gaps between steps are a convention, and the two planners need not leave the same ones.
    is_no_longer = rival is None or plan.makespan <= rival + SEPARATION * len(plan)
    return {"success": is_no_longer, "makespan": round(plan.makespan, _DECIMALS), **row}


def report(rows: list[Row]) -> str:
    totals = []
    for (split, method), group in grouped(rows, "split", "method").items():
        ratios = [row["makespan"] / row["kairos"] for row in group if row["makespan"] and row["kairos"]]
        counts = [sum(row["success"] for row in group), len(group), len(ratios)]
        seconds = median(row["solve_seconds"] for row in group)
        totals.append([split, method, *counts, round(geometric_mean(ratios or [1]), 3), round(seconds, 2)])
    summary = table(["split", "method", "no longer", "of", "both solve", "ratio", "median seconds"], totals)
    columns = ["task", "split", "method", "makespan", "kairos", "solve_seconds"]
    longer = [["" if row[key] is None else row[key] for key in columns] for row in rows if not row["success"]]
    return f"{table(columns, longer)}\n\n{summary}" if longer else summary


if __name__ == "__main__":
    print(json.dumps(_compare(*json.loads(sys.argv[1]))))
