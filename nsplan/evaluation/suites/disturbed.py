"""Episodes with constraints and numbers, in which steps slip, a battery drains fast, and doors close."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from random import Random

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, table
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.execution.running import execute
from nsplan.pddl import Problem, Step, parse
from nsplan.solving import solve

_EPISODES = 200
_ROOMS = 7
_RESERVE = 10
_DOMAIN = """(define (domain rounds) (:types room)
  (:predicates (at ?r - room) (door ?a ?b - room) (shut ?r - room) (charger ?r - room) (checked ?r - room))
  (:functions (battery))
  (:action go :parameters (?a ?b - room)
    :precondition (and (at ?a) (door ?a ?b) (not (shut ?b)) (>= (battery) 10))
    :effect (and (not (at ?a)) (at ?b) (decrease (battery) 10)))
  (:action check :parameters (?r - room) :precondition (at ?r) :effect (checked ?r))
  (:action charge :parameters (?r - room) :precondition (and (at ?r) (charger ?r))
    :effect (assign (battery) 100)))"""


class _Floor:
    """Keeps the true state by hand and judges the rules itself, without nsplan's simulator or monitor."""

    def __init__(self, seed: int) -> None:
        self.random = random = Random(seed)
        self.rooms = [f"room{number}" for number in range(_ROOMS)]
        self.here, self.forbidden, self.first, self.second, self.third, *spare = random.sample(
            self.rooms, _ROOMS
        )
        ring = [*self.rooms, self.rooms[0]]
        doors = [*pairwise(ring), *(tuple(random.sample(self.rooms, 2)) for _ in range(3))]
        self.doors = sorted({door for a, b in doors for door in ((a, b), (b, a))})
        self.chargers, self.spare = random.sample([r for r in self.rooms if r != self.forbidden], 2), spare
        self.battery, self.drain = float(random.randint(50, 70)), random.uniform(1, 1.8)
        self.checked: list[str] = []
        self.shut: list[str] = []
        self.broken: set[str] = set()

    def problem(self) -> Problem:
        fixed = [
            *(f"(door {a} {b})" for a, b in self.doors),
            *(f"(charger {room})" for room in self.chargers),
        ]
        return parse(
            _DOMAIN,
            f"""(define (problem round) (:domain rounds) (:objects {" ".join(self.rooms)} - room)
            (:init {" ".join([*fixed, *self._facts()])})
            (:goal (and (checked {self.second}) (checked {self.third})))
            (:constraints (and (always (not (at {self.forbidden}))) (always (>= (battery) {_RESERVE}))
              (sometime-before (checked {self.second}) (checked {self.first})))))""",
        )

    def observe(self) -> Observation:
        return Observation(self._facts(), sensed=["at", "checked", "shut"])

    def _facts(self) -> list[str]:
        facts = [*(f"(checked {room})" for room in self.checked), *(f"(shut {room})" for room in self.shut)]
        return [f"(at {self.here})", f"(= (battery) {self.battery:.3f})", *facts]

    def step(self, step: Step) -> Outcome:
        if step.args[0] != self.here or step.args[-1] in self.shut or self.random.random() < 0.15:
            return Outcome(False)
        if step.name == "go":
            self.here, self.battery = step.args[1], self.battery - 10 * self.drain
        elif step.name == "charge":
            self.battery = 100
        else:
            self.checked.append(self.here)
        if not self.shut and self.here != self.spare[0] and self.random.random() < 0.1:
            self.shut.append(self.spare[0])
        faults = {
            "forbidden room": self.here == self.forbidden,
            "reserve": self.battery < _RESERVE - 1e-3,
            "order": self.second in self.checked and self.first not in self.checked,
        }
        self.broken.update(name for name, is_broken in faults.items() if is_broken)
        return Outcome()

    @property
    def is_done(self) -> bool:
        return self.second in self.checked and self.third in self.checked


def cases(part: str, settings: Settings) -> Iterator[Case]:
    for index in range(settings.episodes or _EPISODES):
        for method in ("execute", "open loop"):
            key = {"part": part, "task": "rounds", "index": index, "method": method}
            yield Case(key, partial(_episode, 1000 * settings.seed + index, method))


def _episode(seed: int, method: str) -> Row:
    floor, status = _Floor(seed), "open loop"
    problem = floor.problem()
    if method == "execute":
        status = str(execute(problem, floor, plan_timeout=5).status)
    else:
        for step in solve(problem, timeout=5).plan or ():
            while step.args[-1] not in floor.shut and step.args[0] == floor.here and not floor.step(step).ok:
                pass
    return {"success": floor.is_done and not floor.broken, "status": status, "broken": sorted(floor.broken)}


def report(rows: list[Row]) -> str:
    lines = [
        [method, status, len(group), sum(r["success"] for r in group), sum(bool(r["broken"]) for r in group)]
        for (method, status), group in grouped(rows, "method", "status").items()
    ]
    return table(
        ["method", "status", "episodes", "goal reached within the rules", "a rule was broken"], lines
    )
