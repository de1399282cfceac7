"""Keeps the best of the schedules that the validator accepts."""

from __future__ import annotations

from dataclasses import replace

from nsplan.pddl import Problem, Step, TimedPlan, Timing, validate
from nsplan.planners.scheduling.network import ticks
from nsplan.result import Result

# A smaller share of the makespan is not worth a replay.
_LEAST_GAIN = 1e-5


class Best:
    """The best valid plan so far, or else the one that was given."""

    def __init__(self, problem: Problem, result: Result) -> None:
        assert isinstance(result.plan, TimedPlan)
        self.problem, self.result, self.plan = problem, result, result.plan
        verdict = validate(problem, result.plan)
        self.is_valid, self._cost = verdict.valid, verdict.cost

    def offer(self, timed: list[tuple[Step, Timing]], origins: tuple[str, ...]) -> bool:
        """Take the plan if it is shorter, and no worse by the metric. False if it is found invalid."""
        plan = TimedPlan(timed)
        if self.is_valid and plan.makespan >= self.plan.makespan * (1 - _LEAST_GAIN):
            return True
        if not (verdict := validate(self.problem, plan)):
            return False
        if not (self.is_valid and self._is_dearer(verdict.cost)):
            order = sorted(range(len(origins)), key=lambda task: timed[task][1].start)
            origins = tuple(origins[task] for task in order)
            self.result = replace(self.result, plan=plan, origins=origins, subgoals=())
            self.plan, self.is_valid, self._cost = plan, True, verdict.cost
        return True

    def _is_dearer(self, cost: float | None) -> bool:
        if cost is None or self._cost is None or not (metric := self.problem.metric):
            return False
        return ticks(cost - self._cost) * (-1 if metric.direction == "maximize" else 1) > 0
