"""Execution under slips and interference, the cost of recovery, dialogues, and model-written skills."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.workcell import Workcell
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution import Ending
from nsplan.execution.inner_monologue import monologue
from nsplan.execution.robot.coded_skills import CodedSkills
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.execution.running import execute
from nsplan.generators import generate
from nsplan.models import Model, resolve
from nsplan.pddl import Problem, Step, load
from nsplan.result import Status
from nsplan.solving import solve
from nsplan.worlds import Kitchen, Sorting, SymbolicWorld
from nsplan.worlds.kitchen import TASKS

PARTS = ("recovery", "cost", "monologue", "code")
PARALLEL = ("recovery",)

_TROUBLE: dict[str, Any] = {"slip": 0.2, "interference": 0.1}
_SIZES = {"blocksworld": 8, "blocksworld-new": 6, "barman-new": 2, "gripper-new": 6}
_FEEDBACK: dict[str, Any] = {
    "none": (),
    "objects": ("objects",),
    "objects + success": ("objects", "success"),
    "objects + success + progress": ("objects", "success", "progress"),
}
_WATCHED_STEPS = 150


def default_parts(settings: Settings) -> tuple[str, ...]:
    """The model's parts take minutes, so they run only when a model or the part is named."""
    return PARTS if settings.model else PARTS[:2]


def cases(part: str, settings: Settings) -> Iterator[Case]:
    def case(task: str, index: int, method: str, run: Callable[[int], Row], **more: object) -> Case:
        key = {"part": part, "task": task, "index": index, "method": method, **more}
        return Case(key, lambda: run(1000 * settings.seed + index))

    if part == "recovery":
        for name in (*_SIZES, "sorting", "kitchen", "gripper-new, broken"):
            for index in range(settings.episodes or 200):
                for method, run in (("execute", _closed), ("open loop", _open)):
                    yield case(name, index, method, partial(run, name))
    elif part == "cost":
        for size in (100, 1000):
            for index in range(settings.episodes or 10):
                yield case(f"blocksworld-{size}", index, "execute", partial(_cost, size, settings))
    else:
        model = resolve(settings.model)
        for index in range(settings.episodes or 6):
            if part == "code":
                for repairs in (0, 4):
                    yield case(
                        "workcell",
                        index,
                        f"{repairs} repairs",
                        partial(_code, model, repairs),
                        model=model.name,
                    )
            else:
                for method in _FEEDBACK:
                    yield case("kitchen", index, method, partial(_dialogue, model, method), model=model.name)


def _world(name: str, seed: int) -> SymbolicWorld:
    if name == "kitchen":
        return Kitchen(TASKS[seed % len(TASKS)], seed, **_TROUBLE)
    if name == "sorting":
        return Sorting(seed, **_TROUBLE)
    if name in _SIZES:
        return SymbolicWorld(generate(name, _SIZES[name], seed).problem, seed, **_TROUBLE)
    # A robot is broken; in every other episode a ball is stuck too, so that the goal is out of reach.
    broken = ["robot1", "ball1"] if seed % 2 else ["robot1"]
    return SymbolicWorld(generate("gripper-new", 3, seed).problem, seed, broken=broken, **_TROUBLE)


def _closed(name: str, seed: int) -> Row:
    world = _world(name, seed)
    episode = execute(world.problem, world, timeout=60)
    is_stuck = name.endswith("broken") and seed % 2 == 1
    is_reachable = world.solved or not (
        is_stuck or solve(world.truth, timeout=20).status == Status.UNSOLVABLE
    )
    return {
        "success": world.solved and episode.success,
        "status": episode.status,
        "reachable": is_reachable,
        "false_claim": episode.success != world.solved
        or (episode.status == Ending.UNREACHABLE and is_reachable),
        "steps": len(episode.steps),
    }


def _open(name: str, seed: int) -> Row:
    """The baseline is even told what is hidden."""
    world = _world(name, seed)
    for step in solve(world.truth, race=False).plan or ():
        world.step(step)
    return {"success": world.solved}


class _Displacing(SymbolicWorld):
    """Once, with the arm empty, someone moves a block. The time that the world itself takes is left out."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed, reports="changes")
        self.gaps: list[float] = []
        self.displaced: tuple[int, Problem] | None = None
        self._due, self._observed = self._random.randrange(20, _WATCHED_STEPS - 20), 0.0

    def observe(self) -> Observation:
        seen = super().observe()
        self._observed = time.perf_counter()
        return seen

    def step(self, step: Step) -> Outcome:
        self.gaps.append(time.perf_counter() - self._observed)
        outcome = super().step(step)
        while not self.displaced and len(self.gaps) >= self._due and self._state.facts.tables["arm-empty"]:
            before = self._state.state()
            self.interfere()
            if self._state.state() != before:
                self.displaced = len(self.gaps), self.truth
        return outcome


def _cost(size: int, settings: Settings, seed: int) -> Row:
    if settings.data:
        domain = settings.folder("llm-p") / "blocksworld" / "domain.pddl"
        problem = load(domain, settings.folder("scale") / f"blocksworld-{size}.pddl")
    else:
        problem = generate("blocksworld", size, settings.seed).problem
    world = _Displacing(problem, seed)
    episode = execute(problem, world)
    assert world.displaced
    position, displaced = world.displaced
    started = time.perf_counter()
    solve(displaced)
    return {
        "success": episode.success and world.solved,
        "solve_ms": 1000 * (time.perf_counter() - started),
        "recover_ms": 1000 * world.gaps[position],
        "monitor_ms": 1000 * statistics.median(world.gaps),
        "steps": len(episode.steps),
        "by": next(e.stage for e in episode.events if e.stage in ("ignore", "skip", "repair", "replan")),
    }


def _dialogue(model: Model, method: str, seed: int) -> Row:
    world = Kitchen(TASKS[seed % len(TASKS)], seed, **_TROUBLE)
    episode = monologue(world.request, world, model=model, feedback=_FEEDBACK[method], max_steps=12)
    return {"success": world.solved, "status": episode.status, "steps": len(episode.steps)}


def _code(model: Model, repairs: int, seed: int) -> Row:
    cell = Workcell(generate("blocksworld", 3, seed).problem)
    skills = CodedSkills(cell.primitives, cell.observe, model=model, repairs=repairs)
    episode = execute(cell.problem, skills, retries=repairs, max_steps=12)
    return {"success": episode.success, "status": episode.status, "programs": len(skills.attempts)}


def report(part: str, rows: list[Row]) -> str:
    if part == "cost":
        return table(
            [
                "task",
                "solved",
                "steps",
                "ms to monitor a step",
                "ms to recover",
                "ms to solve",
                "ratio",
                "worst",
            ],
            [_cost_line(task, group) for (task,), group in grouped(rows, "task").items()],
        )
    if part != "recovery":
        return table(["method", "solved"], [[m, share(g)] for (m,), g in grouped(rows, "method").items()])
    lines = []
    for (task,), group in grouped(rows, "task").items():
        ours = [row for row in group if row["method"] == "execute"]
        stuck = [row for row in ours if not row.get("reachable", True)]
        said = sum(row["status"] in (Ending.UNREACHABLE, Ending.GAVE_UP) for row in stuck)
        lines.append(
            [
                task,
                share([row for row in ours if row not in stuck]),
                f"{said}/{len(stuck)}",
                sum(row.get("false_claim", 0) for row in ours),
                share([row for row in group if row["method"] != "execute"]),
            ]
        )
    return table(
        ["world", "execute, where reachable", "stopped where not", "false claims", "open loop"], lines
    )


def _cost_line(task: str, rows: list[Row]) -> list[object]:
    timed = [row for row in rows if "solve_ms" in row]
    ratios = [row["solve_ms"] / row["recover_ms"] for row in timed]
    medians = [
        statistics.median(row[key] for row in timed)
        for key in ("steps", "monitor_ms", "recover_ms", "solve_ms")
    ]
    return [task, share(rows), *(f"{value:.4g}" for value in medians), statistics.median(ratios), min(ratios)]
