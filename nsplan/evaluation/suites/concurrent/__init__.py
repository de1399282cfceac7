"""Steps that overlap and orders that come in mid-run, in worlds that judge for themselves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.concurrent.places import PLACES
from nsplan.evaluation.suites.concurrent.shift import Shift, goal_of, problem_of
from nsplan.evaluation.tables import grouped, table
from nsplan.execution.running import execute
from nsplan.pddl import TimedPlan
from nsplan.solving import constrained, solve

PARTS = ("disturbed", "undisturbed")

_EPISODES = {"disturbed": 1000, "undisturbed": 90}
_FAULTS = ("broken", "lost", "false_successes", "log_faults")
_EVENTS = ("overrun", "cancel", "replan", "defer")
_POSSIBLE = ("first", "plain", "urgent")
_SLACK = 1.05
# Seeds are held out in blocks of this many.
_BLOCK = 3
# The lab comes up most, as its plans are the quickest to find.
_ROTA = ("lab", "corridors", "lab", "shop", "lab")


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    for index in range(settings.episodes or _EPISODES[part]):
        split = "held-out" if index // _BLOCK % HELD_OUT_EVERY == HELD_OUT_EVERY - 1 else "development"
        if settings.split in (None, split):
            task, run = _ROTA[index % len(_ROTA)], disturbed if part == "disturbed" else undisturbed
            key = {"part": part, "task": task, "index": index, "method": "concurrent", "split": split}
            yield Case(key, partial(run, task, 10_000 * settings.seed + index))


def disturbed(task: str, seed: int) -> Row:
    _load_planners(task)
    place = PLACES[task](seed, True)
    with TemporaryDirectory() as folder:
        shift = Shift(place, seed, Path(folder) / "log.jsonl")
        episode = shift.work()
    found = dict(
        zip(_FAULTS, (place.faults, shift.lost, shift.false_successes, shift.log_faults), strict=True)
    )
    seen = shift.seen + Counter(event.stage for event in episode.events if event.stage in _EVENTS)
    seen.update(steps=len(episode.steps), failed=sum(not outcome.ok for outcome in episode.outcomes))
    orders = [[ticket.kind, str(ticket.status)] for ticket in shift.tickets]
    return {"success": not any(found.values()), **found, "orders": orders, "seen": dict(seen)}


@cache
def _load_planners(task: str) -> None:
    """Their loading would use up the short time that a shift gives to a plan."""
    undisturbed(task, 0)


def undisturbed(task: str, seed: int) -> Row:
    """The time that passes is read from the world's clock."""
    place = PLACES[task](seed, False)
    items = place.items[: Random(seed).randint(2, len(place.items))]
    problem = constrained(problem_of(place, goal_of(place, items)), place.rules)
    plan = solve(problem, timeout=10, race=False).plan
    if not isinstance(plan, TimedPlan):
        return {"success": False, "ratio": None}
    episode = execute(problem, place, plan, concurrent=True)
    is_done = episode.success and place.has(*(f"{place.finished} {item}" for item in items))
    ratio = place.clock.now / plan.makespan
    return {"success": is_done and not place.faults and ratio <= _SLACK, "ratio": round(ratio, 4)}


def report(part: str, rows: list[Row]) -> str:
    groups = sorted(grouped(rows, "split", "task").items())
    if part == "undisturbed":
        lines = [
            [
                *key,
                len(group),
                sum(r["success"] for r in group),
                f"{max(r.get('ratio') or 0 for r in group):.3f}",
            ]
            for key, group in groups
        ]
        return table(["split", "place", "episodes", f"done within {_SLACK}x", "worst ratio"], lines)
    header = [
        "split",
        "place",
        "episodes",
        "crashed",
        "rule broken",
        "order lost",
        "false success",
        "bad log",
    ]
    lines = [
        [
            *key,
            len(group),
            *(sum(bool(row.get(fault)) for row in group) for fault in ("crash", *_FAULTS)),
            _met(group, *_POSSIBLE),
            _met(group, "deadline"),
        ]
        for key, group in groups
    ]
    seen = sum((Counter(row.get("seen", {})) for row in rows), Counter[str]())
    seen.update(f"{kind} orders" for row in rows for kind, _ in row.get("orders", ()))
    faults = table([*header, "possible orders met", "deadlines met"], lines)
    return f"{faults}\n\n{table(['what happened', 'times'], sorted(seen.items()))}"


def _met(rows: list[Row], *kinds: str) -> str:
    statuses = [status for row in rows for kind, status in row.get("orders", ()) if kind in kinds]
    return f"{statuses.count('success')}/{len(statuses)}"
