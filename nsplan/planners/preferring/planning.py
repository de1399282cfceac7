"""A plan for the hard goals and rules first, and then a bounded search for one that the metric prefers."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from functools import cached_property

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Plan, Problem, validate
from nsplan.planners.preferring.choice import Choice
from nsplan.planners.preferring.ground import ground_search
from nsplan.planners.preferring.hardening import Hardening, Solve
from nsplan.result import Result, solved_by
from nsplan.rewriting.insisting import insisting

# The share of the time left that may go into preferences.
_SHARE = 0.75
# The ground search's effort, and how much of it may bring nothing. A million is about a second.
_EFFORT, _PATIENCE = 5e6, 1.5e6
_HARDENING_SECONDS = 10
# With this many preferences, asking the planner for all at once is quicker than searching among them.
_MANY = 50


def solve_preferring(problem: Problem, solve: Solve, budget: Budget) -> Result:
    """`solve` is shown only problems without preferences."""
    hard, started = insisting(problem), time.monotonic()
    if Feature.TIME not in problem.features and validate(hard.problem, ()):
        first = solved_by("preferences", Plan())
    else:
        first = hard.back(solve(hard.problem, budget))
    if first.plan is None or not (choice := Choice(problem, first)).is_valid:
        return first
    search = _Search(choice, solve, budget.share(budget.remaining * _SHARE), time.monotonic() - started)
    search.run(_EFFORT, _PATIENCE, _HARDENING_SECONDS)
    return choice.result()


def improve_preferring(problem: Problem, result: Result, solve: Solve, budget: Budget) -> Result:
    """The same search from this result's plan, for as long as the budget lasts."""
    choice = Choice(problem, result)
    _Search(choice, solve, budget, 0).run(math.inf, math.inf, budget.remaining)
    return choice.result()


class _Search:
    def __init__(self, choice: Choice, solve: Solve, budget: Budget, first_seconds: float) -> None:
        self._choice, self._solve, self._budget, self._first_seconds = choice, solve, budget, first_seconds

    @cached_property
    def _hardening(self) -> Hardening:
        return Hardening(self._choice, self._solve, self._budget, self._first_seconds)

    def run(self, effort: float, patience: float, hardening_seconds: float) -> None:
        choice, budget = self._choice, self._budget
        with budget.journal.stage("prefer"), suppress(OutOfTime, MemoryError), budget.enforced():
            hardening = self._hardening
            if hardening.is_exact and not 0 < len(hardening.wishes) < _MANY:
                hardening.try_all(budget.share(budget.remaining / 2))
            if choice.is_optimal or self._search_ground(effort, patience) or choice.is_optimal:
                return
            hardening.run(budget.share(hardening_seconds))

    def _search_ground(self, effort: float, patience: float) -> bool:
        """Whether it gave each preference a fair try."""
        if (search := ground_search(self._choice.problem, self._budget)) is None:
            return False
        try:
            search.run(self._choice.plan, effort, patience)
        finally:
            self._choice.offer(search.result())
        return search.has_tried_each
