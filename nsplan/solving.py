"""PDDL in, a validated plan out."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import PlannerError
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.validator import resolve
from nsplan.planners.default import default_planner
from nsplan.planners.protocol import Planner, attempt, require_planners
from nsplan.result import Result, Status, Subgoal

# A plan that comes at the deadline, as an anytime search's does, still gets this long to be replayed.
_REPLAY_GRACE_SECONDS = 2


def solve(
    problem: Problem, planner: Planner | None = None, *, timeout: float | None = None, race: bool = True
) -> Result:
    """Find a plan, and replay it against the whole problem before returning it.

    With `race=False` the default planner uses one core, and gives the same plan every time.
    """
    return solve_within(as_problem(problem), planner or default_planner(race), Budget(timeout))


def solve_within(problem: Problem, planner: Planner, budget: Budget) -> Result:
    require_planners(planner)
    with budget.stage("solve") as details:
        try:
            result = attempt(planner, problem, budget)
        except MemoryError:
            result = Result(Status.OUT_OF_MEMORY, message="the planner ran out of memory")
        details.append(result.status)
    if result.plan is not None:
        try:
            with budget.stage("validate"), Budget(budget.remaining + _REPLAY_GRACE_SECONDS).enforced():
                if not (verdict := validate(problem, result.plan)):
                    raise PlannerError(f"{type(planner).__name__} returned a plan that is {verdict}")
        except OutOfTime:
            result = Result(Status.TIMEOUT, message="a plan was found, but could not be validated in time")
    if result.plan is not None and not result.subgoals:
        plan = Plan(resolve(problem, step) for step in result.plan)
        whole = Subgoal(
            problem.goal, plan, "+".join(dict.fromkeys(result.origins)), budget.events[-2].seconds
        )
        result = replace(result, plan=plan, subgoals=(whole,))
    warnings = tuple(dict.fromkeys([*problem.warnings, *result.warnings]))
    return replace(result, problem=problem, warnings=warnings, events=tuple(budget.events))
