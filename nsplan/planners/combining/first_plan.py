"""How the default planner finds a first plan with time or numbers."""

from __future__ import annotations

import math
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.pddl import Feature, Problem
from nsplan.planners.combining.contest import Contest
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.combining.route import Route
from nsplan.planners.deadlines.own import OwnPlanner
from nsplan.planners.programs.kairos.planner import Kairos
from nsplan.planners.programs.kairos.program import ELSEWHERE, packaged_program
from nsplan.planners.protocol import attempt, is_final
from nsplan.planners.search.stepwise import Stepwise
from nsplan.result import Result, Status


def first_plan(problem: Problem, budget: Budget, race: bool, is_thorough: bool) -> Result:
    """Decomposition with each action as one step, and Kairos on the whole problem: at once, or in turn.

    What neither solves is left to a short search of nsplan's own.
    """
    program = packaged_program()
    own = OwnPlanner(is_thorough, fallback=program is None)
    if program is None:
        result = attempt(own, problem, budget)
    elif race and Feature.TIME in problem.features:
        result = Contest(program, is_thorough).solve(problem, budget)
    else:
        kairos = Lenient(Kairos(path=program))
        result = attempt(
            Race(own, kairos) if race else Route(own, kairos, limits=[math.inf]), problem, budget
        )
    if own.missed and not is_final(result):
        result = replace(result, message=own.missed)
    if result.status == Status.GAVE_UP and is_final(last := attempt(Stepwise(), problem, budget)):
        return last
    if program or result.status != Status.GAVE_UP:
        return result
    return replace(result, message=f"{result.message}. Kairos may find a plan: {ELSEWHERE}")
