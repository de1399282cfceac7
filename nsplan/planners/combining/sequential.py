"""Plans a temporal problem with each action as one step, and schedules the steps afterwards."""

from __future__ import annotations

from contextlib import nullcontext

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.protocol import Planner, attempt, features_of, require_planners
from nsplan.result import Result
from nsplan.rewriting.time import in_single_steps, without_clock


class Sequential:
    """Plans a temporal problem with each action as one step, and then schedules the steps.

    Each step starts as soon as those that it depends on have ended. It gives up where actions must overlap,
    or where the schedule misses a deadline. It never calls a temporal problem unsolvable.

    Args:
        planner: Finds the steps. The default is `Decompose()`.
    """

    def __init__(self, planner: Planner | None = None) -> None:
        self.planner = Decompose() if planner is None else planner
        require_planners(self.planner)

    @property
    def features(self) -> frozenset[Feature]:
        """Time and constraints, and what `planner` supports."""
        return features_of(self.planner) | {Feature.TIME, Feature.CONSTRAINTS}

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Find the steps and schedule them. A problem without time goes to `planner` as it is."""
        if Feature.TIME not in problem.features:
            return attempt(self.planner, problem, budget)
        rewrite = without_clock(problem).then(in_single_steps)
        result = attempt(self.planner, rewrite.problem, budget)
        with budget.journal.stage("schedule") if result.plan is not None else nullcontext():
            return rewrite.back(result)
