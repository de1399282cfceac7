"""A PyBullet simulation of its own, with simple bodies and a camera."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

from nsplan.errors import InfrastructureError, InputError
from nsplan.extras import needing

with needing("sim", "A PyBullet world"):
    import numpy as np
    import pybullet

    from nsplan.perception.image import RGBD

Vector = Sequence[float]

_NEAR, _FAR = 0.05, 100.0


class Bullet:
    """Has every function of the `pybullet` module, bound to this simulation."""

    def __init__(self, window: bool = False) -> None:
        self._id = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        if self._id < 0:
            raise InfrastructureError("PyBullet could not start; a process can open only one window")
        self.close = weakref.finalize(self, pybullet.disconnect, self._id)

    def __getattr__(self, name: str) -> Any:
        # PyBullet gives a closed simulation's number to the next, which this one must not touch.
        if not self.close.alive:
            raise InputError("this world is closed")
        return partial(getattr(pybullet, name), physicsClientId=self._id)

    def box(self, size: Vector, centre: Vector, colour: Vector, mass: float = 0, yaw: float = 0) -> int:
        half = [length / 2 for length in size]
        shape = self.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half)
        look = self.createVisualShape(pybullet.GEOM_BOX, halfExtents=half, rgbaColor=[*colour, 1])
        return int(self.createMultiBody(mass, shape, look, centre, turn(yaw)))

    def photograph(self, eye: Vector, target: Vector, size: tuple[int, int], degrees: float) -> RGBD:
        """The view from `eye`, `size` pixels wide and high, with this vertical field."""
        width, height = size
        view = pybullet.computeViewMatrix(eye, target, (0, 0, 1))
        lens = pybullet.computeProjectionMatrixFOV(degrees, width / height, _NEAR, _FAR)
        colour, buffer = self.getCameraImage(
            width,
            height,
            view,
            lens,
            lightDirection=(2, 1, 4),
            lightSpecularCoeff=0,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            renderer=pybullet.ER_TINY_RENDERER,
        )[2:4]
        depth = _FAR * _NEAR / (_FAR - (_FAR - _NEAR) * np.reshape(buffer, (height, width)).astype(float))
        focal = height / 2 / math.tan(math.radians(degrees / 2))
        intrinsics = np.array([[focal, 0, width / 2], [0, focal, height / 2 - 1], [0, 0, 1]])
        # OpenGL's camera looks along -z, with y up.
        pose = np.linalg.inv(np.reshape(view, (4, 4)).T) @ np.diag([1, -1, -1, 1])
        pixels = np.reshape(colour, (height, width, 4))[..., :3].astype(np.uint8)
        return RGBD(pixels, np.where(depth < _FAR / 2, depth, 0), intrinsics, pose)


def turn(yaw: float) -> Vector:
    """The quaternion of a turn about the vertical."""
    return 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)
