"""Keeps the best valid plan so far for a problem with preferences."""

from __future__ import annotations

import math
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.pddl import Plan, Problem, validate
from nsplan.result import Result

# A plan that comes at the deadline still gets this long to be replayed.
_REPLAY_SECONDS = 2


class Choice:
    """The first result is kept even if its plan is invalid, so that its planner gets the blame."""

    def __init__(self, problem: Problem, first: Result) -> None:
        self.problem, self._best = problem, first
        self.is_optimal = False
        self._rank = self._rank_of(self.plan)
        self.is_valid = self._rank is not None

    @property
    def plan(self) -> Plan:
        assert self._best.plan is not None
        return self._best.plan

    def result(self) -> Result:
        # Without a metric a plan's cost is its length or makespan, of which nothing was proved.
        has_metric = bool(self.problem.metric or self.problem.minimize_cost)
        return replace(self._best, is_optimal=self.is_optimal and has_metric)

    def offer(self, result: Result | None) -> bool:
        """Whether its plan is better, and so is kept."""
        if result is None or result.plan is None or not (rank := self._rank_of(result.plan)):
            return False
        self.is_optimal |= result.is_optimal
        if self._rank and rank >= self._rank:
            return False
        self._best, self._rank = result, rank
        return True

    def _rank_of(self, plan: Plan) -> tuple[float, float] | None:
        with Budget(_REPLAY_SECONDS + len(plan) / 1000).enforced():
            verdict = validate(self.problem, plan)
        if not verdict:
            return None
        if verdict.cost is None:
            return math.inf, len(plan)
        if metric := self.problem.metric:
            return -verdict.cost if metric.is_maximized else verdict.cost, len(plan)
        return (
            (verdict.cost, len(plan)) if self.problem.minimize_cost else (len(verdict.violated), verdict.cost)
        )
