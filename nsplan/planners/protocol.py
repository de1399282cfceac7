"""What a planner is, and the one way in which planners are called."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol, runtime_checkable

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError
from nsplan.pddl import Plan, Problem
from nsplan.pddl.plan_reader import as_plan
from nsplan.result import Result, Status


@runtime_checkable
class Planner(Protocol):
    """Turns a problem into a result. It calls `budget.check()` now and then, which ends it in time."""

    def solve(self, problem: Problem, budget: Budget) -> Result: ...


def require_planners(*candidates: object) -> None:
    for candidate in candidates:
        if isinstance(candidate, type) or not isinstance(candidate, Planner):
            raise InputError(f"expected a planner, such as FastDownward(), found {candidate!r}")


def attempt(planner: Planner, problem: Problem, budget: Budget) -> Result:
    """Run a planner. The end of its budget becomes a status, and each step gets an origin."""
    try:
        budget.check()
        with budget.enforced():
            result = planner.solve(problem, budget)
    except OutOfTime:
        return Result(Status.TIMEOUT, message="no plan was found in time")
    if result.solved and not isinstance(result.plan, Plan):
        result = replace(result, plan=as_plan(problem, result.plan or ()))
    if result.plan and len(result.origins) != len(result.plan):
        result = replace(result, origins=(type(planner).__name__,) * len(result.plan))
    return result


def is_final(result: Result) -> bool:
    """Whether asking another planner would be pointless."""
    return result.status in (Status.SOLVED, Status.UNSOLVABLE)
