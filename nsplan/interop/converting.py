"""Problems and plans in unified-planning's form."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from unified_planning.exceptions import UPException
from unified_planning.io import PDDLReader
from unified_planning.plans import ActionInstance, SequentialPlan, TimeTriggeredPlan

from nsplan.errors import Finding, InputError, UnsupportedError
from nsplan.interop.durations import with_exact_durations
from nsplan.pddl import Feature, Problem, Step, TimedPlan
from nsplan.pddl.model.problem import require_standard
from nsplan.pddl.reading.conversion import as_problem, pddl_name
from nsplan.pddl.state.monitor import instances

_FINEST_DIVISION = 10**6
# What sums of floats lose.
_NOISE = 1e-14
# Its reader wants `assign` in place of this `=`.
_TIMED_VALUE = re.compile(r"(\(at [\d.]+ )\(= ")


def from_up(problem: Any) -> Problem:
    """nsplan's form of a problem. `solve`, `validate`, `check` and `execute` convert by themselves.

    `validate` and `execute` also take a `SequentialPlan` or `TimeTriggeredPlan`. Steps keep the names of your
    actions and objects, with `_` for a character that PDDL lacks. Numbers keep a float's precision, and a
    range such as `IntType(0, 10)` becomes an `always` constraint.

    Raises:
        UnsupportedError: For timed goals, simulated effects, conditions or effects in the middle of an
            action, an oversubscription metric, or a timed effect that has a condition or a `forall`, or that
            increases a number.
    """
    return as_problem(problem)


def to_up(problem: Problem) -> Any:
    """unified-planning's form of a problem, in which names are in lower case.

    Raises:
        UnsupportedError: For what that library cannot read, such as `within`, `?duration` in an effect, or an
            object of two types. Also for preferences and `at-most-steps`, which `solve` compiles away for a
            `UPEngine`.
    """
    problem = as_problem(problem)
    require_standard(problem, "unified-planning")
    if Feature.PREFERENCES in problem.features:
        message = "unified-planning has no PDDL3 preferences; pass its engine to nsplan.solve, as a UPEngine"
        raise UnsupportedError([Finding("error", message, kind="unsupported")])
    if mixed := [name for name, parents in problem.domain.types.items() if len(parents) > 1]:
        message = f"unified-planning has no object of two types, nor a type below two, as {mixed[0]} is"
        raise UnsupportedError([Finding("error", message, kind="unsupported")])
    # Its reader takes constraints from the problem only, with no `forall` around them.
    domain = replace(problem.domain, constraints=())
    problem = replace(problem, domain=domain, constraints=tuple(instances(problem)))
    try:
        return PDDLReader().parse_problem_string(str(domain), _TIMED_VALUE.sub(r"\1(assign ", str(problem)))
    except Exception as error:  # Its reader raises pyparsing's errors, built-in ones and its own.
        message = f"unified-planning cannot read this problem: {error}"
        raise UnsupportedError([Finding("error", message, kind="unsupported")]) from error


def to_up_plan(problem: Any, plan: Iterable[Step]) -> Any:
    """A `SequentialPlan`, or for a timed plan a `TimeTriggeredPlan`, over unified-planning's `problem`.

    A duration that misses its bound only by rounding becomes that bound's exact fraction.
    """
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
    if not isinstance(plan, TimedPlan):
        return SequentialPlan(steps, problem.environment)
    timed = [
        (_fraction(start), step, None if duration is None else _fraction(duration))
        for step, (start, duration) in zip(steps, plan.timings, strict=True)
    ]
    return TimeTriggeredPlan(with_exact_durations(problem, timed), problem.environment)


def _fraction(time: float) -> Fraction:
    """Its validator compares exactly, so 0.1 must come out as 1/10, and a float's third as 1/3."""
    simple = Fraction(time).limit_denominator(_FINEST_DIVISION)
    return simple if math.isclose(simple, time, rel_tol=_NOISE) else Fraction(repr(time))
