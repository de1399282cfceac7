"""The arm's motion for a step, tried without physics in a second simulation."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from nsplan.perception.sighting import Pose
from nsplan.worlds.tabletop.arm import Arm
from nsplan.worlds.tabletop.stage import Stage

_ARM_CLEARANCE, _LOAD_CLEARANCE = 0.01, 0.004
_REACHED = 0.005
# At this speed the path is sampled every 1.5 cm or so.
_SPEED = 0.55


class Findings(NamedTuple):
    """`hits` maps each thing that is in the way to what would hit it."""

    in_reach: bool
    hits: dict[str, str]


class Rehearsal:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._path: list[tuple[Pose, tuple[float, ...]]] = []
        self._arm = arm = Arm(stage.sim, self._follow)
        self._limits = [stage.sim.getJointInfo(arm.body, joint)[8:10] for joint in range(len(arm.angles))]
        arm.move(stage.home)
        self.at_home = arm.angles

    def visit(self, load: str, goal: Pose, others: Collection[str]) -> Findings:
        """From home to a grasp pose. Picking and putting both take this path, once each way, once loaded."""
        arm, stage, solid = self._arm, self.stage, self.stage.solids[load]
        arm.jump(self.at_home, stage.home)
        self._path.clear()
        arm.move(goal._replace(z=stage.home.z), _SPEED)
        arm.move(goal, _SPEED)
        hits: dict[str, str] = {}
        for target, angles in self._path:
            arm.jump(angles, target)
            allowed = all(low <= a <= high for a, (low, high) in zip(angles, self._limits, strict=True))
            if not allowed or math.dist(arm.tip, target[:3]) > _REACHED:
                return Findings(False, {})
            stage.stand(load, (target.x, target.y, target.z - goal.z))
            for name in (name for name in others if name not in hits):
                if stage.near(arm.body, name, _ARM_CLEARANCE):
                    hits[name] = "the arm"
                elif stage.near(solid.body, name, _LOAD_CLEARANCE):
                    hits[name] = load
        return Findings(True, hits)

    def _follow(self, _ticks: int) -> None:
        self._arm.jump(self._arm.angles, self._arm.target)
        self._path.append((self._arm.target, tuple(self._arm.angles)))
