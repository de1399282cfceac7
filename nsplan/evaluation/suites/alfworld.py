"""ALFWorld on its own engine, from the games' own sentences and from those of crowd workers."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.counting import Counting
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution.record.ending import Ending
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.running import run
from nsplan.files import read_text
from nsplan.language.common_sense import common_sense
from nsplan.models import Model, Reply, Request, resolve
from nsplan.pddl import Step
from nsplan.worlds.alfworld import ALFWorld

PARTS = ("templates", "crowd")

_MAX_STEPS = 50
_OUTCOMES = ("right", "wrong", "not understood")


class _TimedModel(Counting):
    seconds = 0.0

    def complete(self, request: Request) -> Reply:
        started = time.perf_counter()
        reply = super().complete(request)
        self.seconds += time.perf_counter() - started
        return reply

    def complete_all(self, requests: Sequence[Request]) -> list[Reply]:
        return [self.complete(request) for request in requests]


class _TimedGame:
    """`planning` has the seconds that passed before each step, less those of the model."""

    def __init__(self, game: ALFWorld, model: _TimedModel) -> None:
        self.domain, self.observe, self._game, self._model = game.domain, game.observe, game, model
        self.planning: list[float] = []
        self.engine_seconds, self._since = 0.0, self._clock()

    def _clock(self) -> float:
        return time.perf_counter() - self._model.seconds

    def step(self, step: Step) -> Outcome:
        started = self._clock()
        self.planning.append(round(started - self._since, 4))
        outcome = self._game.step(step)
        self._since = self._clock()
        self.engine_seconds += self._since - started
        return outcome


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    model, folder = resolve(settings.model), settings.folder("alfworld")
    methods = {f"common_sense, {model.name}": True}
    if part == "templates":
        methods = {"no prior": False, **methods}
    for file, split in _games(folder, settings):
        task = file.parent.relative_to(folder).as_posix()
        for method, has_prior in methods.items():
            key = {"part": part, "task": task, "method": method, "split": split}
            yield Case(key, partial(_play, file, model, has_prior, part == "crowd"))


def _games(folder: Path, settings: Settings) -> list[tuple[Path, str]]:
    """`--episodes` are spread evenly, as the paths sort by kind of task."""
    files = sorted(folder.rglob("game.tw-pddl"), key=Path.as_posix)
    splits = ("development" if n % HELD_OUT_EVERY else "held-out" for n in range(1, len(files) + 1))
    games = [game for game in zip(files, splits, strict=True) if settings.split in (None, game[1])]
    count = min(settings.episodes or len(games), len(games))
    return [games[index * len(games) // count] for index in range(count)]


@lru_cache(maxsize=1)
def _loaded(file: Path) -> ALFWorld:
    return ALFWorld(file)


def _play(file: Path, model: Model, has_prior: bool, is_crowd: bool) -> Row:
    if (game := _loaded(file)).transcript:
        game.reset()
    request = read_text(file.with_name("requests.txt")).splitlines()[0] if is_crowd else game.goal
    timed = _TimedModel(model)
    likely, world = common_sense(timed) if has_prior else None, _TimedGame(game, timed)
    episode = run(request, world, model=timed, likely=likely, max_steps=_MAX_STEPS)
    is_won = game.won and len(game.transcript) <= _MAX_STEPS
    row: Row = {
        "success": is_won,
        "status": episode.status,
        "steps": len(game.transcript),
        "false_success": episode.success and not game.won,
        "planning_seconds": world.planning,
        "engine_seconds": round(world.engine_seconds, 2),
        "model_seconds": round(timed.seconds, 2),
        "model_calls": timed.calls,
    }
    if is_crowd:
        is_refused = episode.status == Ending.NOT_UNDERSTOOD
        row["outcome"] = "right" if is_won else "not understood" if is_refused else "wrong"
    return row


def report(part: str, rows: list[Row]) -> str:
    own = _OUTCOMES if part == "crowd" else ("mean steps", "median planning ms", "mean planning ms")
    lines = []
    for (split, method), group in sorted(grouped(rows, "split", "method").items()):
        figures: Sequence[object] = [None] * len(own)
        if part == "crowd":
            figures = [sum(row.get("outcome") == outcome for row in group) for outcome in _OUTCOMES]
        elif times := [1000 * seconds for row in group for seconds in row.get("planning_seconds", ())]:
            steps = statistics.fmean(row["steps"] for row in group if "steps" in row)
            figures = [steps, statistics.median(times), statistics.fmean(times)]
        false_successes = sum(row.get("false_success", 0) for row in group)
        lines.append([split, method, share(group), *figures, false_successes])
    return table(["split", "method", "won", *own, "false successes"], lines)
