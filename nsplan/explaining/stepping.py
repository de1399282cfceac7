"""Lists the steps that can be taken, and takes one."""

from __future__ import annotations

from dataclasses import replace

from nsplan.errors import InputError
from nsplan.pddl import Constraint, Feature, Formula, Problem, Step, parse_condition
from nsplan.pddl.model.steps import readings, resolve
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.plans.validator import resolved, validate
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import opened, rehearse


def applicable(problem: Problem) -> tuple[Step, ...]:
    """The steps whose precondition holds in the initial state and that break no rule at once, sorted."""
    state = opened(State(_untimed(problem)))
    allowed = []
    for step in () if state.broken else sorted(state.applicable()):
        with state.imagining():
            if rehearse(state, step):
                allowed.append(step)
    return tuple(allowed)


def apply(problem: Problem, step: Step | str) -> Problem:
    """The problem that is left after the step: its facts, its numbers and what its rules still ask.

    A step that is not applicable raises an `InputError` that says why.
    """
    problem = _untimed(problem)
    taken = resolved(problem, [one_step(problem, step)])[0]
    state = opened(State(problem))
    if state.broken or not rehearse(state, taken):
        raise InputError(f"{taken} cannot be applied; as a plan, it is {validate(problem, [taken])}")
    rest = state.rest()
    return with_rules(rest, rest.constraints)


def with_rules(problem: Problem, rules: tuple[Constraint, ...]) -> Problem:
    """With these rules in place of its own and its domain's."""
    domain = replace(problem.domain, constraints=()) if problem.domain.constraints else problem.domain
    return replace(problem, domain=domain, constraints=rules)


def one_step(problem: Problem, step: Step | str) -> Step:
    """The step as it was written, once it is known to be an action of this problem."""
    if not isinstance(step, Step | str):
        raise InputError(f"expected a step, such as '(move a b)', found {step!r}")
    steps = as_plan(problem, [step])
    if len(steps) != 1:
        raise InputError(f"expected one step, found {len(steps)} in {step!r}")
    readings(problem, steps[0])
    return steps[0]


def _untimed(problem: Problem) -> Problem:
    problem = as_problem(problem)
    if Feature.TIME in problem.features:
        raise InputError("steps of a temporal task may overlap, so it has no next state; use validate")
    return problem


def step_or_condition(problem: Problem, asked: Step | Formula | str) -> Step | Formula:
    """Text that starts with an action's name is a step."""
    if not isinstance(asked, Step | Formula | str):
        raise InputError(f"expected a step or a condition, such as '(move a b)', found {asked!r}")
    words = str(asked).replace("(", " ").replace(")", " ").lower().split()
    if isinstance(asked, Step) or (
        isinstance(asked, str) and words and words[0] in problem.domain.definitions
    ):
        return resolve(problem, one_step(problem, asked))
    return parse_condition(problem, str(asked))
