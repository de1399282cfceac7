"""The tabletop with your own objects and obstacles, which can say whether a step is possible."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, Self

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.pddl import And, Atom, Problem, Step, parse_condition
from nsplan.perception.sighting import Pose
from nsplan.planners.feasible import Infeasible
from nsplan.worlds.bullet import Vector
from nsplan.worlds.tabletop.arm import HERTZ, PAYLOAD, Arm
from nsplan.worlds.tabletop.placing import place
from nsplan.worlds.tabletop.rehearsal import Rehearsal
from nsplan.worlds.tabletop.shapes import Shape
from nsplan.worlds.tabletop.stage import Stage

_SPOT_REACH = 0.02
_UPRIGHT = math.radians(15)


class ClutteredTabletop:
    """The arm moves `objects` among `spots`, which are points (x, y), in the `clutter` domain.

    `obstacles` are fixed. An object that starts at a point has a spot there, `NAME_start`.
    """

    is_simulation = True

    def __init__(
        self,
        objects: Mapping[str, Shape],
        spots: Mapping[str, Vector],
        obstacles: Mapping[str, Shape] | None = None,
    ) -> None:
        obstacles = {} if obstacles is None else obstacles
        self.spots, feet = place(objects, spots, obstacles)
        self.domain = open_domain("clutter")
        self._items, self._obstacles = list(objects), list(obstacles)
        self._stage = stage = Stage(objects, obstacles, feet)
        self._rehearsal = Rehearsal(Stage(objects, obstacles, feet))
        self._arm = Arm(stage.sim, self._wait)
        self._arm.jump(self._rehearsal.at_home, stage.home)
        self._arm.move(stage.home)

    def locate(self, name: str) -> tuple[Vector, float]:
        """The point under an object's middle, and its tilt from upright in radians."""
        if name not in self._stage.solids:
            raise InputError(f"there is no object '{name}'; there are {', '.join(self._stage.solids)}")
        return self._stage.locate(name)

    def problem(self, goal: str) -> Problem:
        """The problem of reaching a goal, given in PDDL, from what is seen now."""
        facts = frozenset(self._facts())
        problem = Problem("clutter", self.domain.domain, self._objects(), facts, And())
        return replace(problem, goal=parse_condition(problem, goal))

    def observe(self) -> Observation:
        return Observation(self._facts(), objects=self._objects())

    def feasible(self, step: Step, state: Collection[Atom]) -> Literal[True] | Infeasible:
        """Whether the arm reaches the spot, and it and its load touch nothing on the way. Nothing moves.

        The objects stand where `state` says, in a second simulation. The arm goes from its home pose, over
        them at one height, straight down, and back. An object in the way rules the step out wherever its `at`
        fact holds. Any other cause, an obstacle or a fallen object included, rules it out in every state.
        """
        item, spot = self._arguments(step)
        twin, solid = self._rehearsal.stage, self._stage.solids[item]
        if solid.grip is None:
            return Infeasible(f"{item} has no surface over its middle for the cup", facts=[])
        if solid.mass > PAYLOAD:
            return Infeasible(f"{item} weighs more than the {PAYLOAD:g} kg that the cup holds", facts=[])
        causes = {atom.args[0]: atom for atom in state if atom.predicate == "at"}
        for name, atom in causes.items():
            twin.stand(name, self._foot(name, atom.args[1]))
        fallen = [name for name in self._items if name != item and name not in causes]
        for name in fallen:
            lying = self._stage.sim.getBasePositionAndOrientation(self._stage.solids[name].body)
            twin.sim.resetBasePositionAndOrientation(twin.solids[name].body, *lying)
        others = [*self._obstacles, *fallen, *sorted(causes.keys() - {item})]
        in_reach, hits = self._rehearsal.visit(item, self._grasp(step), others)
        if not in_reach:
            return Infeasible(f"{spot} is out of the arm's reach", facts=[])
        # What cannot be moved comes first, since it rules the step out in every state.
        if blocker := next((name for name in others if name in hits), None):
            facts = [causes[blocker]] if blocker in causes else []
            return Infeasible(f"{hits[blocker]} would hit {blocker}", facts=facts)
        return True

    def step(self, step: Step) -> Outcome:
        (item, _), arm, home = self._arguments(step), self._arm, self._stage.home
        if self._holding() != (item if step.name == "put" else None):
            return Outcome(False, f"the arm holds {self._holding() or 'nothing'}")
        pose = self._grasp(step)
        arm.move(pose._replace(z=home.z))
        arm.lower(pose)
        if step.name == "pick":
            arm.suck([self._stage.solids[item].body], flatten=False)
        else:
            self._wait(HERTZ // 20)
            arm.release()
        arm.rise(home.z)
        arm.move(home)
        self._wait(HERTZ // 4)
        return Outcome(False, "the cup is empty") if step.name == "pick" and arm.held is None else Outcome()

    def close(self) -> None:
        self._stage.sim.close()
        self._rehearsal.stage.sim.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _arguments(self, step: Step) -> tuple[str, str]:
        is_known = len(step.args) == 2 and step.args[0] in self._items and step.args[1] in self.spots
        if step.name not in ("pick", "put") or not is_known:
            raise InputError(f"{step} does not pick or put an object of this table at one of its spots")
        return step.args[0], step.args[1]

    def _grasp(self, step: Step) -> Pose:
        item, spot = step.args
        x, y = self._foot(item, spot)[:2] if step.name == "pick" else self.spots[spot]
        solid = self._stage.solids[item]
        return Pose(x, y, solid.grip or solid.height)

    def _foot(self, item: str, spot: str) -> Vector:
        """Where the item truly stands if it is at the spot, else where it would be put."""
        foot, _ = self._stage.locate(item)
        is_there = item != self._holding() and math.dist(foot[:2], self.spots[spot]) < _SPOT_REACH
        return (*(foot[:2] if is_there else self.spots[spot]), 0)

    def _holding(self) -> str | None:
        return next((name for name in self._items if self._stage.solids[name].body == self._arm.held), None)

    def _objects(self) -> dict[str, str]:
        return dict.fromkeys(self._items, "item") | dict.fromkeys(self.spots, "spot")

    def _facts(self) -> list[Atom]:
        """An item that has fallen is at no spot. One that has slid away gets a new spot."""
        held, standing = self._holding(), dict[str, str]()
        for name in self._items:
            foot, tilt = self._stage.locate(name)
            if name == held or tilt > _UPRIGHT or abs(foot[2]) > _SPOT_REACH:
                continue
            distance, spot = min((math.dist(foot[:2], point), spot) for spot, point in self.spots.items())
            if distance > _SPOT_REACH:
                self.spots[spot := f"stray-{len(self.spots)}"] = foot[0], foot[1]
            standing[name] = spot
        return [
            Atom("holding", (held,)) if held else Atom("arm-empty", ()),
            *(Atom("at", pair) for pair in standing.items()),
            *(Atom("free", (spot,)) for spot in self.spots if spot not in standing.values()),
        ]

    def _wait(self, ticks: int) -> None:
        advance = self._stage.sim.stepSimulation
        for _ in range(ticks):
            advance()
