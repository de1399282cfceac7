"""BabyAI's levels from the agent's own view, each within the level's limit on moves."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.execution.running import execute
from nsplan.pddl import Step
from nsplan.planners import Planner, Search
from nsplan.planners.combining.default import default_planner
from nsplan.worlds.babyai.world import BabyAI

PARTS = ("levels",)

_LEVELS = ("GoTo", "Pickup", "Open", "PutNextLocal", "BossLevel")
_EPISODES = 100
_SECONDS = 60


class _Timed(BabyAI):
    """`seconds` is the time spent in the level and its adapter."""

    seconds = 0.0

    def observe(self) -> Observation:
        with self._timing():
            return super().observe()

    def step(self, step: Step) -> Outcome:
        with self._timing():
            return super().step(step)

    @contextmanager
    def _timing(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - started


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    planners: dict[str, Planner] = {"search": Search(), "default, no race": default_planner(race=False)}
    for method, planner in planners.items():
        for level in _LEVELS:
            for index in range(settings.episodes or _EPISODES):
                split = "development" if (index + 1) % HELD_OUT_EVERY else "held-out"
                if settings.split in (None, split):
                    key = {"part": part, "task": level, "index": index, "method": method, "split": split}
                    seed = 1000 * settings.seed + index
                    yield Case(key, partial(_play, level, seed, planner, settings.timeout or _SECONDS))


def _play(level: str, seed: int, planner: Planner, timeout: float) -> Row:
    """All that `execute` does between the world's calls counts as planning."""
    world = _Timed(f"BabyAI-{level}-v0", seed)
    started = time.perf_counter()
    episode = execute(world.problem, world, planner=planner, timeout=timeout)
    planning = time.perf_counter() - started - world.seconds
    return {
        "success": world.won,
        "status": episode.status,
        "false_success": episode.success and not world.won,
        "steps": len(episode.steps),
        "moves": world.moves,
        "planning_seconds_per_step": round(planning / max(len(episode.steps), 1), 5),
        "mission": world.mission,
    }


def report(part: str, rows: list[Row]) -> str:
    lines = []
    for key, group in grouped(rows, "method", "task", "split").items():
        ended = [row for row in group if "crash" not in row]
        line = [*key, share(group), sum(row["false_success"] for row in ended)]
        means = [statistics.fmean(row[field] for row in ended) for field in ("steps", "moves") if ended]
        times = [1000 * row["planning_seconds_per_step"] for row in ended]
        lines.append([*line, *means, statistics.median(times)] if ended else [*line, None, None, None])
    header = ["planner", "level", "split", "won", "false successes", "steps", "moves", "median ms a step"]
    return table(header, lines)
