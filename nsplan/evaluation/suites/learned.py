"""Domains learned from AMLGym's traces, judged by whether their plans are valid in the true domain."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from nsplan.errors import InputError
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.files import read_text
from nsplan.learning.from_traces import learn_domain
from nsplan.pddl import And, Domain, load, load_domain, parse, validate
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.solving import solve

PARTS = ("traces",)

_SECONDS = 5


def benchmarks_folder() -> Path:
    if (package := find_spec("amlgym")) is None or package.origin is None:
        raise InputError("this needs AMLGym's files: pip install --no-deps amlgym==1.0.13")
    return Path(package.origin).parent / "benchmarks"


def cases(part: str, settings: Settings) -> Iterator[Case]:
    root = benchmarks_folder()
    for number, folder in enumerate(sorted((root / "trajectories/learning").iterdir()), 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        if settings.split not in (None, split):
            continue
        truth = root / "domains" / f"{folder.name}.pddl"
        learn = cache(partial(_learn, truth, sorted(folder.iterdir())))
        for path in sorted((root / "problems/solving" / folder.name).glob("*.pddl"))[: settings.episodes]:
            key = {"part": part, "task": f"{folder.name}/{path.stem}", "split": split, "method": "safe"}
            yield Case(key, partial(_outcome, learn, truth, path))


def _learn(truth: Path, traces: list[Path]) -> tuple[Domain, Row]:
    domain = load_domain(truth)
    empty = {name: replace(action, precondition=And(), effects=()) for name, action in domain.actions.items()}
    signature, times = replace(domain, actions=FrozenDict(empty)), {}
    for name, given in (("tenfold_seconds", traces * 10), ("learning_seconds", traces)):
        start = time.process_time()
        learned = learn_domain(signature, given).domain
        times[name] = time.process_time() - start
    return learned, times


def _outcome(learn: Callable[[], tuple[Domain, Row]], truth: Path, path: Path) -> Row:
    domain, times = learn()
    result = solve(parse(str(domain), read_text(path)), timeout=_SECONDS)
    is_valid = result.solved and bool(validate(load(truth, path), str(result.plan)))
    outcome = "false plan" if result.solved and not is_valid else str(result.status)
    return {"success": is_valid, "outcome": outcome, **times}


def report(part: str, rows: list[Row]) -> str:
    lines = [
        [
            *key,
            share(group),
            sum(row.get("outcome") == "false plan" for row in group),
            *(
                f"{max(row.get(name, 0) for row in group):.2f}"
                for name in ("learning_seconds", "tenfold_seconds")
            ),
        ]
        for key, group in grouped(rows, "split").items()
    ]
    return table(
        ["split", "solved", "false plans", "slowest learning, CPU s", "at ten times the traces"], lines
    )
