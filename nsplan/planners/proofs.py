"""Proofs that a problem with time or numbers has no plan, where a search could only give up."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from nsplan.analysis.structure.forbidden import is_cut_off
from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.analysis.structure.shortages import find_shortage, has_scarce_numbers
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import And, Feature, Problem
from nsplan.pddl.model.formulas import comparisons
from nsplan.planners.deadlines.lateness import find_lateness
from nsplan.planners.obstacles import find_obstacle
from nsplan.planners.protocol import attempt
from nsplan.planners.search.planner import Search
from nsplan.result import Result, Status
from nsplan.rewriting.numbers import without_numbers
from nsplan.rewriting.relaxation import without_deletes

_MAX_ACTIONS = 20_000
_LATENESS_SECONDS = 3
_BRIEF_EFFORT = 1e5


class Proofs:
    """A planner that can only prove that there is no plan. A proof holds however steps overlap."""

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        relaxed = without_deletes(problem)
        result = relaxed.back(attempt(Search(effort=0), relaxed.problem, budget))
        if result.status == Status.UNSOLVABLE:
            return result
        if is_cut_off(problem, budget):
            return Result(Status.UNSOLVABLE, message="no plan reaches the goal and keeps the constraints")
        if obstacle := find_obstacle(problem, budget):
            return Result(Status.UNSOLVABLE, message=obstacle)
        if is_impossible_at_any_numbers(problem, budget):
            return Result(Status.UNSOLVABLE, message="there is no plan, whatever the numbers")
        with suppress(OutOfTime), (share := budget.share(_LATENESS_SECONDS)).enforced():
            if lateness := find_lateness(problem, share):
                return Result(Status.UNSOLVABLE, message=lateness.message)
        with suppress(TooLarge):
            if has_scarce_numbers(problem) and (
                shortage := find_shortage(problem, reach(problem, _MAX_ACTIONS, budget)[1])
            ):
                return Result(Status.UNSOLVABLE, message=str(shortage))
        return result


def is_impossible_at_any_numbers(problem: Problem, budget: Budget) -> bool:
    """Whether a short search shows that the facts alone allow no plan. A number may have no end of values."""
    domain = problem.domain
    if problem.features - {Feature.CONSTRAINTS} != {Feature.NUMBERS}:
        return False
    # A comparison in these may be needed both ways.
    conditions = [effect.condition for effect in domain.effects]
    conditions += [rule.body for stratum in domain.strata for rule in stratum]
    if any(any(comparisons(condition)) for condition in conditions):
        return False
    rules = tuple(rule for rule in problem.constraints if not any(comparisons(And(rule.conditions))))
    plain = without_numbers(replace(problem, constraints=rules, metric=None)).problem
    return attempt(Search(effort=_BRIEF_EFFORT), plain, budget).status == Status.UNSOLVABLE
