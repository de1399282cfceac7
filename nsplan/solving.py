"""PDDL in, a validated plan out."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, PlannerError
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.conversion import as_problem
from nsplan.pddl.parser import parse_constraints
from nsplan.pddl.temporal import TimedPlan
from nsplan.pddl.validator import resolve
from nsplan.planners.default import default_planner
from nsplan.planners.protocol import Planner, attempt, require_planners
from nsplan.result import Result, Status, Subgoal

if TYPE_CHECKING:
    from nsplan.domains import DomainFolder
    from nsplan.planners.feasible import Check

# A plan that comes at the deadline, as an anytime search's does, still gets this long to be replayed.
_REPLAY_GRACE_SECONDS = 2


def solve(
    problem: Problem,
    planner: Planner | None = None,
    *,
    timeout: float | None = None,
    race: bool = True,
    constraints: Iterable[str | Constraint] = (),
    improve: float = 0,
    feasible: Check | None = None,
) -> Result:
    """Find a plan, and replay it against the whole problem before returning it.

    With `race=False` the default planner uses one core, and gives the same plan every time.
    `constraints` are PDDL3 rules to keep beside the problem's own, such as `(always (not (at icu)))`.
    `improve` is how many more seconds, within `timeout`, may go into a better plan than the first.
    `feasible(step, state)` returns True, or else False, a reason or an `Infeasible`, which is planned around.
    """
    problem = constrained(as_problem(problem), constraints)
    require_seconds(improve)
    budget = Budget(timeout)
    result = best_within(problem, planner or default_planner(race), budget, improve, race, feasible)
    return explained(result, budget)


def explained(result: Result, budget: Budget, folder: DomainFolder | None = None) -> Result:
    """With what conflicts, if the task is unsolvable. For whole tasks only, as it plans several times."""
    if not is_unsolvable_as_written(result):
        return result
    from nsplan.planners.deciding import with_conflict

    return with_conflict(result, budget, folder)


def is_unsolvable_as_written(result: Result) -> bool:
    """A task in which a step was refused as infeasible did have a plan."""
    return result.status == Status.UNSOLVABLE and all(event.stage != "infeasible" for event in result.events)


def best_within(
    problem: Problem, planner: Planner, budget: Budget, improve: float, race: bool, feasible: Check | None
) -> Result:
    """Solve, and then improve, with the steps that `feasible` accepts."""
    if feasible is None:
        return improve_within(solve_within(problem, planner, budget), improve, budget, race)
    from nsplan.planners.feasible import Feasibility, require_check
    from nsplan.planners.feasible_rounds import improve_feasibly, solve_feasibly

    require_check(feasible)
    feasibility = Feasibility(feasible, budget.note)
    result = solve_feasibly(
        problem, lambda task, part: solve_within(task, planner, part), budget, feasibility
    )
    return improve_feasibly(
        result,
        lambda known, seconds: improve_within(known, seconds, budget, race),
        improve,
        budget,
        feasibility,
    )


def require_seconds(improve: float) -> None:
    if isinstance(improve, bool) or not (isinstance(improve, int | float) and 0 <= improve < math.inf):
        raise InputError(f"improve must be a number of seconds from 0 up, such as 5, not {improve!r}")


def improve_within(result: Result, seconds: float, budget: Budget, race: bool) -> Result:
    """The result of `solve_within`, with the best valid plan that these seconds give."""
    if not (seconds and result.plan and result.problem and budget.remaining):
        return result
    from nsplan.planners.improve.anytime import improved

    return replace(
        improved(result.problem, result, seconds, budget, race), events=tuple(budget.journal.events)
    )


def constrained(problem: Problem, constraints: Iterable[str | Constraint]) -> Problem:
    """The problem with these rules after its own."""
    is_one = isinstance(constraints, str) or not isinstance(constraints, Iterable)
    given = [constraints] if is_one else list(constraints)
    if not given:
        return problem
    if strays := [rule for rule in given if not isinstance(rule, str | Constraint)]:
        raise InputError(f"a constraint is PDDL, such as '(always (not (at icu)))', not {strays[0]!r}")
    rules = parse_constraints(problem, [str(rule) for rule in given])
    return replace(problem, constraints=tuple(dict.fromkeys([*problem.constraints, *rules])))


def solve_within(problem: Problem, planner: Planner, budget: Budget) -> Result:
    require_planners(planner)
    with budget.journal.stage("solve") as details:
        try:
            result = attempt(planner, problem, budget)
        except MemoryError:
            result = Result(Status.OUT_OF_MEMORY, message="the planner ran out of memory")
        details.append(result.status)
    if result.plan is not None:
        try:
            with (
                budget.journal.stage("validate"),
                Budget(budget.remaining + _REPLAY_GRACE_SECONDS).enforced(),
            ):
                if not (verdict := validate(problem, result.plan)):
                    raise PlannerError(f"{type(planner).__name__} returned a plan that is {verdict}")
        except OutOfTime:
            result = Result(Status.TIMEOUT, message="a plan was found, but could not be validated in time")
    if result.plan is not None and not result.subgoals:
        plan = Plan(resolve(problem, step) for step in result.plan)
        if isinstance(result.plan, TimedPlan):
            plan = TimedPlan(zip(plan, result.plan.timings, strict=True))
        whole = Subgoal(
            problem.goal, plan, "+".join(dict.fromkeys(result.origins)), budget.journal.events[-2].seconds
        )
        result = replace(result, plan=plan, subgoals=(whole,))
    warnings = tuple(dict.fromkeys([*problem.warnings, *result.warnings]))
    return replace(result, problem=problem, warnings=warnings, events=tuple(budget.journal.events))
