"""The simulation, and the primitives that skills are made of."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from PIL import Image

from nsplan.errors import InputError
from nsplan.pddl.model.names import Names
from nsplan.perception.detection import Detector
from nsplan.perception.finding import ObjectNotFoundError, Wanted
from nsplan.perception.sighting import Pose
from nsplan.worlds.bullet import Bullet, turn
from nsplan.worlds.tabletop import bodies, layout, sensing
from nsplan.worlds.tabletop.arm import HERTZ, HOME, Arm
from nsplan.worlds.tabletop.layout import AREAS, BLOCK, BOWL_RIM, Point

_TICKS_PER_FRAME = 60
_REACH = 0.17, 0.8


@dataclass(frozen=True)
class Setup:
    """`towers` maps a point to the blocks there, bottom first; `colours` has every block and bowl."""

    towers: Mapping[Point, Sequence[str]]
    bowls: Mapping[str, Point]
    positions: Mapping[str, Point]
    colours: Mapping[str, str]


class Robot:
    """Knows where things are only through `scene`, which is the simulator's state or the camera's reading."""

    def __init__(
        self,
        setup: Setup,
        random: Random,
        *,
        noise: float,
        drops: float,
        camera: bool | Detector,
        window: bool,
        film: bool,
    ) -> None:
        self.sim = sim = Bullet(window)
        self.noise, self.drops, self.positions = noise, drops, dict(setup.positions)
        self.ticks, self.frames = 0, list[Image.Image]()
        self._random, self._window, self._film = random, window, film
        self._scene: sensing.Scene | None = None
        self._aimed_at: str | None = None
        sim.setGravity(0, 0, -9.81)
        sim.setPhysicsEngineParameter(fixedTimeStep=1 / HERTZ, deterministicOverlappingPairs=1)
        if window:
            sim.resetDebugVisualizerCamera(1.0, 90, -40, (*layout.CENTRE, 0))
        bodies.add_table(sim)
        self.bowls = {name: bodies.add_bowl(sim, setup.colours[name], at) for name, at in setup.bowls.items()}
        self.blocks = {
            name: bodies.add_block(sim, setup.colours[name], point, level, random.uniform(-0.5, 0.5))
            for point, tower in setup.towers.items()
            for level, name in enumerate(tower)
        }
        self._arm = Arm(sim, self.wait)
        wanted = {name: Wanted(f"{setup.colours[name]} block", BLOCK) for name in self.blocks}
        wanted |= {name: Wanted(f"{setup.colours[name]} bowl", 2 * BOWL_RIM) for name in self.bowls}
        detector = camera if callable(camera) else None
        self.camera = sensing.Camera(self.photograph, wanted, detector) if camera else None
        self.wait(HERTZ // 4)

    @property
    def primitives(self) -> list[Callable[..., Any]]:
        return [self.move_home, self.detect, self.grasp_pose, self.pick_up, self.place]

    @property
    def holding(self) -> str | None:
        """With a camera, the robot feels only that the cup is sealed, and trusts that it aimed well."""
        if self.camera and self._arm.held is not None:
            return self._aimed_at
        return next((name for name, body in self.blocks.items() if body == self._arm.held), None)

    def move_home(self) -> None:
        """Move the arm out of the camera's way."""
        if math.dist(self._arm.tip, HOME[:3]) > 0.01:
            self._travel(HOME, max(HOME.z, self._clearance()))

    def detect(self, name: str) -> Pose:
        """Find a block or bowl, and return the middle of its top."""
        name = self._name(name, [*self.blocks, *self.bowls])
        if name not in (tops := self.scene().tops):
            self._scene = None
            raise ObjectNotFoundError(f"{name} is not in sight")
        return tops[name]

    def grasp_pose(self, name: str) -> Pose:
        """Return the pose at which to pick up a block."""
        return self.detect(self._name(name, list(self.blocks)))

    def pick_up(self, pose: Pose) -> None:
        """Lift the block at a grasp pose."""
        pose, scene = _reachable(pose), self.scene()
        if self.holding:
            raise InputError(f"the arm already holds {self.holding}")
        seen = (name for name in self.blocks if name in scene.tops)
        self._aimed_at = min(seen, key=lambda name: math.dist(scene.tops[name][:3], pose[:3]), default=None)
        height = self._clearance()
        self._travel(pose, height)
        self._arm.lower(pose)
        self._arm.suck(self.blocks.values())
        if self._random.random() < self.drops:
            self._arm.rise(pose.z + self._random.uniform(0.005, 0.05))
            self._arm.release()
        self._finish(height)

    def place(self, target: Pose | str) -> None:
        """Set the held block down at a pose, on a named block, or at a named bowl, place or "table"."""
        if not self.holding:
            raise InputError("the arm holds nothing")
        x, y, z, yaw = _reachable(self._spot(target) if isinstance(target, str) else target)
        pose = Pose(self._random.gauss(x, self.noise), self._random.gauss(y, self.noise), z + BLOCK, yaw)
        height = max(self._clearance(), pose.z + BLOCK)
        self._travel(pose, height)
        self._arm.lower(pose)
        self.wait(HERTZ // 20)
        self._arm.release()
        self._finish(height)

    def scene(self) -> sensing.Scene:
        """Where things are. The camera looks again only when the cup is empty and something has happened."""
        if not self.camera:
            return sensing.from_simulator(self.sim, self.blocks, self.bowls)
        if self._scene is None:
            self.move_home()
            self._scene = self.camera.scene([self.holding or ""])
        return self._scene

    def forget(self) -> None:
        """Make the camera look again."""
        self._scene = None

    def photograph(self, viewpoint: int = 0) -> Any:
        """The `RGBD` image from one of four viewpoints."""
        return sensing.photograph(self.sim, viewpoint)

    def displace(self, name: str) -> None:
        """Someone else takes a block to a free part of the table. The robot is not told."""
        true = sensing.from_simulator(self.sim, self.blocks, self.bowls)
        point = self._open_point(self._random.sample(layout.OPEN_TABLE, len(layout.OPEN_TABLE)), true.tops)
        yaw = self._random.uniform(-0.7, 0.7)
        self.sim.resetBasePositionAndOrientation(self.blocks[name], (*point, BLOCK * 0.6), turn(yaw))
        self.wait(HERTZ // 3)

    def wait(self, ticks: int) -> None:
        advance = self.sim.stepSimulation
        for _ in range(ticks):
            advance()
            self.ticks += 1
            if self._film and self.ticks % _TICKS_PER_FRAME == 0:
                view = self.sim.photograph((1.25, 0, 0.75), (0.4, 0, 0.06), (400, 300), 42)
                self.frames.append(Image.fromarray(view.colour))
        if self._window:
            time.sleep(ticks / HERTZ)

    def _spot(self, name: str) -> Pose:
        """The point of a surface on which a block should stand."""
        name = self._name(name, ["table", *AREAS, *self.positions, *self.bowls, *self.blocks])
        if name in self.blocks:
            return self.detect(name)
        if name in self.positions:
            return Pose(*self.positions[name], 0)
        tops = {other: top for other, top in self.scene().tops.items() if other != self.holding}
        if name == "table":
            return Pose(*self._open_point(layout.OPEN_TABLE, tops), 0)
        centre = AREAS[name] if name in AREAS else self.detect(name)[:2]
        taken = [top[:2] for other, top in tops.items() if other in self.blocks]
        return Pose(*layout.roomiest(layout.slots(centre), taken, BLOCK * 1.25), 0)

    def _open_point(self, options: Sequence[Point], tops: Mapping[str, Pose]) -> Point:
        bowls = [top[:2] for name, top in tops.items() if name in self.bowls]
        free = [point for point in options if all(math.dist(point, at) > BOWL_RIM + BLOCK for at in bowls)]
        taken = [*(top[:2] for top in tops.values()), *self.positions.values()]
        return layout.roomiest(free, taken, 2 * BLOCK)

    def _clearance(self) -> float:
        """A height at which a carried block passes over everything."""
        tops = (self._scene.tops if self._scene else {}) if self.camera else self.scene().tops
        highest = max((top.z for name, top in tops.items() if name != self.holding), default=0.25)
        return highest + 2 * BLOCK

    def _travel(self, pose: Pose, height: float) -> None:
        if self._arm.tip[2] < height - 0.005:
            self._arm.rise(height)
        self._arm.move(pose._replace(z=height))

    def _finish(self, height: float) -> None:
        self._arm.rise(height)
        self.wait(HERTZ // (10 if self.holding else 3))
        if not self.holding:
            self._scene = None

    def _name(self, word: str, known: list[str]) -> str:
        names = Names("name", known)
        if (name := names.find(str(word)) or names.find("_".join(str(word).split()))) is None:
            raise InputError(names.unknown(str(word)))
        return name


def _reachable(pose: object) -> Pose:
    is_pose = isinstance(pose, Sequence) and len(pose) in (3, 4)
    if not (is_pose and all(isinstance(value, int | float) and math.isfinite(value) for value in pose)):  # type: ignore[attr-defined]
        raise InputError(f"expected a pose (x, y, z, yaw), such as grasp_pose returns, not {pose!r}")
    found = Pose(*pose)  # type: ignore[misc]
    if not (_REACH[0] < math.hypot(found.x, found.y) < _REACH[1] and found.x > 0 and -0.01 < found.z < 0.4):
        raise InputError(f"({found.x:.2f}, {found.y:.2f}, {found.z:.2f}) is out of the arm's reach")
    return found
