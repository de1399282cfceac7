"""Lists the steps that can be taken, and takes one."""

from __future__ import annotations

from dataclasses import replace

from nsplan.errors import InputError
from nsplan.pddl import Constraint, Feature, Problem, Step
from nsplan.pddl.model.steps import readings
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.plans.validator import resolved, validate
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.state.monitor import Monitor
from nsplan.pddl.state.simulator import Simulator


def applicable(problem: Problem) -> tuple[Step, ...]:
    """The steps whose precondition holds in the initial state and that break no rule at once, sorted."""
    problem = _untimed(problem)
    simulator = Simulator(problem)
    monitor = Monitor(simulator)
    if monitor.observe():
        return ()
    steps, pending = sorted(simulator.applicable()), monitor.pending
    if not pending:
        return tuple(steps)
    allowed = []
    for step in steps:
        if simulator.apply(step) and not monitor.observe():
            allowed.append(step)
        simulator.roll_back(0)
        monitor.pending = pending
    return tuple(allowed)


def apply(problem: Problem, step: Step | str) -> Problem:
    """The problem that is left after the step: its facts, its numbers and what its rules still ask.

    A step that is not applicable raises an `InputError` that says why.
    """
    problem = _untimed(problem)
    taken = resolved(problem, [one_step(problem, step)])[0]
    simulator = Simulator(problem)
    monitor = Monitor(simulator)
    if monitor.observe() or not simulator.apply(taken) or monitor.observe():
        raise InputError(f"{taken} cannot be applied; as a plan, it is {validate(problem, [taken])}")
    rules = tuple(Constraint(rule.kind, rule.conditions, rule.times) for rule in monitor.pending)
    return with_rules(replace(problem, init=simulator.state(), values=simulator.values), rules)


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
