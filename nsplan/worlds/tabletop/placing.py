"""Checks the names and places of your own scene."""

from __future__ import annotations

import re
from collections.abc import Mapping

from nsplan.errors import InputError
from nsplan.pddl.model.names import Names
from nsplan.worlds.bullet import Vector
from nsplan.worlds.tabletop.layout import TABLE, Point
from nsplan.worlds.tabletop.shapes import Shape, are_numbers, as_point

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def place(
    objects: Mapping[str, Shape], spots: Mapping[str, Vector], obstacles: Mapping[str, Shape]
) -> tuple[dict[str, Point], dict[str, Vector]]:
    """Every spot, with one for each object that starts at a point; and where each shape stands."""
    if not (all(isinstance(given, Mapping) for given in (objects, spots, obstacles)) and objects):
        raise InputError("objects, spots and obstacles are dicts by name, with at least one object")
    points = {name: as_point(name, point) for name, point in spots.items()}
    known, feet, starts = Names("spot", map(str, spots)), dict[str, Vector](), dict[str, Point]()
    for name, shape in {**objects, **obstacles}.items():
        if not isinstance(shape, Shape):
            raise InputError(f"{name} must be a Box, a Cylinder or a URDF, not {shape!r}")
        if isinstance(shape.at, str):
            if (spot := known.find(shape.at)) is None:
                raise InputError(known.unknown(shape.at))
            feet[name] = (*points[spot], 0)
        elif name in obstacles and are_numbers(shape.at, 3):
            feet[name] = tuple(shape.at)
        else:
            feet[name] = (*(point := as_point(name, shape.at)), 0)
            if name in objects:
                starts[f"{name}_start"] = point
    _require_distinct([*objects, *obstacles, *points, *starts])
    (near, left), (far, right) = TABLE
    for name, (x, y) in (points | starts).items():
        if not (near < x < far and left < y < right):
            raise InputError(f"{name} is off the table, where x is {near} to {far} and y {left} to {right}")
    return points | starts, feet


def _require_distinct(names: list[str]) -> None:
    seen = set()
    for name in names:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(f"{name!r} is not a name: use a letter, then letters, digits, - and _")
        if name.lower() in seen:
            raise InputError(f"two things are named {name}")
        seen.add(name.lower())
