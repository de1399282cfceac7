"""The table's measures and named places. Metres, with the robot just behind the origin, facing along x."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product

Point = tuple[float, float]

BLOCK = 0.03
BOWL_FLOOR, BOWL_RIM, BOWL_HEIGHT = 0.06, 0.068, 0.022
CENTRE = 0.46, 0.0
TABLE = (0.14, -0.48), (0.78, 0.48)

# Each is near the hue that its name has in CSS, which is what perception expects of the word.
COLOURS = {
    "red": (0.9, 0.12, 0.12),
    "green": (0.12, 0.7, 0.12),
    "blue": (0.12, 0.18, 0.9),
    "yellow": (0.95, 0.93, 0.1),
    "orange": (1.0, 0.55, 0.05),
    "purple": (0.6, 0.1, 0.65),
    "cyan": (0.1, 0.85, 0.85),
    "deeppink": (1.0, 0.1, 0.55),
    "chartreuse": (0.5, 0.95, 0.05),
    "dodgerblue": (0.1, 0.55, 1.0),
}

# Named as the camera sees them: it faces the robot, which is at the top.
_TOP, _BOTTOM, _LEFT, _RIGHT = 0.265, 0.655, -0.335, 0.335
AREAS: dict[str, Point] = {
    "top_left_corner": (_TOP, _LEFT),
    "top_right_corner": (_TOP, _RIGHT),
    "bottom_left_corner": (_BOTTOM, _LEFT),
    "bottom_right_corner": (_BOTTOM, _RIGHT),
    "top_side": (_TOP, 0),
    "bottom_side": (_BOTTOM, 0),
    "left_side": (CENTRE[0], _LEFT),
    "right_side": (CENTRE[0], _RIGHT),
}
AREA_REACH = 0.055

# Where bowls and blocks start, and where the positions of Blocksworld-new are.
CELLS: list[Point] = list(product((0.39, 0.53), (-0.21, -0.07, 0.07, 0.21)))
OPEN_TABLE: list[Point] = [*CELLS, *product((0.29, 0.63), (-0.2, -0.13, 0.13, 0.2))]

_PITCH = 0.022


def area_at(point: Sequence[float]) -> str | None:
    for name, (x, y) in AREAS.items():
        if max(abs(point[0] - x), abs(point[1] - y)) < AREA_REACH:
            return name
    return None


def slots(centre: Point) -> list[Point]:
    """Where a block may go in a bowl or an area: four slots, and then gaps for when a block lies askew."""
    ring = [(0.036 * math.cos(n * math.pi / 8), 0.036 * math.sin(n * math.pi / 8)) for n in range(16)]
    return [(centre[0] + x, centre[1] + y) for x, y in [*product((-_PITCH, _PITCH), repeat=2), *ring]]


def roomiest(options: Sequence[Point], taken: Iterable[Point], enough: float) -> Point:
    """The first option that is far enough from all that is taken; failing that, the farthest."""
    others = list(taken)

    def room(point: Point) -> float:
        return min([enough, *(max(abs(point[0] - x), abs(point[1] - y)) for x, y in others)])

    return max(options, key=room)
