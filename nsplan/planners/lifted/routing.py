"""Decides when to search without grounding."""

from __future__ import annotations

from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.combining.route import estimate_size
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.result import Result

# The lifted search gets about the time that grounding would take.
_EFFORT_PER_GROUND_ACTION = 30


@dataclass(frozen=True)
class LiftedFirst:
    """Tries `Lifted` before `planner` if there are more than `size` ground actions.

    It also takes an action with at least this many `parameters`, which is quicker to find out.
    """

    planner: Planner
    size: float
    parameters: int = 0
    max_effort: float = 1e6

    def solve(self, problem: Problem, budget: Budget) -> Result:
        is_wide = any(len(action.parameters) >= self.parameters for action in problem.domain.actions.values())
        if is_wide and (size := estimate_size(problem)) > self.size:
            # Loaded late, so that other tasks do not pay for it.
            from nsplan.planners.lifted.planner import Lifted

            lifted = Lifted(effort=min(_EFFORT_PER_GROUND_ACTION * size, self.max_effort))
            result = attempt(lifted, problem, budget.share(budget.remaining / 2))
            if is_final(result):
                return result
            budget.journal.note("route", f"Lifted: {result.message}")
        return attempt(self.planner, problem, budget)
