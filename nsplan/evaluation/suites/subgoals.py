"""The subgoal paper's comparison, and MCTS on plans that hosted models wrote for PlanBench."""

from __future__ import annotations

import gzip
import json
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from nsplan.errors import ReplyCutOffError
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.generators import generate
from nsplan.models import Local, Model, Scripted, resolve
from nsplan.pddl import parse, validate
from nsplan.planners import MCTS, Decompose, Direct, FastDownward, Planner
from nsplan.result import Result, Status
from nsplan.solving import solve

PARTS = ("symbolic", "model", "planbench")

PARALLEL = ("planbench",)

_SIZES = {"blocksworld-new": range(3, 11), "barman-new": range(2, 11), "gripper-new": range(2, 11)}
_SYMBOLIC: dict[str, Planner | None] = {
    # The paper's portfolio would cut a short time cap into slices too thin to use.
    "optimal": FastDownward(optimal=True),
    "lama-first": FastDownward(),
    "nsplan": None,
}
_SAMPLE_TOKENS = 200
_RECORDED_SAMPLES = 5


def _published(model: Model, samples: int) -> MCTS:
    return MCTS(model, samples, rounds=1, bridge=False, max_tokens=_SAMPLE_TOKENS)


def _with_subgoals(model: Model, planner: Planner) -> Planner:
    return Decompose(planner, model=model, split=False, fallback=False, repairs=0)


_WITH_MODEL: dict[str, Callable[[Model], Planner]] = {
    "chain of thought": lambda model: Direct(model, max_tokens=2 * _SAMPLE_TOKENS),
    "subgoals + Fast Downward": lambda model: _with_subgoals(model, FastDownward()),
    "subgoals + MCTS 3": lambda model: _with_subgoals(model, _published(model, 3)),
    "subgoals + MCTS 4": lambda model: _with_subgoals(model, _published(model, 4)),
    "subgoals + MCTS 5": lambda model: _with_subgoals(model, _published(model, 5)),
    "MCTS 5": lambda model: _published(model, 5),
}


def default_parts(settings: Settings) -> tuple[str, ...]:
    """The model rows take minutes each, so they run only when a model or the part is named."""
    return "symbolic", *(["model"] if settings.model else []), *(["planbench"] if settings.data else [])


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part == "planbench":
        yield from _planbench_cases(settings)
    elif part == "symbolic":
        for domain, sizes in _SIZES.items():
            for size in sizes:
                for method, planner in _SYMBOLIC.items():
                    for index in range(settings.episodes or 30):
                        key = _key(part, domain, size, index, method)
                        skip = partial(_has_stopped, key) if planner else None
                        yield Case(key, partial(_solve, key, planner, settings, 10), skip)
    else:
        model = resolve(settings.model)
        # Small tasks first, so that a run which is stopped early has covered every method.
        for index in range(settings.episodes or 1):
            for step in (0, 2):
                for domain, sizes in _SIZES.items():
                    for method, build in _WITH_MODEL.items():
                        key = {**_key(part, domain, sizes[step], index, method), "model": model.name}
                        yield Case(key, partial(_run_with_model, key, build(model), model, settings))


def _key(part: str, domain: str, size: int, index: int, method: str) -> Row:
    task = f"{domain}-{size}-{index}"
    return {"part": part, "task": task, "method": method, "domain": domain, "size": size, "index": index}


def _solve(key: Row, planner: Planner | None, settings: Settings, limit: float) -> Row:
    problem = generate(key["domain"], key["size"], 1000 * settings.seed + key["index"]).problem
    started = time.monotonic()
    try:
        result = solve(problem, planner, timeout=settings.timeout or limit)
    except ReplyCutOffError:
        result = Result(Status.GAVE_UP)
    seconds = round(time.monotonic() - started, 4)
    return {
        "success": result.solved,
        "status": result.status,
        "steps": len(result.plan or ()),
        "seconds": seconds,
    }


def _has_stopped(key: Row, rows: list[Row]) -> bool:
    """Whether the baseline has failed every task of some smaller size."""
    same = [row for row in rows if row["domain"] == key["domain"] and row["method"] == key["method"]]
    by_size = grouped(same, "size")
    return any(size < key["size"] and not any(r["success"] for r in g) for (size,), g in by_size.items())


def _run_with_model(key: Row, planner: Planner, model: Model, settings: Settings) -> Row:
    if isinstance(model, Local):
        model.load()
    row = _solve(key, planner, settings, 300)
    # What nsplan would fall back on is counted apart: it is no success of the model's.
    return {**row, "fallback_solved": not row["success"] and _solve(key, None, settings, 10)["success"]}


def _planbench_cases(settings: Settings) -> Iterator[Case]:
    folder = settings.folder("planbench")
    texts = json.loads(gzip.decompress((folder / "pddl.json.gz").read_bytes()))
    plans = defaultdict(list)
    for line in gzip.decompress((folder / "plans.jsonl.gz").read_bytes()).splitlines():
        if (record := json.loads(line))["set"] == "blocksworld":
            plans[record["domain"], record["problem"]].append("\n".join(record["plan"]))
    rng = random.Random(settings.seed)
    for (domain, problem), written in sorted(plans.items())[: settings.episodes]:
        samples = rng.sample(written, min(_RECORDED_SAMPLES, len(written)))
        for method in ("best of 5", "MCTS 5", "bridged MCTS 5"):
            key = {"part": "planbench", "task": problem.rpartition("/")[2], "method": method}
            yield Case(key, partial(_run_recorded, texts[domain], texts[problem], samples, method))


def _run_recorded(domain: str, text: str, samples: list[str], method: str) -> Row:
    problem = parse(domain, text)
    if method == "best of 5":
        return {"success": any(validate(problem, sample) for sample in samples)}
    result = solve(problem, MCTS(Scripted(samples), len(samples), rounds=1, bridge="bridged" in method))
    return {
        "success": result.solved,
        "steps": len(result.origins),
        "sampled_steps": result.origins.count("mcts"),
    }


def report(part: str, rows: list[Row]) -> str:
    def seconds(group: list[Row]) -> float:
        return float(statistics.mean(row["seconds"] for row in group))

    def total(group: list[Row], field: str) -> int:
        return sum(row.get(field, 0) for row in group)

    if part == "planbench":
        return table(
            ["method", "solved", "steps", "of them sampled"],
            [
                [m, share(g), total(g, "steps"), total(g, "sampled_steps")]
                for (m,), g in grouped(rows, "method").items()
            ],
        )
    return table(
        ["domain", "n", "method", "solved", "mean s", "solved by the fallback"],
        [
            [*key, share(group), seconds(group), total(group, "fallback_solved") if part == "model" else ""]
            for key, group in grouped(rows, "domain", "size", "method").items()
        ],
    )
