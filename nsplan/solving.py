"""PDDL in, a validated plan out."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from nsplan.budget import Budget, OutOfMemory, OutOfTime
from nsplan.errors import InputError, PlannerError, TooLargeError
from nsplan.events import metered
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.steps import resolve
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.reading.costs import counting_cost
from nsplan.pddl.reading.parser import parse_constraints
from nsplan.pddl.state.monitor import require_room
from nsplan.planners.combining.default import default_planner
from nsplan.planners.protocol import Planner, attempt, require_planners
from nsplan.result import Check, Result, Status, Subgoal

if TYPE_CHECKING:
    from nsplan.domains import DomainFolder

# A plan that comes at the deadline, as an anytime search's does, still gets this long to be replayed.
_REPLAY_GRACE_SECONDS = 2


@metered
def solve(
    problem: Problem,
    planner: Planner | None = None,
    *,
    timeout: float | None = None,
    race: bool = True,
    constraints: Iterable[str | Constraint] = (),
    improve: float = 0,
    feasible: Check | None = None,
    best_effort: bool = False,
) -> Result:
    """Solve a PDDL problem. The plan is replayed against the whole problem before it is returned.

    Args:
        problem: The problem, as `load` or `parse` gives it.
        planner: By default, one that is chosen by the problem's size and features.
        timeout: Seconds for the whole call.
        race: If False, the default planner uses one core, and gives the same plan every time.
        constraints: PDDL3 rules to keep beside the problem's own, such as `(always (not (at icu)))`.
        improve: How many more seconds, within `timeout`, may go into a better plan than the first.
        feasible: Called as `feasible(step, state)` for each step of a plan. It returns True, or else
            False, a reason or an `Infeasible`, and the step is then planned around.
        best_effort: If not all goals can be met, meet as many as can. `unmet` then has the others.

    Returns:
        The plan, or a status that says why there is none.

    Raises:
        InputError: If an argument or a constraint is malformed.
        PlannerError: If the planner breaks, or returns an invalid plan.
    """
    problem = constrained(as_problem(problem), constraints)
    require_seconds(improve)
    budget, planner = Budget(timeout), planner or default_planner(race)

    def find(task: Problem, share: Budget) -> Result:
        return solve_and_improve(task, planner, share, improve=improve, race=race, feasible=feasible)

    if not best_effort:
        return explained(find(problem, budget), budget)
    from nsplan.planners import compromise

    result = find(problem, compromise.first_try(budget))
    return explained(result if result.solved else compromise.best_effort(problem, find, budget), budget)


def solve_and_improve(
    problem: Problem, planner: Planner, budget: Budget, *, improve: float, race: bool, feasible: Check | None
) -> Result:
    """Find a valid plan and then a better one, with only the steps that `feasible` accepts."""

    def find(task: Problem, share: Budget) -> Result:
        return solve_within(task, planner, share)

    def better(known: Result, seconds: float) -> Result:
        return improve_within(known, seconds, budget, race)

    if feasible is None:
        return better(find(problem, budget), improve)

    from nsplan.planners.feasible import Feasibility
    from nsplan.planners.feasible_rounds import improve_feasibly, solve_feasibly

    feasibility = Feasibility(feasible, budget.journal.note)
    result = solve_feasibly(problem, find, budget, feasibility)
    result = improve_feasibly(result, better, improve, budget, feasibility)
    refusals = tuple(feasibility.refusals)
    steps = tuple(dict.fromkeys(refusal.step for refusal in refusals))
    # With a refusal that was only guessed to hold everywhere, a cheaper plan may have been ruled out.
    is_optimal = result.is_optimal and not feasibility.guesses
    return replace(
        result, infeasible_steps=steps, refusals=refusals, is_optimal=is_optimal, _feasible=feasible
    )


def solve_within(problem: Problem, planner: Planner, budget: Budget) -> Result:
    """Run the planner once, and validate its plan."""
    require_planners(planner)
    result, seconds = _search(problem, planner, budget)
    result = _validated(result, problem, planner, budget)
    result = _with_one_subgoal(result, problem, seconds)
    warnings = tuple(dict.fromkeys([*problem.warnings, *result.warnings]))
    return replace(result, problem=problem, warnings=warnings, events=tuple(budget.journal.events))


def _search(problem: Problem, planner: Planner, budget: Budget) -> tuple[Result, float]:
    """The planner's result, and the seconds that it took."""
    started = time.monotonic()
    with budget.journal.stage("solve") as details:
        try:
            require_room(problem, problem.constraints)  # Or no plan could be validated.
            result = attempt(planner, problem, budget)
        except TooLargeError as error:
            result = Result(
                Status.OUT_OF_MEMORY if error.lacks_memory else Status.GAVE_UP, message=str(error)
            )
        except MemoryError:
            result = Result(Status.OUT_OF_MEMORY, message="the planner ran out of memory")
        details.append(result.status)
    return result, time.monotonic() - started


def _validated(result: Result, problem: Problem, planner: Planner, budget: Budget) -> Result:
    if result.plan is None:
        return result
    try:
        with budget.journal.stage("validate"), Budget(budget.remaining + _REPLAY_GRACE_SECONDS).enforced():
            verdict = validate(problem, result.plan)
    except (OutOfMemory, MemoryError, TooLargeError):
        return Result(Status.OUT_OF_MEMORY, message="a plan was found, but too little memory to validate it")
    except OutOfTime:
        return Result(Status.TIMEOUT, message="a plan was found, but could not be validated in time")
    if not verdict:
        raise PlannerError(f"{type(planner).__name__} returned a plan that is {verdict}")
    return result


def _with_one_subgoal(result: Result, problem: Problem, seconds: float) -> Result:
    """A plan that was found in one piece gets the problem's spelling, and the whole goal as its subgoal."""
    if result.plan is None or result.subgoals:
        return result
    plan = Plan(resolve(problem, step) for step in result.plan)
    if isinstance(result.plan, TimedPlan):
        plan = TimedPlan(zip(plan, result.plan.timings, strict=True))
    planners = "+".join(dict.fromkeys(result.origins))
    return replace(result, plan=plan, subgoals=(Subgoal(problem.goal, plan, planners, seconds),))


def improve_within(result: Result, seconds: float, budget: Budget, race: bool) -> Result:
    """The result of `solve_within`, with the best valid plan that these seconds give."""
    if result.plan is None or result.is_optimal or not (seconds and result.problem and budget.remaining):
        return result
    from nsplan.planners.improve.anytime import improved

    better = improved(result.problem, result, seconds, budget, race)
    return replace(better, events=tuple(budget.journal.events))


def explained(result: Result, budget: Budget, folder: DomainFolder | None = None) -> Result:
    """With what conflicts, or why something is unmet. For whole tasks only, as it plans several times."""
    if result.solved and result.problem and (result.unmet or result.problem.preference_names):
        from nsplan.explaining.wording import wording_of
        from nsplan.planners.compromise import with_reasons

        return with_reasons(result, wording_of(result.problem, result.formulation, folder), budget)
    if result.plan is None and result.problem and result.problem.domain.functions:
        result = replace(result, message=with_missing_number(result.message, result.problem, budget))
    if not is_unsolvable_as_written(result):
        return result
    from nsplan.planners.deciding import with_conflict

    return with_conflict(result, budget, folder)


def with_missing_number(message: str, problem: Problem, budget: Budget) -> str:
    """Why no plan was found, with a number that is needed and has no value, if there is one."""
    from nsplan.planners.obstacles import missing_number

    missing = missing_number(problem, budget)
    return message if missing is None or missing in message else f"{message}; {missing}".removeprefix("; ")


def is_unsolvable_as_written(result: Result) -> bool:
    """Whether the problem itself has no plan. One in which a step was refused as infeasible did have one."""
    return result.status == Status.UNSOLVABLE and not result.infeasible_steps


def constrained(problem: Problem, constraints: Iterable[str | Constraint]) -> Problem:
    """The problem with these rules after its own."""
    if not (given := listed_rules(constraints)):
        return problem
    problem = counting_cost(problem, given)
    rules = parsed_rules(problem, given)
    return replace(problem, constraints=tuple(dict.fromkeys([*problem.constraints, *rules])))


def parsed_rules(problem: Problem, constraints: Iterable[str | Constraint]) -> tuple[Constraint, ...]:
    given = listed_rules(constraints)
    if strays := [rule for rule in given if not isinstance(rule, str | Constraint)]:
        raise InputError(f"a constraint is PDDL, such as '(always (not (at icu)))', not {strays[0]!r}")
    return parse_constraints(problem, [str(rule) for rule in given]) if given else ()


def listed_rules(constraints: Iterable[str | Constraint]) -> list[str | Constraint]:
    """The `constraints` argument as a list, even if it is a single rule."""
    if isinstance(constraints, str) or not isinstance(constraints, Iterable):
        return [constraints]
    return list(constraints)


def require_seconds(improve: float) -> None:
    if isinstance(improve, bool) or not (isinstance(improve, int | float) and 0 <= improve < math.inf):
        raise InputError(f"improve must be a number of seconds from 0 up, such as 5, not {improve!r}")
