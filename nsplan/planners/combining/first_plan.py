"""How the default planner finds a first plan with time or numbers."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from nsplan.budget import Budget
from nsplan.pddl import Feature, Problem
from nsplan.pddl.logic.action_regression import CannotRegressError
from nsplan.planners.combining.entrant import Entrant
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.combining.route import Route, estimate_size
from nsplan.planners.numeric.planner import NumericSearch
from nsplan.planners.programs.kairos.planner import Kairos
from nsplan.planners.programs.kairos.program import ELSEWHERE, packaged_program
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.result import Result, Status

# Efforts of the search with numbers: for a subproblem, before decomposition, and before Kairos's turn.
_SUBPROBLEM, _BRIEF, _BEFORE_KAIROS = 30_000, 100_000, 1_500_000
# Where a failure should come soon, and at most.
_MODEST, _FULL = 3_000_000, 30_000_000
# Up to this many ground actions, searching the whole problem has better prospects than decomposing it.
_SMALL = 3000
# Kairos runs a second kind of search on a second thread. A larger task needs that core to be decomposed.
_MOST_FOR_TWO_THREADS = 30_000
_DECOMPOSING_SECONDS, _GRACE_SECONDS = 0.5, 0.1
# On a larger task, decomposition has the interpreter to itself for this long.
_HEAD_START_SECONDS = 1


def first_plan(
    problem: Problem, budget: Budget, race: bool, is_thorough: bool, decomposes_first: bool
) -> Result:
    """nsplan's own planners, and Kairos on the whole problem: at once, or in turn.

    What neither solves is left to a short search on the validator's own state.
    """
    program = packaged_program()
    try:
        if Feature.TIME in problem.features:
            result = _with_time(problem, budget, program, race, is_thorough)
        else:
            is_small = not decomposes_first and estimate_size(problem) <= _SMALL
            result = _WithNumbers(program, is_thorough, is_small, race).solve(problem, budget)
    except CannotRegressError as error:
        result = Result(Status.GAVE_UP, message=str(error))
    if result.status != Status.GAVE_UP:
        return result
    from nsplan.planners.search.stepwise import Stepwise

    if is_final(last := attempt(Stepwise(), problem, budget)):
        return last
    return (
        result
        if program
        else replace(result, message=f"{result.message}. Kairos may find a plan: {ELSEWHERE}")
    )


def _search_briefly(problem: Problem, budget: Budget) -> Result:
    return attempt(NumericSearch(_SUBPROBLEM), problem, budget)


def _with_time(
    problem: Problem, budget: Budget, program: Path | None, race: bool, is_thorough: bool
) -> Result:
    from nsplan.planners.combining.contest import Contest
    from nsplan.planners.deadlines.own import OwnPlanner

    if race and program:
        return Contest(program, is_thorough).solve(problem, budget)
    own = OwnPlanner(is_thorough, fallback=program is None)
    rivals = [Lenient(Kairos(path=program))] if program else []
    result = attempt(Route(own, *rivals, limits=[math.inf]), problem, budget)
    return replace(result, message=own.missed) if own.missed and not is_final(result) else result


class _WithNumbers:
    """For one call. A task that `is_small` is searched whole before it is decomposed."""

    def __init__(self, program: Path | None, is_thorough: bool, is_small: bool, race: bool) -> None:
        self._program, self._is_thorough = program, is_thorough
        self._search, self._effort = NumericSearch(_BRIEF), _FULL if is_thorough else _MODEST
        self._is_small, self._is_racing = is_small, bool(race and program)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        own, kairos = Entrant(self._run_own, "Decompose"), Entrant(self._run_kairos, "Kairos")
        if self._is_racing:
            if not self._is_small:
                return attempt(Race(own, kairos), problem, budget)
            # The grace compares steps or costs. A metric gets its turn later.
            grace = (lambda _: _GRACE_SECONDS) if self._is_thorough and not problem.metric else None
            return attempt(Race(own, kairos, 0, grace), problem, budget)
        if not self._program:
            self._limit_effort(budget)
            return attempt(own, problem, budget)
        # Without a timeout Kairos's turn may never end, so the search gets further before it.
        effort, self._effort = self._effort, _BEFORE_KAIROS if budget.remaining == math.inf else _BRIEF
        result = attempt(own, problem, budget.share(budget.remaining / 2))
        if is_final(result):
            return result
        self._effort = effort
        return attempt(Route(kairos, Entrant(self._search_on, "Search"), limits=[math.inf]), problem, budget)

    def _run_own(self, problem: Problem, budget: Budget) -> Result:
        if not self._is_small:
            pair = Entrant(self._decompose, "Decompose"), Entrant(self._search_on, "Search")
            both = Race(*pair, _HEAD_START_SECONDS) if self._is_racing else Route(*pair, share=1)
            return attempt(both, problem, budget)
        if (brief := attempt(self._search, problem, budget)).solved:
            return brief
        from nsplan.planners.decompose.planner import Decompose
        from nsplan.planners.proofs import Proofs

        # The proofs word a reason better than a search can.
        planners: list[Planner] = [Proofs()]
        if not is_final(brief):
            planners.append(Decompose(Entrant(_search_briefly, "Search"), fallback=False))
        for planner in planners:
            share = budget.share(_DECOMPOSING_SECONDS if self._is_racing else None)
            if is_final(result := attempt(planner, problem, share)):
                return result
        return brief if is_final(brief) else self._search_on(problem, budget)

    def _decompose(self, problem: Problem, budget: Budget) -> Result:
        from nsplan.planners.deadlines.own import OwnPlanner

        return attempt(OwnPlanner(explains=False, fallback=False), problem, budget)

    def _search_on(self, problem: Problem, budget: Budget) -> Result:
        self._search.effort = self._effort
        return attempt(self._search, problem, budget)

    def _run_kairos(self, problem: Problem, budget: Budget) -> Result:
        threads = 2 if self._is_racing and estimate_size(problem) <= _MOST_FOR_TWO_THREADS else 1
        result = attempt(Lenient(Kairos(path=self._program, threads=threads)), problem, budget)
        if result.status == Status.GAVE_UP:
            self._limit_effort(budget)
        return result

    def _limit_effort(self, budget: Budget) -> None:
        """Without a timeout, a search that is left alone gives up soon."""
        if budget.remaining == math.inf:
            self._effort = min(self._effort, _MODEST)
            self._search.effort = min(self._search.effort, _MODEST)
