"""What a planner is, and the one way in which planners are called."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, runtime_checkable

from nsplan.budget import Budget, OutOfMemory, OutOfTime
from nsplan.errors import Finding, InputError, UnsupportedError
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.model.features import Feature
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.result import Result, Status

# The package loads its names lazily, and can do so only from its own modules.
__all__ = ["Budget", "Feature", "Planner"]


@runtime_checkable
class Planner(Protocol):
    """What turns a problem into a result. Any object with this `solve` is a planner.

    It may have `features`, the set of each `Feature` that it supports. Without that it is classical.

    It is never given a problem with a feature that it lacks. If it lacks `Feature.CONSTRAINTS` and the
    problem has no time, the constraints are compiled away. The predicates that nsplan adds, for rules, bans
    or refused steps, have names that start with `nsplan-`. A planner with `Feature.TIME` returns a
    `TimedPlan`.
    """

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Find a plan, or say why there is none. Call `budget.check()` now and then, to end in time."""
        ...


def require_planners(*candidates: object) -> None:
    """Raise `InputError` unless each candidate is a planner."""
    for candidate in candidates:
        if isinstance(candidate, type) or not isinstance(candidate, Planner):
            raise InputError(f"expected a planner, such as FastDownward(), found {candidate!r}")


def features_of(*planners: Planner) -> frozenset[Feature]:
    """What at least one of these planners declares."""
    declared = (getattr(planner, "features", ()) for planner in planners)
    # A planner may have an attribute of this name for a purpose of its own.
    sets = [names for names in declared if isinstance(names, set | frozenset | tuple | list)]
    return frozenset(feature for feature in Feature if any(feature in names for names in sets))


def lacking(planner: Planner, problem: Problem) -> frozenset[Feature]:
    """What keeps the planner from this problem. Where there is no time, monitors stand in for constraints."""
    if not problem.features:
        return frozenset()
    missing = problem.features - features_of(planner) - {Feature.PREFERENCES}
    return missing if Feature.TIME in problem.features else missing - {Feature.CONSTRAINTS}


def refusal(planners: Sequence[Planner], problem: Problem) -> UnsupportedError:
    """The error that says which of the problem's features each planner lacks."""
    reasons = [
        f"{type(p).__name__} does not support {' or '.join(sorted(lacking(p, problem)))}" for p in planners
    ]
    message = f"{'; '.join(reasons)}, which this problem has: use the default planner, or Kairos()"
    return UnsupportedError([Finding("error", message, kind="unsupported")])


def attempt(planner: Planner, problem: Problem, budget: Budget) -> Result:
    """Run a planner. The end of its budget becomes a status, and each step gets an origin."""
    has_preferences = Feature.PREFERENCES in problem.features
    if not (problem.step_limits or has_preferences) and lacking(planner, problem):
        raise refusal([planner], problem)
    try:
        budget.check()
        with budget.enforced():
            if has_preferences:
                return _preferring(planner, problem, budget)
            if problem.step_limits:
                return _within_step_limits(planner, problem, budget)
            if problem.constraints and Feature.CONSTRAINTS not in features_of(planner):
                from nsplan.rewriting.rules import without_rules

                rewrite = without_rules(problem)
                return rewrite.back(attempt(planner, rewrite.problem, budget))
            result = planner.solve(problem, budget)
    except OutOfMemory:
        return Result(Status.OUT_OF_MEMORY, message="the planner ran out of memory")
    except OutOfTime:
        return Result(Status.TIMEOUT, message="no plan was found in time")
    if result.solved and not isinstance(result.plan, Plan):
        result = replace(result, plan=as_plan(problem, result.plan or ()))
    if result.plan and len(result.origins) != len(result.plan):
        result = replace(result, origins=(type(planner).__name__,) * len(result.plan))
    return result


def _preferring(planner: Planner, problem: Problem, budget: Budget) -> Result:
    """No planner is shown preferences. It must support the rest of the problem."""
    from nsplan.planners.preferring.planning import solve_preferring
    from nsplan.rewriting.insisting import insisting

    if not problem.step_limits and lacking(planner, hard := insisting(problem).problem):
        raise refusal([planner], hard)
    return solve_preferring(problem, partial(attempt, planner), budget)


def _within_step_limits(planner: Planner, problem: Problem, budget: Budget) -> Result:
    """No planner is shown these rules, which are not PDDL3.

    A counter multiplies the states to search, so a limit gets one only once a plan has gone over one.
    """
    from nsplan.rewriting.step_limits import without_step_limits

    longest = 0
    while True:
        rewrite = without_step_limits(problem, longest)
        result = rewrite.back(attempt(planner, rewrite.problem, budget))
        plan = result.plan or Plan()
        if not any(longest < rule.limit < len(plan) for rule in problem.step_limits):
            return result
        broken = validate(problem, plan).constraint
        if broken is None or broken.limit <= longest:
            return result
        budget.journal.note("retry", f"the plan breaks {broken}; planning with its steps counted")
        longest = len(plan)


def is_final(result: Result) -> bool:
    """Whether asking another planner would be pointless."""
    return result.status in (Status.SOLVED, Status.UNSOLVABLE)
