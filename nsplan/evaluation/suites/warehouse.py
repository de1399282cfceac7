"""A model that writes the plan against nsplan, on the warehouse's stages; and a large warehouse."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from nsplan.evaluation.report import Report
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.files import read_text
from nsplan.language.asking import dialogue, prompt
from nsplan.models import Model, Request, resolve
from nsplan.models.protocol import complete_all
from nsplan.planners import FastDownward
from nsplan.solving import solve
from nsplan.worlds import warehouse
from nsplan.worlds.warehouse import STAGES, Task, describe, generate, read_task, score, write_plan

PARTS = ("structured", "english", "large", "recorded")
PARALLEL = ("structured",)

_ORIGINAL_MODELS = ("ollama:llama3.2:1b", "ollama:gemma3:4b", "ollama:qwen3:8b")
_REPLY_TOKENS = 900
_BATCH = 10
_METRICS = {"TSR": "goal_ok", "LVR": "logic_ok", "PS, published": "ps_published", "PS, cosine": "ps_cosine"}


def default_parts(settings: Settings) -> tuple[str, ...]:
    """The model's part takes minutes, so it runs only when a model or the part is named."""
    return "structured", *["english"] * bool(settings.model), "large", *["recorded"] * bool(settings.data)


def cases(part: str, settings: Settings) -> Iterator[Case]:
    def case(task: str, method: str, run: Callable[[], Row], **more: object) -> Case:
        return Case({"part": part, "task": task, "method": method, **more}, run)

    seeds = [1000 * settings.seed + n for n in range(settings.episodes or (20 if part == "english" else 100))]
    if part == "large":
        for method in ("nsplan", "lama-first"):
            yield case("20 robots, 200 boxes", method, partial(_large, method, settings))
    elif part == "recorded":
        for index, record in enumerate(records := _records(settings)):
            yield case(record["stage"], "strict=False", partial(_recorded, record, records), index=index)
    elif part == "structured":
        for stage, seed in ((stage, seed) for stage in STAGES for seed in seeds):
            yield case(stage, "nsplan", partial(_structured, stage, seed), index=seed)
    else:
        names = (settings.model or "").replace("original", ",".join(_ORIGINAL_MODELS)).split(",")
        for model in (resolve(name or None) for name in names):
            for stage, seed in ((stage, seed) for stage in STAGES for seed in seeds):
                run = partial(_from_english, model, stage, seed)
                yield case(stage, "nsplan", run, index=seed, model=model.name)
            for start, stage in (
                (start, stage) for start in range(0, len(seeds), _BATCH) for stage in STAGES
            ):
                batch = tuple(seeds[start : start + _BATCH])
                for seed in batch:
                    run = partial(_direct, model, stage, batch, seed)
                    yield case(stage, "direct", run, index=seed, model=model.name)


def _scored(task: Task, reply: object) -> Row:
    strict = score(task.warehouse, reply, strict=True, gold=task.gold)
    return {
        **asdict(score(task.warehouse, reply, strict=False, gold=task.gold)),
        "success": strict.goal_ok,
        "reason": strict.reason,
    }


def _structured(stage: str, seed: int) -> Row:
    task = generate(stage, seed)
    return _scored(task, json.dumps(write_plan(warehouse.solve(task.warehouse).plan or ())))


def _from_english(model: Model, stage: str, seed: int) -> Row:
    task = generate(stage, seed)
    site, formulation, _ = read_task(task.prompt, model=model)
    plan = site and warehouse.solve(site).plan
    asked = any(event.prompt_tokens for event in formulation.events)
    return {**_scored(task, json.dumps(write_plan(plan)) if plan else ""), "asked_the_model": asked}


def _direct(model: Any, stage: str, batch: tuple[int, ...], seed: int) -> Row:
    return _scored(generate(stage, seed), _answers(model, stage, batch)[batch.index(seed)])


@cache
def _answers(model: Any, stage: str, seeds: tuple[int, ...]) -> list[str]:
    """One batch for many tasks, as a local model is then several times as fast."""
    requests = [direct_request(stage, generate(stage, seed).prompt, _REPLY_TOKENS) for seed in seeds]
    return [reply.text for reply in complete_all(model, requests)]


def direct_request(stage: str, text: str, max_tokens: int | None = None) -> Request:
    """Asks for a whole plan in one pass. The example is the stage."""
    shot = describe(stage), json.dumps(write_plan(warehouse.solve(stage).plan or ()))
    return Request(
        dialogue(prompt("warehouse"), [shot], text), temperature=0, max_tokens=max_tokens, allow_cut_off=True
    )


def _large(method: str, settings: Settings) -> Row:
    site, started = warehouse.generate_large(seed=settings.seed), time.monotonic()
    if method != "nsplan":
        result = solve(site.problem, FastDownward(), timeout=settings.timeout or 60)
        return {"success": result.solved, "status": result.status, "steps": len(result.plan or ())}
    solution = warehouse.solve(site)
    return {
        "seconds": round(time.monotonic() - started, 3),
        "success": score(site, solution.plan, strict=True).goal_ok,
        "status": solution.result.status,
        "steps": len(solution.result.plan or ()),
        "makespan": solution.schedule and solution.schedule.makespan,
    }


def _records(settings: Settings) -> list[Row]:
    return list(map(json.loads, read_text(settings.folder("warehouse") / "verdicts.jsonl").splitlines()))


def _recorded(record: Row, records: list[Row]) -> Row:
    golds = [r for r in records if r["source"] == "gold" and r["stage"] == record["stage"]]
    gold = [r for r in golds if r["gold_case"] <= record["gold_case"]][-1]
    found, expected = (
        score(record["stage"], record["plan"], strict=False, gold=gold["plan"]),
        record["similarity"],
    )
    is_similar = expected is None or abs(found.ps_published - expected) < 1e-9
    return {
        "success": is_similar and (found.logic_ok, found.goal_ok) == (record["logic_ok"], record["goal_ok"])
    }


def report(part: str, rows: list[Row]) -> str:
    if part == "recorded":
        return f"Recorded plans whose verdicts and similarity are matched: {share(rows)}."
    if part == "large":
        fields = "method", "status", "seconds", "steps", "makespan"
        return table(fields, [[row.get(field, "") for field in fields] for row in rows])
    lines = [
        [model or "", method, stage, share(group), *(_mean(group, field) for field in _METRICS.values())]
        for (model, method, stage), group in grouped(rows, "model", "method", "task").items()
    ]
    asked = sum(row.get("asked_the_model", 0) for row in rows)
    text = table(["model", "method", "stage", "strict TSR", *_METRICS], lines)
    return text + f"\n\nTasks for which nsplan asked the model: {asked}." * (part == "english")


def plot(report: Report) -> Any:
    metrics = {"strict TSR": "success", **_METRICS}
    scored = [row for row in report.rows if "goal_ok" in row]
    return Report([row | {name: row[field] for name, field in metrics.items()} for row in scored]).plot(
        list(metrics)
    )


def _mean(rows: list[Row], field: str) -> float:
    return statistics.fmean(row.get(field, 0) for row in rows)
