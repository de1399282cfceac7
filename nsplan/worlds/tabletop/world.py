"""The tabletop as a `World`: steps become primitives, and the scene becomes facts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, Self

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.pddl import And, Atom, Problem, Step, parse_condition
from nsplan.pddl.reading.conversion import as_problem
from nsplan.worlds.tabletop import setups
from nsplan.worlds.tabletop.arm import HERTZ
from nsplan.worlds.tabletop.layout import AREAS, BLOCK, BOWL_RIM, area_at
from nsplan.worlds.tabletop.robot import Robot
from nsplan.worlds.tabletop.sensing import Scene, from_simulator

if TYPE_CHECKING:
    from nsplan.perception.detection import Detector

_POSITION_REACH = 1.5 * BLOCK


class Tabletop:
    """Blocks and bowls, by number or by colour, in the `tabletop` domain; or a Blocksworld-new `problem`.

    `noise` is the standard deviation of a placement, in metres. `drops` is the chance that a grasp gives way,
    and `interference` the chance after a step that someone moves a block. With `camera` (True for OWL-ViT, or
    a detector), facts and grasps come from pictures alone. With `film`, the episode keeps four frames for
    each simulated second. `seed` fixes the layout and the disturbances. A `window` runs in real time.

    The table takes 8 blocks and bowls in all, and counted bowls take the blocks' colours. A `problem` may
    have 10 blocks and 8 positions; a block that falls between positions gets a new one, `stray-N`. Corners
    and sides, such as `left_side`, are named as the camera sees them.

    `robot` has the primitives `move_home()`, `detect(name)`, `grasp_pose(name)`, `pick_up(pose)` and
    `place(pose_or_name)`. `robot.photograph()` gives an `RGBD` image. PyBullet prints its build time to
    standard error when it is imported.
    """

    is_simulation = True

    def __init__(
        self,
        blocks: int | Sequence[str] = 4,
        bowls: int | Sequence[str] = 4,
        *,
        problem: Problem | None = None,
        seed: int = 0,
        noise: float = 0.0,
        drops: float = 0.0,
        interference: float = 0.0,
        camera: bool | Detector = False,
        film: bool = False,
        window: bool = False,
    ) -> None:
        if not (0 <= drops <= 1 and 0 <= interference <= 1 and 0 <= noise <= 0.1):
            raise InputError("drops and interference are probabilities, and noise is from 0 to 0.1 metres")
        problem = None if problem is None else as_problem(problem)
        self._random, self._start, self.interference = Random(seed), problem, interference
        setup = (
            setups.scattered(blocks, bowls, self._random) if problem is None else setups.from_problem(problem)
        )
        self.domain = open_domain("tabletop" if problem is None else "blocksworld-new")
        self.colours = setup.colours
        self.robot = Robot(
            setup, self._random, noise=noise, drops=drops, camera=camera, window=window, film=film
        )

    @property
    def seconds(self) -> float:
        """Simulated time so far."""
        return self.robot.ticks / HERTZ

    def problem(self, goal: str) -> Problem:
        """The problem of reaching a goal, given in PDDL, from what is seen now."""
        facts = frozenset(self._facts(self.robot.scene()))
        problem = Problem("tabletop", self.domain.domain, self._objects(), facts, And())
        return replace(problem, goal=parse_condition(problem, goal))

    def observe(self) -> Observation:
        robot = self.robot
        if not robot.holding:
            robot.forget()
        scene = robot.scene()
        facts, frames, robot.frames = self._facts(scene), robot.frames, []
        hidden = [name for name in robot.blocks if name not in scene.tops and name != robot.holding]
        return Observation(facts, objects=self._objects(), hidden=hidden, frames=frames)

    def step(self, step: Step) -> Outcome:
        if step.name not in self.domain.domain.actions or len(step.args) != 2:
            raise InputError(f"{step} is not a step of {self.domain.domain.name}")
        robot, (block, target) = self.robot, step.args
        try:
            if step.name in ("pick", "pickup", "unstack"):
                robot.pick_up(robot.grasp_pose(block))
                return Outcome() if robot.holding else Outcome(False, "the cup is empty")
            if robot.holding != block:
                return Outcome(False, f"the arm does not hold {block}")
            robot.place(target)
            return Outcome()
        finally:
            if self._random.random() < self.interference:
                self.interfere()

    def interfere(self, block: str | None = None) -> None:
        """Someone moves this block, or any uncovered one, to a free part of the table."""
        robot = self.robot
        covered = {robot.holding, *from_simulator(robot.sim, robot.blocks, {}).supports.values()}
        if block is not None and block not in robot.blocks:
            raise InputError(f"there is no block '{block}'; there are {', '.join(robot.blocks)}")
        if free := [block] if block else [name for name in robot.blocks if name not in covered]:
            robot.displace(self._random.choice(free))

    def close(self) -> None:
        self.robot.sim.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _objects(self) -> dict[str, str]:
        objects = dict.fromkeys(self.robot.blocks, "block")
        if self._start:
            return objects | dict.fromkeys(self.robot.positions, "position")
        objects |= dict.fromkeys(self.robot.bowls, "bowl")
        return objects | {name: name.rpartition("_")[2] for name in AREAS} | {"table": "place"}

    def _facts(self, scene: Scene) -> list[Atom]:
        robot, held = self.robot, self.robot.holding
        resting = [name for name in robot.blocks if name in scene.tops and name != held]
        supports = {name: lower for name, lower in scene.supports.items() if held not in (name, lower)}
        facts = [Atom("holding", (held,)) if held else Atom("arm-empty", ())]
        facts += [Atom("on", pair) for pair in supports.items()]
        facts += [Atom("clear", (name,)) for name in resting if name not in supports.values()]
        bases = {name: scene.tops[name][:2] for name in resting if name not in supports}
        if self._start:
            positions = {name: self._position(point) for name, point in bases.items()}
            facts += [Atom("on-table", pair) for pair in positions.items()]
            free = (name for name in self._start.objects_of(("position",)) if name not in positions.values())
            return [*facts, *(Atom("clear-table", (name,)) for name in free)]
        facts += [Atom("at", (name, self._place(point, scene))) for name, point in bases.items()]
        pairs = ((block, bowl) for block in robot.blocks for bowl in robot.bowls)
        return [
            *facts,
            *(Atom("same-colour", (a, b)) for a, b in pairs if self.colours[a] == self.colours[b]),
        ]

    def _place(self, point: tuple[float, float], scene: Scene) -> str:
        for bowl in self.robot.bowls:
            if bowl in scene.tops and math.dist(point, scene.tops[bowl][:2]) < BOWL_RIM - BLOCK / 2:
                return bowl
        return area_at(point) or "table"

    def _position(self, point: tuple[float, float]) -> str:
        """In Blocksworld-new every block is at a position, so one that has strayed gets a new one."""
        positions = self.robot.positions
        nearest = min(positions, key=lambda name: math.dist(point, positions[name]))
        if math.dist(point, positions[nearest]) > _POSITION_REACH:
            positions[nearest := f"stray-{len(positions)}"] = point
        return nearest
