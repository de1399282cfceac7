"""Your own objects and obstacles. Lengths are in metres, and masses in kilograms."""

from __future__ import annotations

import math
import os
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from pathlib import Path

import pybullet

from nsplan.errors import InputError
from nsplan.worlds.bullet import Bullet, Vector, turn
from nsplan.worlds.tabletop.layout import Point

_TAN = 0.8, 0.55, 0.3


@dataclass(frozen=True)
class Box:
    """`at` is the point (x, y) under its middle, or a spot's name. An obstacle may be raised: (x, y, z)."""

    size: Vector
    at: Vector | str
    _: KW_ONLY
    yaw: float = 0.0
    mass: float = 0.1
    colour: Vector = _TAN

    def add_to(self, sim: Bullet, fixed: bool) -> int:
        _require_positive(self, self.size, 3)
        _require_looks_and_mass(self)
        return sim.box(self.size, (0, 0, 0), self.colour, 0 if fixed else self.mass, self.yaw)


@dataclass(frozen=True)
class Cylinder:
    """It stands on one end."""

    radius: float
    height: float
    at: Vector | str
    _: KW_ONLY
    mass: float = 0.1
    colour: Vector = _TAN

    def add_to(self, sim: Bullet, fixed: bool) -> int:
        _require_positive(self, (self.radius, self.height), 2)
        _require_looks_and_mass(self)
        shape = sim.createCollisionShape(pybullet.GEOM_CYLINDER, radius=self.radius, height=self.height)
        look = sim.createVisualShape(
            pybullet.GEOM_CYLINDER, radius=self.radius, length=self.height, rgbaColor=[*self.colour, 1]
        )
        return int(sim.createMultiBody(0 if fixed else self.mass, shape, look))


@dataclass(frozen=True)
class URDF:
    """A rigid object from a file, with its z axis up."""

    path: str | os.PathLike[str]
    at: Vector | str
    _: KW_ONLY
    yaw: float = 0.0
    scale: float = 1.0

    def add_to(self, sim: Bullet, fixed: bool) -> int:
        _require_positive(self, (self.scale,), 1)
        if not are_numbers((self.yaw,), 1):
            raise InputError(f"{self} needs a yaw in radians")
        if not (path := Path(self.path)).is_file():
            raise InputError(f"there is no file {path}")
        try:
            body = sim.loadURDF(
                str(path), (0, 0, 0), turn(self.yaw), useFixedBase=fixed, globalScaling=self.scale
            )
        except pybullet.error as error:
            raise InputError(f"PyBullet cannot load {path} as URDF, or cannot find its meshes") from error
        return int(body)


Shape = Box | Cylinder | URDF


def are_numbers(values: object, count: int) -> bool:
    try:
        found = list(values)  # type: ignore[call-overload]
    except TypeError:
        return False
    return len(found) == count and all(isinstance(value, Real) and math.isfinite(value) for value in found)


def as_point(name: str, point: Vector) -> Point:
    if not are_numbers(point, 2):
        raise InputError(f"{name} needs a point (x, y) in metres, not {point!r}")
    return float(point[0]), float(point[1])


def _require_positive(shape: Shape, values: Vector, count: int) -> None:
    if not are_numbers(values, count) or min(values) <= 0:
        raise InputError(f"{shape} needs positive measures: {count} in all")


def _require_looks_and_mass(shape: Box | Cylinder) -> None:
    yaw = shape.yaw if isinstance(shape, Box) else 0
    if not (are_numbers(shape.colour, 3) and are_numbers((shape.mass, yaw), 2) and shape.mass > 0):
        raise InputError(f"{shape} needs a positive mass, a yaw in radians and a colour (red, green, blue)")
