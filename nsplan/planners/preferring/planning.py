"""A plan for the hard goals and rules first, and then a bounded search for one that the metric prefers.

The ground search takes tasks without time or a soft `at-most-steps`, and hardening what that cannot take or
finish. A plan is optimal if the exhaustive search ends, if it gives up only what any plan must, or if every
better set of preferences is proved to have no plan.
"""

from __future__ import annotations

import math
import time
from contextlib import suppress
from typing import NamedTuple

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Plan, Problem, validate
from nsplan.planners.preferring.choice import Choice
from nsplan.planners.preferring.ground import ground_search
from nsplan.planners.preferring.hardening import Hardening, Solve
from nsplan.planners.preferring.wishes import Wishes
from nsplan.result import Result, solved_by
from nsplan.rewriting.insisting import insisting

# The share of the time left that may go into preferences.
_SHARE = 0.75
# With this many preferences, asking the planner for all at once is quicker than searching among them.
_MANY = 50


class _Effort(NamedTuple):
    ground: float = 5e6
    """A million is about a second."""
    patience: float = 1.5e6
    """How much of that may bring nothing."""
    hardening_seconds: float = 10


def solve_preferring(problem: Problem, solve: Solve, budget: Budget) -> Result:
    """`solve` is shown only problems without preferences."""
    hard, started = insisting(problem), time.monotonic()
    if Feature.TIME not in problem.features and validate(hard.problem, ()):
        first = solved_by("preferences", Plan())
    else:
        first = hard.back(solve(hard.problem, budget))
    if first.plan is None or not (choice := Choice(problem, first)).is_valid:
        return first
    _search(choice, solve, budget.share(budget.remaining * _SHARE), time.monotonic() - started, _Effort())
    return choice.result()


def improve_preferring(problem: Problem, result: Result, solve: Solve, budget: Budget) -> Result:
    """The same search from this result's plan, for as long as the budget lasts."""
    choice = Choice(problem, result)
    _search(choice, solve, budget, 0, _Effort(math.inf, math.inf, budget.remaining))
    return choice.result()


def _search(choice: Choice, solve: Solve, budget: Budget, first_seconds: float, effort: _Effort) -> None:
    with budget.journal.stage("prefer"), suppress(OutOfTime, MemoryError), budget.enforced():
        wishes = Wishes(choice.problem, budget)
        hardening = Hardening(choice, wishes, solve, first_seconds)
        hardening.settle()
        if wishes.is_exact and len(wishes.places) >= _MANY and not choice.is_optimal:
            hardening.try_all(budget.share(budget.remaining / 3))
        if choice.is_optimal:
            return
        is_thorough = _search_ground(choice, hardening, budget, effort)
        hardening.settle()
        if not (is_thorough or choice.is_optimal):
            hardening.try_all(share := budget.share(effort.hardening_seconds))
            if not choice.is_optimal:
                hardening.run(share)


def _search_ground(choice: Choice, hardening: Hardening, budget: Budget, effort: _Effort) -> bool:
    """Whether it gave each preference a fair try."""
    if (search := ground_search(choice.problem, budget)) is None:
        return False
    try:
        for _ in search.run(choice.plan, effort.ground, effort.patience):
            choice.offer(search.result())
            hardening.settle()
            if choice.is_optimal:
                break
    finally:
        choice.offer(search.result())
    return search.has_tried_each
