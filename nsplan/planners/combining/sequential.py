"""Plans a temporal problem with each action as one step, and schedules the steps afterwards."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.protocol import Planner, attempt, features_of, require_planners
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.result import Result
from nsplan.rewriting.time import in_single_steps, without_clock


class Sequential:
    """Plans a temporal problem with each action as one step, and then schedules the steps.

    The schedule chooses the order on each lock and capacity. It gives up where actions must overlap, or
    where no schedule of its steps is found to meet the deadlines. It never calls a temporal problem
    unsolvable.

    Args:
        planner: Finds the steps. The default is `Decompose()`.
        quick: Whether to take the first schedule that is valid, rather than search for a shorter one.
    """

    def __init__(self, planner: Planner | None = None, *, quick: bool = False) -> None:
        self.planner = Decompose() if planner is None else planner
        self.quick = quick
        require_planners(self.planner)

    @property
    def features(self) -> frozenset[Feature]:
        """Time and constraints, and what `planner` supports."""
        return features_of(self.planner) | {Feature.TIME, Feature.CONSTRAINTS}

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Find the steps and schedule them. A problem without time goes to `planner` as it is."""
        if Feature.TIME not in problem.features:
            return attempt(self.planner, problem, budget)
        schedule = partial(rescheduled, problem, budget=budget, quick=self.quick)
        rewrite = replace(without_clock(problem), way_back=schedule).then(in_single_steps)
        result = attempt(self.planner, rewrite.problem, budget)
        with budget.journal.stage("schedule") if result.plan is not None else nullcontext():
            return rewrite.back(result)
