"""Temporal projection: what would come of taking steps one at a time, with the clock and the rules."""

from __future__ import annotations

from nsplan.budget import checkpoint
from nsplan.execution.trajectory import Trajectory
from nsplan.pddl import Problem, Step
from nsplan.pddl.model.temporal import Timing
from nsplan.pddl.state.simulator import Simulator


class Projection:
    """An imagined run from a problem's initial state."""

    def __init__(self, problem: Problem) -> None:
        self.trajectory = Trajectory(Simulator(problem))
        self.trajectory.set_clock(0)
        self.trajectory.observe()

    def take(self, step: Step, not_before: float = 0) -> Timing | None:
        """Take the step if it can run and breaks no rule."""
        checkpoint()
        trajectory, mark = self.trajectory, self.trajectory.mark()
        if trajectory.must_wait_for(not_before):
            trajectory.wait_until(not_before)
            trajectory.observe()
        start = trajectory.now
        if trajectory.take(step):
            trajectory.observe()
            if not trajectory.broken:
                return Timing(start, trajectory.now - start or None)
        trajectory.back_to(mark)
        return None

    def has_succeeded(self) -> bool:
        simulator, monitor = self.trajectory.simulator, self.trajectory.monitor
        return (
            simulator.holds(simulator.problem.goal)
            and not self.trajectory.broken
            and not monitor.unfinished()
        )
