"""A simulation of the table with your own objects on it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pybullet

from nsplan.errors import InputError
from nsplan.worlds.bullet import Bullet, Vector
from nsplan.worlds.tabletop import bodies
from nsplan.worlds.tabletop.arm import HERTZ, HOME
from nsplan.worlds.tabletop.shapes import Shape

_OVERLAP = 0.002
_LARGEST = 2.0
_ROD_RADIUS, _RESOLUTION = 0.008, 0.0005
_HEADROOM, _HIGHEST_CRUISE = 0.04, 0.6


@dataclass(frozen=True)
class Solid:
    """A body, measured upright from its foot: the middle of the bottom of the box around it.

    `grip` is the height of the surface over the foot, if there is one.
    """

    body: int
    height: float
    grip: float | None
    mass: float
    foot_to_centre: Vector
    upright: Vector


class Stage:
    """`feet` says where each object and obstacle stands."""

    def __init__(
        self,
        objects: Mapping[str, Shape],
        obstacles: Mapping[str, Shape],
        feet: Mapping[str, Vector],
    ) -> None:
        self.sim = sim = Bullet()
        sim.setGravity(0, 0, -9.81)
        sim.setPhysicsEngineParameter(fixedTimeStep=1 / HERTZ, deterministicOverlappingPairs=1)
        self.solids: dict[str, Solid] = {}
        try:
            for name, shape in {**objects, **obstacles}.items():
                self.solids[name] = _measure(sim, name, shape.add_to(sim, fixed=name in obstacles))
                # Out of the way of the next one's measuring.
                self.stand(name, (0, 0, -100))
            for name, foot in feet.items():
                self.stand(name, foot)
            for name in objects:
                for other in self.solids:
                    if other != name and self.near(self.solids[name].body, other, -_OVERLAP):
                        raise InputError(f"{name} and {other} overlap")
        except InputError:
            sim.close()
            raise
        bodies.add_table(sim)
        highest = max(feet[name][2] + solid.height for name, solid in self.solids.items())
        load = max(self.solids[name].height for name in objects)
        self.home = HOME._replace(z=min(max(highest + load + _HEADROOM, HOME.z), _HIGHEST_CRUISE))

    def stand(self, name: str, foot: Vector) -> None:
        solid = self.solids[name]
        self.sim.resetBasePositionAndOrientation(
            solid.body, np.add(foot, solid.foot_to_centre), solid.upright
        )

    def locate(self, name: str) -> tuple[Vector, float]:
        """Its foot, and its tilt from upright in radians."""
        solid = self.solids[name]
        centre, turn = self.sim.getBasePositionAndOrientation(solid.body)
        rotation = _matrix(turn) @ _matrix(solid.upright).T
        foot = centre - rotation @ np.array(solid.foot_to_centre)
        return tuple(map(float, foot)), float(np.arccos(np.clip(rotation[2, 2], -1, 1)))

    def near(self, body: int, name: str, distance: float) -> bool:
        points = self.sim.getClosestPoints(body, self.solids[name].body, max(distance, 0))
        return any(point[8] < distance for point in points)


def _measure(sim: Bullet, name: str, body: int) -> Solid:
    links = range(-1, sim.getNumJoints(body))
    if not any(sim.getCollisionShapeData(body, link) for link in links):
        raise InputError(f"{name} has no collision shape")
    low = np.array([-_extent(sim, body, -axis) for axis in np.eye(3)])
    high = np.array([_extent(sim, body, axis) for axis in np.eye(3)])
    if not max(*-low, *high) < _LARGEST:
        raise InputError(f"{name} extends over {_LARGEST:g} m from its origin; lengths are in metres")
    x, y, _ = (low + high) / 2
    centre, upright = sim.getBasePositionAndOrientation(body)
    sim.changeDynamics(body, -1, lateralFriction=0.8, angularDamping=0.3)
    return Solid(
        body,
        height=float(high[2] - low[2]),
        grip=_surface(sim, body, (x, y, low[2]), high[2] - low[2]),
        mass=sum(sim.getDynamicsInfo(body, link)[0] for link in links),
        foot_to_centre=tuple(np.subtract(centre, (x, y, low[2]))),
        upright=upright,
    )


def _extent(sim: Bullet, body: int, direction: np.typing.NDArray[np.float64]) -> float:
    """Found from the gap to a wall: PyBullet's bounding box is loose if the inertial frame is turned."""
    wall = sim.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[_LARGEST] * 3)
    points = sim.getClosestPoints(
        body, -1, 2 * _LARGEST, collisionShapeB=wall, collisionShapePositionB=2 * _LARGEST * direction
    )
    return _LARGEST - float(min((point[8] for point in points), default=0))


def _surface(sim: Bullet, body: int, foot: Vector, height: float) -> float | None:
    """How high over the foot a rod as wide as the cup comes to rest. PyBullet's rays miss some bodies."""
    rod = sim.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(_ROD_RADIUS, _ROD_RADIUS, height))

    def is_clear(level: float) -> bool:
        centre = np.add(foot, (0, 0, level + height))
        points = sim.getClosestPoints(body, -1, 0, collisionShapeB=rod, collisionShapePositionB=centre)
        return not any(point[8] < 0 for point in points)

    if is_clear(0):
        return None
    levels = np.arange(0, height, _RESOLUTION)
    return bisect_left(levels, True, key=is_clear) * _RESOLUTION


def _matrix(turn: Vector) -> np.typing.NDArray[np.float64]:
    return np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))
