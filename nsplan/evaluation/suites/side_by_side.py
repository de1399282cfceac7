"""Runs nsplan or one of its peers on a task as a whole process, and validates the plan."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from nsplan.errors import InfrastructureError
from nsplan.evaluation.store import Row
from nsplan.files import read_text
from nsplan.pddl import Problem, parse, validate
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.programs.kairos.program import find_program

METHODS = ("nsplan", "lama-first", "kairos")
IMPROVING = "improve=10"

_MEMORY_MB = 4096


def run(
    path: Path, method: str, limit: float, disguise: Callable[[Problem], tuple[str, str]] | None = None
) -> Row:
    """The problem at `path` has its domain beside it. The row's cost is the value of the metric."""
    domain, problem = read_text(path.with_name("domain.pddl")), read_text(path)
    if disguise:
        domain, problem = disguise(parse(domain, problem))
    measure = [sys.executable, "-I", str(Path(__file__).with_name("measure.py")), str(limit), "output"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "domain.pddl").write_text(domain, "utf-8")
        (folder / "problem.pddl").write_text(problem, "utf-8")
        done = subprocess.run(
            [*measure, *_command(method, limit)], cwd=folder, capture_output=True, check=True
        )
        row: Row = json.loads(done.stdout)
        if row["exit"]:
            return {"success": False, **row}
        lines = read_text(folder / ("sas_plan" if method == "lama-first" else "output")).splitlines()
    task = parse(domain, problem)
    verdict = validate(task, "\n".join(line for line in lines if not line.startswith(";")))
    maximised = {"maximised": True} if task.metric and task.metric.direction == "maximize" else {}
    return {"success": verdict.valid, "cost": verdict.cost, **maximised, **row}


def _command(method: str, limit: float) -> list[str]:
    files = ["domain.pddl", "problem.pddl"]
    if method == "kairos":
        limits = ["--timeout", str(limit), "--memory", str(_MEMORY_MB)]
        return [str(find_program(None)), *files, "--no-anytime", "--threads", "2", *limits]
    if method == "lama-first":
        if (driver := packaged_driver()) is None:
            raise InfrastructureError("this suite needs Fast Downward: pip install up-fast-downward")
        options = ["--overall-memory-limit", f"{_MEMORY_MB}M", "--alias", method]
        return [sys.executable, str(driver), *options, *files]
    improve = ["--improve", "10"] if method == IMPROVING else []
    return [sys.executable, "-m", "nsplan", "solve", *files, "--timeout", str(limit), *improve]
