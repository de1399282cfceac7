"""Two ways to know the scene: the simulator's poses and contacts, or the camera."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import pybullet

from nsplan.perception.detection import Detector
from nsplan.perception.finding import Wanted, find
from nsplan.perception.image import RGBD
from nsplan.perception.relations import spatial_facts
from nsplan.perception.sighting import Pose, Sighting
from nsplan.worlds.bullet import Bullet
from nsplan.worlds.tabletop.layout import BLOCK, BOWL_HEIGHT, CENTRE, TABLE

VIEWPOINTS = (1.15, 0.0, 0.85), (0.85, -0.7, 0.8), (0.85, 0.6, 0.85), (0.6, 0.0, 1.1)

_SEARCHED = (TABLE[0][0] + 0.007, TABLE[0][1] + 0.007, 0), (TABLE[1][0] - 0.007, TABLE[1][1] - 0.007, 0.35)


class Scene(NamedTuple):
    """The middle of the top of each object that is seen, and the block that each stacked block rests on."""

    tops: dict[str, Pose]
    supports: dict[str, str]


def from_simulator(sim: Bullet, blocks: Mapping[str, int], bowls: Mapping[str, int]) -> Scene:
    names = {body: name for name, body in blocks.items()}
    scene = Scene({}, {})
    for name, body in bowls.items():
        scene.tops[name] = Pose(*sim.getBasePositionAndOrientation(body)[0][:2], z=BOWL_HEIGHT)  # type: ignore[misc]
    for name, body in blocks.items():
        centre, turn = sim.getBasePositionAndOrientation(body)
        axes = np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3)).T
        level, _, up = sorted(axes, key=lambda axis: abs(axis[2]))
        x, y, z = map(float, centre + up * np.sign(up[2]) * BLOCK / 2)
        yaw = (math.atan2(level[1], level[0]) + math.pi / 4) % (math.pi / 2) - math.pi / 4
        scene.tops[name] = Pose(x, y, z, yaw)
        # A contact holds the other body at 2, the normal at 7 and the force at 9.
        below = [point for point in sim.getContactPoints(body) if point[2] in names and point[7][2] > 0.5]
        if below := [point for point in below if point[9] > 0]:
            scene.supports[name] = names[max(below, key=lambda point: point[9])[2]]
    return scene


class Camera:
    """Sees only pictures. When an object is missing from one, it looks from the next viewpoint."""

    def __init__(
        self, photograph: Callable[[int], RGBD], wanted: Mapping[str, Wanted], detector: Detector | None
    ) -> None:
        self._photograph, self._wanted, self._detector = photograph, wanted, detector
        self.looks = 0

    def scene(self, without: Collection[str] = ()) -> Scene:
        wanted = {name: target for name, target in self._wanted.items() if name not in without}
        found: dict[str, Sighting] = {}
        for viewpoint in range(len(VIEWPOINTS)):
            self.looks += 1
            seen = find(self._photograph(viewpoint), wanted, detector=self._detector, within=_SEARCHED)
            for name, sighting in seen.items():
                if name not in found or len(sighting.points) > 1.5 * len(found[name].points):
                    found[name] = sighting
            if len(found) == len(wanted):
                break
        solids = {name: seen for name, seen in found.items() if wanted[name].width == BLOCK}
        supports = {fact.args[0]: fact.args[1] for fact in spatial_facts(solids) if fact.predicate == "on"}
        return Scene({name: seen.grasp for name, seen in found.items()}, supports)


def photograph(sim: Bullet, viewpoint: int) -> RGBD:
    return sim.photograph(VIEWPOINTS[viewpoint], (*CENTRE, 0.03), (640, 480), 40)
