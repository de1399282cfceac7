"""The default planner for problems with time or numbers."""

from __future__ import annotations

import math
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.kairos.planner import Kairos
from nsplan.planners.kairos.program import ELSEWHERE, packaged_program
from nsplan.planners.protocol import attempt
from nsplan.planners.race import Race
from nsplan.planners.route import Route
from nsplan.planners.sequential import Sequential
from nsplan.result import Result, Status


def solve_beyond_classical(problem: Problem, budget: Budget, race: bool) -> Result:
    """Decomposition with each action as one step, and Kairos on the whole problem: at once, or in turn."""
    if (program := packaged_program()) is None:
        result = attempt(Sequential(Decompose()), problem, budget)
        if result.status != Status.GAVE_UP:
            return result
        return replace(result, message=f"{result.message}. Kairos may find a plan: {ELSEWHERE}")
    own, kairos = Sequential(Decompose(fallback=False)), Kairos(path=program)
    return attempt(Race(own, kairos) if race else Route(own, kairos, limits=[math.inf]), problem, budget)
