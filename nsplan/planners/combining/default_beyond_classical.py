"""The default planner for problems with time or numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Feature, Problem, TimedPlan
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.combining.route import Route
from nsplan.planners.combining.sequential import Sequential
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.programs.kairos.planner import Kairos
from nsplan.planners.programs.kairos.program import ELSEWHERE, packaged_program
from nsplan.planners.proofs import Proofs
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.planners.search.stepwise import Stepwise
from nsplan.result import Result, Status


@dataclass(frozen=True)
class _OrProof:
    """Where `planner` gives up, a proof is looked for. A rival's search goes on meanwhile."""

    planner: Planner

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if (result := attempt(self.planner, problem, budget)).status != Status.GAVE_UP:
            return result
        proof = attempt(Proofs(), problem, budget)
        return proof if proof.status == Status.UNSOLVABLE else result


def solve_beyond_classical(problem: Problem, budget: Budget, race: bool) -> Result:
    """Whoever finds the steps of a timed plan, they are then scheduled."""
    result = _steps(problem, budget, race)
    if not isinstance(result.plan, TimedPlan):
        return result
    with budget.journal.stage("schedule"):
        shorter = rescheduled(problem, result, budget)
    return shorter if shorter.solved else result


def _steps(problem: Problem, budget: Budget, race: bool) -> Result:
    """Decomposition with each action as one step, and Kairos on the whole problem: at once, or in turn.

    What neither solves is left to a short search of nsplan's own.
    """
    program = packaged_program()
    planner: Planner = _OrProof(Sequential(Decompose(fallback=program is None), quick=True))
    if program:
        kairos = Lenient(Kairos(path=program))
        planner = Race(planner, kairos) if race else Route(planner, kairos, limits=[math.inf])
    result = attempt(planner, problem, budget)
    if result.status == Status.GAVE_UP and is_final(last := attempt(Stepwise(), problem, budget)):
        return last
    if program or result.status != Status.GAVE_UP:
        return result
    return replace(result, message=f"{result.message}. Kairos may find a plan: {ELSEWHERE}")
