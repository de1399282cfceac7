"""The default planner for problems with time or numbers."""

from __future__ import annotations

import math
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.combining.race import Race
from nsplan.planners.combining.route import Route
from nsplan.planners.combining.sequential import Sequential
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.programs.kairos.planner import Kairos
from nsplan.planners.programs.kairos.program import ELSEWHERE, packaged_program
from nsplan.planners.protocol import Planner, attempt
from nsplan.planners.relaxation import is_out_of_reach
from nsplan.result import Result, Status


def solve_beyond_classical(problem: Problem, budget: Budget, race: bool) -> Result:
    """Decomposition with each action as one step, and Kairos on the whole problem: at once, or in turn."""
    program = packaged_program()
    planner: Planner = Sequential(Decompose(fallback=program is None))
    if program:
        kairos = Kairos(path=program)
        planner = Race(planner, kairos) if race else Route(planner, kairos, limits=[math.inf])
    result = attempt(planner, problem, budget)
    if result.status != Status.GAVE_UP:
        return result
    if is_out_of_reach(problem, budget):
        return Result(Status.UNSOLVABLE, message="the goal is out of reach even if nothing is ever deleted")
    if program:
        return result
    return replace(result, message=f"{result.message}. Kairos may find a plan: {ELSEWHERE}")
