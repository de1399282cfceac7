"""Robots with batteries, and parcels that must all change place."""

from __future__ import annotations

from itertools import permutations, product
from random import Random

from nsplan.generators.instance import Instance, fact, numbered
from nsplan.pddl import Atom

_SIDE = 12
# No two places are more than 22 apart, so a full battery lasts for a delivery and the way to a charger.
_CAPACITY = 80


def parcels(size: int, random: Random) -> Instance:
    """The team and the map grow with the parcels, up to 10 robots and 20 places, 3 with a charger."""
    robots = numbered("robot", min(10, 2 + size // 10))
    places = numbered("place", min(20, 4 + size // 2))
    points = dict(zip(places, random.sample(list(product(range(_SIDE), repeat=2)), len(places)), strict=True))
    chargers = random.sample(places, 1 + len(places) // 10)
    values: dict[Atom, float] = {}
    for robot in robots:
        values[fact("speed", robot)] = random.choice((1, 2))
        values[fact("capacity", robot)] = _CAPACITY
        values[fact("battery", robot)] = random.randint(2 * _SIDE, _CAPACITY)
    for start, end in permutations(places, 2):
        offsets = (abs(a - b) for a, b in zip(points[start], points[end], strict=True))
        values[fact("distance", start, end)] = sum(offsets)
    trips = {parcel: random.sample(places, 2) for parcel in numbered("parcel", size)}
    return Instance(
        {"robot": robots, "place": places, "parcel": list(trips)},
        [
            *([fact("robot-at", robot, random.choice(places)), fact("empty", robot)] for robot in robots),
            [fact("charger", place) for place in chargers],
            [fact("parcel-at", parcel, start) for parcel, (start, _) in trips.items()],
        ],
        "deliver the parcels",
        [fact("parcel-at", parcel, end) for parcel, (_, end) in trips.items()],
        values=values,
    )
