"""The everyday tasks that have a constraint, each given to every kind of planner."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, table
from nsplan.models import Scripted
from nsplan.pddl import Problem, load, validate
from nsplan.planners import MCTS, Decompose, FastDownward, Planner, Search
from nsplan.planners.combining.default import default_planner
from nsplan.solving import solve

_SECONDS = 30
_ROUNDS = 3


def _misled_mcts(problem: Problem) -> Planner:
    """Its only sample is a plan that ignores the constraints. This measures the search, and no model."""
    careless = str(solve(replace(problem, constraints=()), Search()).plan)
    return MCTS(Scripted([careless] * _ROUNDS), samples=1, rounds=_ROUNDS)


_PLANNERS: dict[str, Callable[[Problem], Planner]] = {
    "default": lambda _: default_planner(),
    "search": lambda _: Search(),
    "fast-downward": lambda _: FastDownward(),
    "decompose": lambda _: Decompose(fallback=False),
    "mcts, scripted": _misled_mcts,
}


def cases(part: str, settings: Settings) -> Iterator[Case]:
    paths = sorted(settings.folder("everyday").glob("*/c[0-9]*.pddl"))
    for number, path in enumerate(paths[: settings.episodes], 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        if settings.split in (None, split):
            for method in _PLANNERS:
                key = {
                    "part": part,
                    "task": f"{path.parent.name}/{path.stem}",
                    "method": method,
                    "split": split,
                }
                yield Case(key, partial(_solve, path, method, settings.timeout or _SECONDS))


def _solve(path: Path, method: str, limit: float) -> Row:
    problem = load(path.with_name("domain.pddl"), path)
    result = solve(problem, _PLANNERS[method](problem), timeout=limit)
    if result.plan is None:
        return {"success": False, "status": str(result.status)}
    return {"success": validate(problem, result.plan).valid, "steps": len(result.plan)}


def report(rows: list[Row]) -> str:
    lines = [
        [*key, sum(row["success"] for row in group), len(group)]
        for key, group in grouped(rows, "method", "split").items()
    ]
    return table(["planner", "split", "solved within the constraints", "of"], lines)
