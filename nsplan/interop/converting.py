"""Problems and plans in unified-planning's form."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from unified_planning.exceptions import UPException
from unified_planning.io import PDDLReader
from unified_planning.plans import ActionInstance, SequentialPlan

from nsplan.errors import Finding, InputError, UnsupportedError
from nsplan.pddl import Problem, Step
from nsplan.pddl.foreign import as_problem, pddl_name


def from_up(problem: Any) -> Problem:
    """nsplan's form of a problem. `solve`, `validate`, `check` and `execute` convert by themselves."""
    return as_problem(problem)


def to_up(problem: Problem) -> Any:
    """unified-planning's form of a problem, in which names are in lower case."""
    problem = as_problem(problem)
    try:
        return PDDLReader().parse_problem_string(str(problem.domain), str(problem))
    except Exception as error:  # Its reader raises pyparsing's errors, built-in ones and its own.
        message = f"unified-planning cannot read this problem: {error}"
        raise UnsupportedError([Finding("error", message, kind="unsupported")]) from error


def to_up_plan(problem: Any, plan: Iterable[Step]) -> Any:
    """A `SequentialPlan` over the actions and objects of unified-planning's `problem`."""
    if plan is None:
        raise InputError("there is no plan; check `result.solved` first")
    actions = {pddl_name(action.name).lower(): action for action in problem.actions}
    objects = {pddl_name(thing.name).lower(): thing for thing in problem.all_objects}
    try:
        steps = [
            ActionInstance(actions[name.lower()], [objects[a.lower()] for a in args]) for name, args in plan
        ]
    except (KeyError, AssertionError, UPException) as error:
        raise InputError(f"the plan does not fit the problem: {error!r}") from None
    return SequentialPlan(steps, problem.environment)
