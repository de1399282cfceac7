"""Zero-shot plans, scored by VirtualHome's executor and against people's programs."""

from __future__ import annotations

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.models import Model, resolve
from nsplan.worlds.household import Line, VirtualHome, from_english, read_script, to_english
from nsplan.worlds.household.executor import package_folder
from nsplan.zero_shot import ZeroShotPlan, zero_shot_plan
from nsplan.zero_shot.lists import Demonstration, plain, read_actions, read_examples

PARTS = ("programs", "methods", "tuning")
PARALLEL = ("programs",)

_OTHER_EMBEDDER = "sentence-transformers/all-MiniLM-L12-v2"
_PAPER: dict[str, Any] = {"published": True}
_METHODS: dict[str, dict[str, Any]] = {
    "raw model": _PAPER | {"translate": False, "dynamic_example": False},
    "paper": _PAPER,
    "ours": {"world": True},
    "paper, no translation": _PAPER | {"translate": False},
    "paper, no dynamic example": _PAPER | {"dynamic_example": False},
    "paper, no correction": _PAPER | {"correct": False},
    "paper, MiniLM-L12": _PAPER | {"embedder": _OTHER_EMBEDDER},
    "ours, no world": {},
}
_TUNING_TASKS = 12


class _Program(NamedTuple):
    task: str
    name: str
    lines: list[Line]
    graphs: Path

    def world(self) -> VirtualHome:
        return VirtualHome(json.loads(self.graphs.read_bytes())["init_graph"])


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS[:2]


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part == "programs":
        for programs in programs_by_task().values():
            for program in programs[: settings.episodes]:
                key = {"part": part, "task": program.task, "method": "human", "program": program.name}
                yield Case(key, partial(_run_human, program))
        return
    model, folder = resolve(settings.model), settings.folder("virtualhome")
    if part == "tuning":
        others = sorted({d.task for d in lists(folder)[1]} - programs_by_task().keys())
        for threshold, beta in ((t, b) for b in (0.3, 0.1) for t in (0.6, 0.7, 0.8)):
            for task in Random(settings.seed).sample(others, settings.episodes or _TUNING_TASKS):
                key = {"part": part, "task": task, "method": f"threshold {threshold}, beta {beta}"}
                options = _PAPER | {"threshold": threshold, "beta": beta, "seed": settings.seed}
                yield Case(key | {"model": model.name}, partial(_run_unscened, model, folder, task, options))
        return
    for method, options in _METHODS.items():
        for task, programs in programs_by_task().items():
            for program in [p for p in programs if p.name in _goals()[task]][: settings.episodes or 1]:
                key = {
                    "part": part,
                    "task": task,
                    "method": method,
                    "scene": program.name,
                    "model": model.name,
                }
                yield Case(
                    key, partial(_run_method, model, folder, program, options | {"seed": settings.seed})
                )


@cache
def programs_by_task() -> dict[str, list[_Program]]:
    found = defaultdict(list)
    for file in sorted(package_folder().glob("dataset/*/executable_programs/*/*/*.txt")):
        text = file.read_text("utf-8")
        task = text.splitlines()[0].strip()
        graphs = Path(str(file).replace("executable_programs", "init_and_final_graphs")).with_suffix(".json")
        found[task].append(_Program(task, file.stem.removeprefix("file"), read_script(text), graphs))
    return dict(sorted(found.items()))


@cache
def _goals() -> dict[str, dict[str, Any]]:
    file = package_folder() / "resources" / "task_state_LTL_formula_accurate.json"
    return dict(json.loads(file.read_bytes())["scene_1"])


@cache
def lists(folder: Path) -> tuple[list[str], list[Demonstration]]:
    return read_actions(folder / "available_actions.json"), read_examples(folder / "available_examples.json")


def _run_human(program: _Program) -> Row:
    return {"success": program.world().can_run(program.lines)}


def _plan(model: Model, folder: Path, task: str, options: Mapping[str, Any]) -> ZeroShotPlan:
    actions, demonstrations = lists(folder)
    others = [
        "\n".join([f"Task: {name}", *steps]) for name, steps in demonstrations if plain(name) != plain(task)
    ]
    return zero_shot_plan(task, actions, others, model=model, **{"completion": True, **options})


def _run_unscened(model: Model, folder: Path, task: str, options: Mapping[str, Any]) -> Row:
    steps = _plan(model, folder, task, options).steps
    references = [d.steps for d in lists(folder)[1] if d.task == task]
    return {"success": bool(steps), "lcs": best_lcs(steps, references), "steps": len(steps)}


def run_elsewhere(folder: Path, task: str, options: Mapping[str, Any], model: Model) -> Row:
    """A task that has no scene of its own, as a chat, in the scene of the first task that has one."""
    program = next(iter(programs_by_task().values()))[0]
    options = {
        **options,
        "world": options.get("world") and program.world(),
        "completion": False,
        "samples": 3,
    }
    steps = _plan(model, folder, task, options).steps
    references = [d.steps for d in lists(folder)[1] if d.task == task]
    is_executable = bool(steps) and program.world().can_run(steps)
    return {"success": is_executable, "lcs": best_lcs(steps, references), "steps": len(steps)}


def _run_method(model: Model, folder: Path, program: _Program, options: Mapping[str, Any]) -> Row:
    plan = _plan(model, folder, program.task, {**options, "world": options.get("world") and program.world()})
    world, seconds = program.world(), {event.stage: event.seconds for event in plan.events}
    is_executable = (
        bool(plan.steps) and world.can_run(plan.steps) and all(world.step(s).ok for s in plan.steps)
    )
    goal = _goals()[program.task][program.name]["vh_goal"]
    references = [list(map(to_english, other.lines)) for other in programs_by_task()[program.task]]
    return {
        "success": is_executable,
        "lcs": best_lcs(plan.steps, references),
        "steps": len(plan.steps),
        "goal": is_executable and _is_reached(goal, world, plan.steps),
        "matching_share": seconds["match"] / max(seconds.get("plan", 0), 1e-9),
        "plan": plan.steps,
    }


def _is_reached(goal: Mapping[str, Any], world: VirtualHome, steps: Sequence[str]) -> bool:
    """The data set's own goal: states and relations at the end, and actions on the way, in order."""
    taken = iter([from_english(step).action for step in steps])
    if not all(any(action in wanted.split("|") for action in taken) for wanted in goal["actions"]):
        return False
    for graph in world.graphs():
        states = {node["id"]: node["states"] for node in graph["nodes"]}
        if all(g["state"] in states[g["id"]] if "state" in g else g in graph["edges"] for g in goal["goal"]):
            return True
    return False


def best_lcs(steps: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The longest common subsequence over the longer plan's length, for the best reference."""
    best = 0.0
    for reference in references:
        lengths, theirs = [0] * (len(reference) + 1), list(map(plain, reference))
        for step in map(plain, steps):
            above = lengths[:]
            for n, other in enumerate(theirs):
                lengths[n + 1] = above[n] + 1 if step == other else max(above[n + 1], lengths[n])
        best = max(best, lengths[-1] / max(len(steps), len(reference), 1))
    return best


def report(part: str, rows: list[Row]) -> str:
    if part == "programs":
        return f"People's programs that run: {share(rows)}."

    def mean(group: list[Row], field: str) -> float:
        return statistics.fmean(row.get(field, 0) for row in group)

    groups = grouped(rows, "method").items()
    if part == "tuning":
        return table(
            ["setting", "LCS", "steps"],
            [[m, f"{mean(g, 'lcs'):.3f}", mean(g, "steps")] for (m,), g in groups],
        )
    return table(
        ["method", "executable", "LCS", "steps", "goal reached", "time spent matching"],
        [
            [
                m,
                share(g),
                mean(g, "lcs"),
                mean(g, "steps"),
                share(g, "goal"),
                f"{mean(g, 'matching_share'):.1%}",
            ]
            for (m,), g in groups
        ],
    )
