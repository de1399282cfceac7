"""For a planner that nsplan chose itself, and whose fault is no reason to fail while there are others."""

from __future__ import annotations

from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import PlannerError, UnsupportedError
from nsplan.pddl import Feature, Problem
from nsplan.planners.protocol import Planner, attempt, features_of
from nsplan.result import Result, Status


@dataclass(frozen=True)
class Lenient:
    """If `planner` crashes, refuses the problem or returns an invalid plan, it has given up."""

    planner: Planner

    @property
    def features(self) -> frozenset[Feature]:
        return features_of(self.planner)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        try:
            return attempt(self.planner, problem, budget)
        except (PlannerError, UnsupportedError) as error:
            budget.journal.note("crash", f"{type(self.planner).__name__}: {error}")
            return Result(Status.GAVE_UP, message=str(error))
