"""Goals in a house that is seen a place at a time, by a detector that misses things, while things move."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from random import Random

from nsplan.domains import open_domain
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.execution.running import run
from nsplan.pddl import Step, parse_domain
from nsplan.planners.combining.default import default_planner

PARTS = ("noise", "growth")
PARALLEL = ("noise",)

_DOMAIN = """(define (domain house) (:requirements :adl) (:types place item - object mug book - item)
  (:predicates (at ?p - place) (in ?i - item ?p - place) (holding ?i - item) (hand-empty))
  (:action go :parameters (?a ?b - place) :precondition (at ?a) :effect (and (not (at ?a)) (at ?b)))
  (:action take :parameters (?i - item ?p - place) :precondition (and (at ?p) (in ?i ?p) (hand-empty))
    :effect (and (holding ?i) (not (in ?i ?p)) (not (hand-empty))))
  (:action put :parameters (?i - item ?p - place) :precondition (and (at ?p) (holding ?i))
    :effect (and (in ?i ?p) (hand-empty) (not (holding ?i)))))"""
_GOALS = {
    "any mug": "(exists (?m - mug) (in ?m place1))",
    "one by name": "(in mug1 place1)",
    "all the mugs": "(forall (?m - mug) (in ?m place1))",
    "no mug there": "(not (exists (?m - mug) (in ?m place2)))",
}
# The chance that a look misses a thing, and that a thing is moved out of sight after a step.
_TROUBLES = {"none": (0.0, 0.0), "misses": (0.2, 0.0), "misses and moves": (0.2, 0.05)}
_EPISODES = {"noise": 50, "growth": 3}
_SIZES = (10, 100)


class House:
    """The robot sees what is at its place. `places` has the true place of each item that is not held."""

    domain = open_domain(parse_domain(_DOMAIN), phrases={"in": ["?i is in ?p", "?i is on ?p"]})

    def __init__(
        self, size: int, places: dict[str, str], miss: float = 0, moves: float = 0, seed: int = 0
    ) -> None:
        self.rooms = [f"place{number}" for number in range(1, size + 1)]
        self.places, self.at, self.held = dict(places), self.rooms[0], ""
        self.step_times: list[float] = []
        self._miss, self._moves, self._random, self._visited = miss, moves, Random(seed), set[str]()

    def observe(self) -> Observation:
        self._visited.add(self.at)
        here = [item for item, place in self.places.items() if place == self.at]
        seen = [item for item in here if self._random.random() >= self._miss]
        hand = f"(holding {self.held})" if self.held else "(hand-empty)"
        return Observation(
            [f"(at {self.at})", hand, *(f"(in {item} {self.at})" for item in seen)],
            objects=dict.fromkeys(self.rooms, "place") | {item: item.rstrip("0123456789") for item in seen},
            covers=[self.at],
            unexplored=[f"(at {room})" for room in self.rooms if room not in self._visited],
        )

    def step(self, step: Step) -> Outcome:
        self.step_times.append(time.perf_counter())
        if step.name == "go":
            self.at = step.args[1]
        elif step.name == "put":
            self.places[self.held], self.held = self.at, ""
        elif self.places.get(step.args[0]) == self.at:
            self.held = step.args[0]
            del self.places[self.held]
        else:
            return Outcome(False, "it is not here")
        unwatched = [item for item, place in self.places.items() if place != self.at]
        if unwatched and self._random.random() < self._moves:
            self.places[self._random.choice(unwatched)] = self._random.choice(
                [r for r in self.rooms if r != self.at]
            )
        return Outcome()

    def meets(self, task: str) -> bool:
        mugs = [self.places.get(mug) for mug in ("mug1", "mug2")]
        return {
            "any mug": "place1" in mugs,
            "one by name": mugs[0] == "place1",
            "all the mugs": set(mugs) == {"place1"},
            "no mug there": "place2" not in mugs,
        }[task]


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    methods = {name: (8, *trouble) for name, trouble in _TROUBLES.items()}
    if part == "growth":
        methods = {f"{size} places": (size, 0, 0) for size in _SIZES}
    for index in range(settings.episodes or _EPISODES[part]):
        for task in _GOALS:
            for method, setup in methods.items():
                key = {"part": part, "task": task, "index": index, "method": method}
                yield Case(key, partial(_episode, task, *setup, 1000 * settings.seed + index))


def _episode(task: str, size: int, miss: float, moves: float, seed: int) -> Row:
    random = Random(f"{task} {seed}")
    places = {item: f"place{random.randint(2, size)}" for item in ("mug1", "mug2", "book1", "book2", "book3")}
    house = House(size, places | ({"mug1": "place2"} if task == "no mug there" else {}), miss, moves, seed)
    episode = run(_GOALS[task], house, planner=default_planner(race=False))
    gaps = [later - earlier for earlier, later in pairwise(house.step_times)]
    return {
        "success": episode.success and house.meets(task),
        "status": episode.status,
        "is_false": episode.success and not house.meets(task),
        "has_caveat": episode.reason != "the goal is observed to hold",
        "steps": len(episode.steps),
        "seconds_a_step": statistics.median(gaps) if gaps else None,
    }


def report(part: str, rows: list[Row]) -> str:
    lines = []
    for key, group in grouped(rows, *(("method",) if part == "growth" else ("method", "task"))).items():
        false = [row for row in group if row.get("is_false")]
        times = [row["seconds_a_step"] for row in group if row.get("seconds_a_step")]
        steps = statistics.mean(row.get("steps", 0) for row in group)
        silent = sum(not row["has_caveat"] for row in false)
        lines.append(
            [", ".join(key), share(group), len(false), silent, steps, 1000 * statistics.median(times or [0])]
        )
    return table(
        ["episodes", "success", "false successes", "with no caveat", "mean steps", "median ms a step"], lines
    )
