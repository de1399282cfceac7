"""Seeded tasks: variations of each stage, and large warehouses."""

from __future__ import annotations

from functools import cache
from itertools import permutations, product
from random import Random
from typing import Any, NamedTuple

from nsplan.errors import InputError
from nsplan.worlds.warehouse.english import describe
from nsplan.worlds.warehouse.loading import STAGES, load
from nsplan.worlds.warehouse.planning import solve
from nsplan.worlds.warehouse.replies import write_plan
from nsplan.worlds.warehouse.site import Route, Warehouse

_COLOURS = (
    "red",
    "blue",
    "green",
    "yellow",
    "white",
    "black",
    "orange",
    "purple",
    "grey",
    "brown",
    "pink",
    "teal",
)
_SHELVES = ("Shelf", "Rack", "Aisle", "Store")
_STOPS = ("Inspection", "Worktable", "Scanner", "Scale")
_SLOTS_PER_DOCK = 10


class Task(NamedTuple):
    """`gold` is nsplan's own plan, in the benchmark's form."""

    warehouse: Warehouse
    prompt: str
    gold: dict[str, Any]


@cache
def _variations(boxes: int) -> list[tuple[tuple[str, ...], str, str]]:
    found = list(product(permutations(_COLOURS, boxes), _SHELVES, _STOPS))
    Random(0).shuffle(found)
    return found


def generate(stage: str, seed: int = 0) -> Task:
    """The stage with other names, idle boxes and first robot. Any 192 seeds in a row give distinct tasks."""
    if str(stage).upper() not in STAGES or type(seed) is not int:
        raise InputError(f"the stages are {', '.join(STAGES)}, and a seed is a whole number")
    base, random = load(stage), Random(f"{stage.upper()} {seed}")
    variations = _variations(len(base.routes))
    colours, shelf, stop = variations[seed % len(variations)]
    owners = random.sample([route.robots for route in base.routes.values()], len(base.routes))
    via = [f"{stop}.slot"] * (len(next(iter(base.routes.values())).slots) - 2)
    reach, routes = dict.fromkeys(via, f"{stop}.dock"), {}
    for colour, robots in zip(colours, owners, strict=True):
        start, end = f"{shelf}.{colour}.slot", f"{colour.title()}Bin.slot"
        reach |= {start: f"{shelf}.front.dock", end: f"{colour.title()}Bin.dock"}
        routes[f"{colour}box"] = Route((start, *via, end), robots)
    for colour in random.sample([c for c in _COLOURS if c not in colours], random.randrange(3)):
        reach[f"{shelf}.{colour}.slot"] = f"{shelf}.back.dock"
        routes[f"{colour}box"] = Route((f"{shelf}.{colour}.slot",))
    first = random.choice(base.robots[:2]) if base.shared else None
    site = Warehouse(base.robots, reach, routes, (), tuple(via) if base.shared else (), base.rules, first)
    return Task(site, describe(site, seed), write_plan(solve(site).plan or ()))


def generate_large(robots: int = 20, boxes: int = 200, shared: int = 5, seed: int = 0) -> Warehouse:
    """Any robot may take any box from its shelf, through one of the shared slots, to its bin."""
    if not all(
        type(n) is int and least <= n <= 100_000 for n, least in ((robots, 1), (boxes, 1), (shared, 0))
    ):
        raise InputError("robots and boxes are whole numbers from 1 to 100000, and shared slots from 0")
    random = Random(seed)
    stops = [f"Inspection{n + 1}.slot" for n in range(shared)]
    reach, routes = {slot: slot.replace("slot", "dock") for slot in stops}, {}
    for number, place in enumerate(random.sample(range(boxes), boxes)):
        start, end = f"Shelf.{number + 1}.slot", f"Bin.{place + 1}.slot"
        reach[start] = f"Shelf{number // _SLOTS_PER_DOCK + 1}.dock"
        reach[end] = f"Bins{place // _SLOTS_PER_DOCK + 1}.dock"
        routes[f"box{number + 1}"] = Route((start, *random.sample(stops, min(shared, 1)), end))
    return Warehouse(tuple(f"robot{n + 1}" for n in range(robots)), reach, routes, shared=tuple(stops))
