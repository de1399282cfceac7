"""A warehouse with its task, and the PDDL problem that says the same."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from nsplan.domains import DomainFolder, open_domain
from nsplan.errors import InputError
from nsplan.pddl import And, Atom, Problem
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names

NO_DOCK = "no-dock"
RULES = {
    "in-turn": "Each robot finishes before the next one starts.",
    "overlap": "The work on the different boxes overlaps in time.",
    "picks-first": "No delivery is made until each shelf pick is done.",
    "named-agents": "Each step names its agent.",
}


class Route(NamedTuple):
    """The slots that a box is in, from start to goal; with one, it stays there.

    With one robot, the box is that robot's alone. With two, the first hands it over at a shared slot.
    """

    slots: tuple[str, ...]
    robots: tuple[str, ...] = ()


@cache
def folder() -> DomainFolder:
    return open_domain("warehouse")


@dataclass(frozen=True)
class Warehouse:
    """`reach` maps each slot to its dock. `first` is the robot that takes the first step."""

    robots: tuple[str, ...]
    reach: Mapping[str, str]
    routes: Mapping[str, Route]
    docks: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    first: str | None = None

    def __post_init__(self) -> None:
        routes = {box: Route(*map(tuple, route)) for box, route in self.routes.items()}
        docks = tuple(self.docks or dict.fromkeys(self.reach.values()))
        vars(self).update(reach=FrozenDict(self.reach), routes=FrozenDict(routes), docks=docks)
        vars(self).update({name: tuple(getattr(self, name)) for name in ("robots", "shared", "rules")})
        if faults := list(self._faults()):
            raise InputError("\n".join(faults[:20]))

    @cached_property
    def problem(self) -> Problem:
        """The task, with the routes' slots and robots and the order of the robots."""
        facts = [Atom("shared", (slot,)) for slot in self.shared]
        facts += [Atom("leads", (self.first,))] if self.first else []
        facts += [Atom("follows", (later, robot)) for robot, later in pairwise(self.turns)]
        for box, (_, robots) in self.routes.items():
            facts += (
                [Atom("fetches", (robots[0], box)), Atom("delivers", (robots[-1], box))] if robots else []
            )
        passes = [
            Atom("passed", (box, slot)) for box, route in self.routes.items() for slot in route.slots[1:-1]
        ]
        return self._problem(facts, passes)

    @cached_property
    def bare_problem(self) -> Problem:
        """Only what is physically possible, and where the boxes must end."""
        return self._problem([], [])

    @property
    def turns(self) -> list[str]:
        """The order in which the robots work, if they take turns."""
        return sorted(self.robots, key=lambda robot: robot != self.first) if "in-turn" in self.rules else []

    def _problem(self, facts: list[Atom], goals: list[Atom]) -> Problem:
        kinds = {"dock": [NO_DOCK, *self.docks], "robot": self.robots, "box": self.routes, "slot": self.reach}
        starts = {route.slots[0]: box for box, route in self.routes.items()}
        init = [*facts, *(Atom("reach", pair) for pair in self.reach.items())]
        init += [Atom("in", (starts[s], s)) if s in starts else Atom("free", (s,)) for s in self.reach]
        init += [atom for r in self.robots for atom in (Atom("at", (r, NO_DOCK)), Atom("hand-empty", (r,)))]
        goal = And((*goals, *(Atom("in", (box, route.slots[-1])) for box, route in self.routes.items())))
        objects = {name: kind for kind, names in kinds.items() for name in names}
        return Problem("warehouse", folder().domain, objects, frozenset(init), goal)

    def _faults(self) -> Iterable[str]:
        names = [*self.robots, *self.docks, *self.reach, *self.routes]
        for name in (
            name for name in names if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}(?<!\.)", str(name), re.A)
        ):
            yield f"{str(name)[:100]!r} is not a name: use letters, digits, '-', '_' and inner dots"
        for name, count in Counter(str(name).lower() for name in (*names, NO_DOCK)).items():
            yield from [f"the name '{name}' is used twice, letter case aside"] * (count > 1)
        yield from ["there must be at least one robot and one box"] * (not self.robots or not self.routes)
        routes = self.routes.values()
        yield from _unknown("dock", self.reach.values(), self.docks)
        yield from _unknown("slot", [*self.shared, *(s for route in routes for s in route.slots)], self.reach)
        used = [*(robot for route in routes for robot in route.robots), *filter(None, [self.first])]
        yield from _unknown("robot", used, self.robots)
        yield from _unknown("rule", self.rules, RULES)
        for box, (slots, robots) in self.routes.items():
            if not slots or len(robots) > 2:
                yield f"the route of {box} needs at least one slot, and has at most two robots"
            elif len(set(robots)) == 2 and set(self.shared).isdisjoint(slots[1:-1]):
                yield f"the route of {box} has two robots, but no shared slot at which to hand it over"
        for end, verb in ((0, "start"), (-1, "end")):
            for slot, count in Counter(route.slots[end] for route in routes if route.slots).items():
                yield from [f"{count} boxes {verb} in {slot}, which holds one"] * (count > 1)


def _unknown(kind: str, used: Iterable[str], known: Iterable[str]) -> list[str]:
    names, exact = Names(kind, map(str, known)), set(known)
    return [names.unknown(str(name)) for name in dict.fromkeys(used) if name not in exact]
