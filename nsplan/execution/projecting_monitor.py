"""Monitors a plan with constraints, numbers or time, which an index of facts cannot cover."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from nsplan.budget import Budget
from nsplan.execution.belief import Belief
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.projection import Projection
from nsplan.pddl import Formula, Problem, Step
from nsplan.pddl.model.temporal import TimedPlan, Timing


class ProjectingMonitor(PlanMonitor):
    """After a surprise, all the rest is replayed: with its rules, its clock, and the worst drift seen."""

    def __init__(
        self, belief: Belief, plan: Sequence[Step], goal: Formula, budget: Budget, is_final: bool
    ) -> None:
        super().__init__(belief.simulator, plan, goal, budget)
        self._belief, self._is_final = belief, is_final
        timings = plan.timings if isinstance(plan, TimedPlan) else [Timing(0)] * len(plan)
        self._starts = [belief.trajectory.now + timing.start for timing in timings]

    @property
    def idle_until(self) -> float | None:
        start = self._starts[self._cursor]
        return start if not self.detour and self._belief.trajectory.must_wait_for(start) else None

    def _delay(self, position: int) -> float:
        return self._starts[position] - self._belief.trajectory.now

    def is_risky(self, step: Step) -> bool:
        drift = self._belief.drift
        if not (worst := drift.margins()[0]) or not self.simulator.problem.constraints:
            return False
        return not Projection(drift.applied(self._belief.problem(self.goal, self._is_final), worst)).take(
            step
        )

    def survives_delay(self) -> bool:
        return self.works()

    def works(self) -> bool:
        return self.rejoin(list(self.detour)) is not None

    def rejoin(self, detour: Sequence[Step]) -> list[Step] | None:
        problem, drift = self._belief.problem(self.goal, self._is_final), self._belief.drift
        worst = drift.margins()[0]
        for length in range(len(detour) + 1):
            skipped = self._project(problem, detour[:length])
            if skipped is None:
                continue
            if not worst or self._project(drift.applied(problem, worst), detour[:length]) == skipped:
                self.detour = deque(detour[:length])
                self._skipped |= skipped
                self.disturbed.update(*(self._sets[position] for position in skipped))
                return [self.plan[position] for position in sorted(skipped)]
        return None

    def _project(self, problem: Problem, detour: Sequence[Step]) -> set[int] | None:
        """The steps that must be left out, if the goal is reached without them."""
        projection, now, skipped = Projection(problem), self._belief.trajectory.now, set()
        if not all(projection.take(step) for step in detour):
            return None
        for position in range(self._cursor, len(self.plan)):
            self._budget.check()
            if position in self._skipped:
                continue
            if not projection.take(self.plan[position], self._starts[position] - now):
                skipped.add(position)
        return skipped if projection.has_succeeded() else None
