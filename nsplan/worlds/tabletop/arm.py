"""A suction arm that moves by inverse kinematics and motor control."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

import numpy as np
import pybullet

from nsplan.perception.sighting import Pose
from nsplan.worlds.bullet import Bullet, Vector
from nsplan.worlds.tabletop.bodies import add_arm

HERTZ = 240
HOME = Pose(0.02, 0.42, 0.3)
CUP = 8
PAYLOAD = 1.0

_JOINTS = list(range(7))
_FOLDED = 1.2, -0.2, 0.0, -2.2, 0.0, 2.0, 1.5
# The arm has joints to spare. Stiffening the two that twist it keeps its elbow up.
_DAMPING = 0.01, 0.01, 100, 0.01, 100, 0.01, 0.01
_TICKS_PER_TARGET = 4
_SPEED, _CAREFUL_SPEED = 0.55, 0.08
_APPROACH = 0.012
_SUCTION_NEWTONS = 20


class Arm:
    """`wait` advances the simulation by a number of ticks."""

    def __init__(self, sim: Bullet, wait: Callable[[int], None]) -> None:
        self._sim, self._wait, self.body = sim, wait, add_arm(sim)
        self.held: int | None = None
        self._seal, self.target = -1, HOME
        angles: Vector = _FOLDED
        for _ in range(5):
            for joint, angle in zip(_JOINTS, angles, strict=True):
                sim.resetJointState(self.body, joint, angle)
            angles = self._drive(HOME)

    def jump(self, angles: Vector, target: Pose) -> None:
        """Set the joints at once, with no physics."""
        self.target = target
        for joint, angle in zip(_JOINTS, angles, strict=True):
            self._sim.resetJointState(self.body, joint, angle)

    @property
    def tip(self) -> Vector:
        return tuple(self._sim.getLinkState(self.body, CUP)[4])

    def move(self, goal: Pose, speed: float = _SPEED, until: Callable[[], object] = bool) -> None:
        """Swing about the base, slowly at both ends. The move stops early once `until` holds."""
        start, end = _polar(self.target), _polar(goal)
        seconds = max(math.dist(self.target[:3], goal[:3]) / speed, abs(end[3] - start[3]) / 2)
        count = math.ceil(max(seconds, 0.15) * HERTZ / _TICKS_PER_TARGET)
        for n in range(1, count + 1):
            radius, bearing, z, yaw = start + (end - start) * (1 - math.cos(math.pi * n / count)) / 2
            self._drive(Pose(radius * math.cos(bearing), radius * math.sin(bearing), z, yaw))
            self._wait(_TICKS_PER_TARGET)
            if until():
                return

    def rise(self, height: float) -> None:
        self.move(self.target._replace(z=height))

    def lower(self, goal: Pose) -> None:
        """Go down until the cup, or what it holds, touches something; at most a little past the goal."""
        self._wait(HERTZ // 12)
        self.move(goal._replace(z=goal.z + _APPROACH), _SPEED / 1.5, lambda: self._touched(0.004))
        self.move(goal._replace(z=goal.z - _APPROACH), _CAREFUL_SPEED, lambda: self._touched(0.0005))

    def suck(self, blocks: Collection[int], *, flatten: bool = True) -> None:
        """Seal on the block that the cup touches, if any. With `flatten`, it pulls the nearest face flat."""
        sim = self._sim
        near = [b for b in blocks if sim.getClosestPoints(self.body, b, 0.002, linkIndexA=CUP)]
        if not near:
            return
        self.held = near[0]
        tip, cup_turn = sim.getLinkState(self.body, CUP)[4:6]
        centre, block_turn = sim.getBasePositionAndOrientation(self.held)
        axes = np.reshape(pybullet.getMatrixFromQuaternion(block_turn), (3, 3))
        up = max([*axes.T, *-axes.T], key=lambda axis: axis[2])
        tilt = np.array([up[1], -up[0], 0, 1 + up[2]] if flatten else [0, 0, 0, 1])
        _, flat = pybullet.multiplyTransforms((0, 0, 0), tilt / np.linalg.norm(tilt), centre, block_turn)
        offset, relative = pybullet.multiplyTransforms(*pybullet.invertTransform(tip, cup_turn), centre, flat)
        self._seal = sim.createConstraint(
            self.body, CUP, self.held, -1, pybullet.JOINT_FIXED, (0, 0, 0), offset, (0, 0, 0), relative
        )
        sim.changeConstraint(self._seal, maxForce=_SUCTION_NEWTONS)
        sim.setCollisionFilterPair(self.body, self.held, CUP, -1, False)

    def release(self) -> None:
        if self.held is not None:
            self._sim.removeConstraint(self._seal)
            self._sim.setCollisionFilterPair(self.body, self.held, CUP, -1, True)
            self.held = None

    def _touched(self, margin: float) -> bool:
        """Whether something is this close beneath the cup or its load."""
        which = {"bodyA": self.body, "linkIndexA": CUP} if self.held is None else {"bodyA": self.held}
        return any(point[8] < margin and point[7][2] > 0.5 for point in self._sim.getContactPoints(**which))

    def _drive(self, pose: Pose) -> Vector:
        self.target = pose
        down = math.cos(pose.yaw / 2), math.sin(pose.yaw / 2), 0, 0
        angles: Vector = self._sim.calculateInverseKinematics(
            self.body,
            CUP,
            pose[:3],
            down,
            jointDamping=_DAMPING,
            maxNumIterations=30,
            residualThreshold=1e-4,
        )
        self._sim.setJointMotorControlArray(
            self.body, _JOINTS, pybullet.POSITION_CONTROL, angles, positionGains=[0.3] * 7, forces=[200] * 7
        )
        self.angles = angles
        return angles


def _polar(pose: Pose) -> np.typing.NDArray[np.float64]:
    return np.array([math.hypot(pose.x, pose.y), math.atan2(pose.y, pose.x), pose.z, pose.yaw])
