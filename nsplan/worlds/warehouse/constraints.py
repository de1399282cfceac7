"""A warehouse's routes and rules as PDDL3 constraints, which any planner can keep."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise

from nsplan.atom import Atom
from nsplan.files import PathLike
from nsplan.pddl import Problem
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import And, Forall, Formula, Not, Or, Parameter
from nsplan.worlds.warehouse.loading import load
from nsplan.worlds.warehouse.site import NO_DOCK, Route, Warehouse

_ROBOT, _BOX, _DOCK = Parameter("?r", ("robot",)), Parameter("?b", ("box",)), Parameter("?d", ("dock",))


def constrained(warehouse: Warehouse | PathLike) -> Problem:
    """The task with its rules as constraints. Waits are not among them, since a wait changes no fact.

    Here `overlap` asks that two robots hold boxes at once, and only a box's first visit to a slot is ordered.
    """
    site = load(warehouse)
    rules = [rule for box, route in site.routes.items() for rule in _on_route(site, box, route)]
    rules += _in_turn(site)
    if "picks-first" in site.rules:
        rules += _picks_first(site)
    if "overlap" in site.rules:
        rules.append(_overlap(site))
    return replace(site.problem, constraints=tuple(rules))


def _atom(predicate: str, *args: str) -> Atom:
    return Atom(predicate, args)


def _always_if(condition: Formula, consequence: Formula, *variables: Parameter) -> Constraint:
    return Constraint("always", (Or((Not(condition), consequence)),), variables=variables)


def _on_route(site: Warehouse, box: str, route: Route) -> Iterator[Constraint]:
    """The box first comes to its slots in their order, and in the hands of its own robots."""
    for earlier, later in pairwise(dict.fromkeys(route.slots[1:])):
        yield _always_if(_atom("passed", box, later), _atom("passed", box, earlier))
    held, carriers = _atom("holding", "?r", box), [_atom("=", "?r", r) for r in dict.fromkeys(route.robots)]
    if len(carriers) == 1:
        yield _always_if(held, carriers[0], _ROBOT)
    elif carriers:
        handed_over = _atom("passed", box, next(slot for slot in route.slots[1:-1] if slot in site.shared))
        yield _always_if(And((held, Not(handed_over))), carriers[0], _ROBOT)
        yield _always_if(And((held, handed_over)), carriers[1], _ROBOT)


def _in_turn(site: Warehouse) -> Iterator[Constraint]:
    """Once a later robot has set out, no new fact about an earlier one may start a second stretch."""
    for robot, later in combinations(site.turns, 2):
        waits = _atom("at", later, NO_DOCK)
        yield Constraint("at-most-once", (Or((waits, _atom("at", robot, "?d"))),), variables=(_DOCK,))
        yield Constraint("at-most-once", (Or((waits, _atom("holding", robot, "?b"))),), variables=(_BOX,))
        yield Constraint("at-most-once", (Or((waits, _atom("hand-empty", robot))),))


def _picks_first(site: Warehouse) -> Iterator[Constraint]:
    staying = [_atom("=", "?b", box) for box, route in site.routes.items() if len(set(route.slots)) == 1]
    all_picked = Forall((_BOX,), Or((_atom("moved", "?b"), *staying)))
    for box, route in site.routes.items():
        yield _always_if(_atom("passed", box, route.slots[-1]), all_picked)


def _overlap(site: Warehouse) -> Constraint:
    """At some moment, two robots that are not of one relay both hold a box."""
    relays = {robot: route.robots[0] for route in site.routes.values() for robot in route.robots}
    both_busy = (
        And((Not(_atom("hand-empty", one)), Not(_atom("hand-empty", other))))
        for one, other in combinations(site.robots, 2)
        if relays.get(one, one) != relays.get(other, other)
    )
    return Constraint("sometime", (Or(tuple(both_busy)),))
