"""An arm without physics, whose primitives must be called in the right order: a test for written skills."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from nsplan.execution.robot.world import Observation
from nsplan.pddl import Problem, Step
from nsplan.pddl.state.simulator import Simulator


class Pose(NamedTuple):
    name: str


class Workcell:
    """Runs a problem of the bundled `blocksworld`."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._simulator = problem, Simulator(problem)
        self.primitives: list[Callable[..., object]] = [
            self.detect,
            self.grasp,
            self.release_on,
            self.release_on_table,
        ]

    def observe(self) -> Observation:
        return Observation(self._simulator.state())

    def detect(self, name: str) -> Pose:
        """The pose of the block with this name."""
        if not isinstance(name, str) or name not in self.problem.objects:
            raise ValueError(f"there is no block named {name!r}")
        return Pose(name)

    def grasp(self, pose: Pose) -> None:
        """Pick up the block at this pose, from the table or off another block."""
        self._move(("pick-up", "unstack"), 0, pose, "the hand must be empty and the block clear")

    def release_on(self, pose: Pose) -> None:
        """Stack the block that is already in the hand on the block at this pose."""
        self._move(("stack",), 1, pose, "the hand must hold a block, and the pose be that of another")

    def release_on_table(self) -> None:
        """Put the block that is already in the hand down on the table."""
        self._take(
            [step for step in self._simulator.applicable() if step.name == "put-down"], "the hand is empty"
        )

    def _move(self, actions: tuple[str, ...], position: int, pose: Pose, rule: str) -> None:
        if not isinstance(pose, Pose):
            raise TypeError(f"expected a pose from detect(), not {pose!r}")
        steps = self._simulator.applicable()
        self._take(
            [step for step in steps if step.name in actions and step.args[position] == pose.name], rule
        )

    def _take(self, steps: list[Step], rule: str) -> None:
        if not steps:
            raise RuntimeError(rule)
        self._simulator.apply(steps[0])
