"""How long a step may take in a state."""

from __future__ import annotations

import math

from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import Comparison, bind_expression
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.simulator import Simulator

# By how much a duration may miss its bound: many planners print three decimals.
TOLERANCE = 0.0005 + 1e-9
# The gap between points that must not be simultaneous.
SEPARATION = 0.001
# Points that are closer than this make one happening.
SIMULTANEOUS = 0.00001


def duration_of(simulator: Simulator, step: Step) -> float | None:
    """The least duration that the step may have if it starts now; with no lower bound, `SEPARATION`.

    None for an action that takes no time, and where a bound has no value or the bounds allow nothing.
    """
    if step.name not in simulator.problem.domain.durative_actions:
        return None
    least, most = 0.0, math.inf
    for bound in _bounds(simulator, step):
        if (limit := evaluate(bound.right, simulator.values, {})) is None:
            return None
        if not bound.operator.startswith("<"):
            least = max(least, limit + SEPARATION if bound.operator == ">" else limit)
        if not bound.operator.startswith(">"):
            most = min(most, limit)
    duration = least or max(0, min(SEPARATION, most))
    return None if missed_bounds(simulator, step, duration) else duration


def planned_duration(simulator: Simulator, step: Step) -> float | None:
    """The step's own duration, if its action leaves a choice and still allows that one; else the least."""
    bounds = simulator.problem.domain.durative_actions[step.name].duration
    is_chosen = step.duration is not None and all(bound.operator != "=" for bound in bounds)
    if is_chosen and not missed_bounds(simulator, step, step.duration):
        return step.duration
    return duration_of(simulator, step)


def missed_bounds(simulator: Simulator, step: Step, duration: float | None) -> list[Comparison]:
    """The bounds that this duration misses if the step starts now. None misses them all."""
    return [
        bound
        for bound in _bounds(simulator, step)
        if duration is None
        or (limit := evaluate(bound.right, simulator.values, {})) is None
        or (duration < limit - TOLERANCE and not bound.operator.startswith("<"))
        or (duration > limit + TOLERANCE and not bound.operator.startswith(">"))
        or (duration == limit and "=" not in bound.operator)
    ]


def _bounds(simulator: Simulator, step: Step) -> list[Comparison]:
    binding = binding_of(simulator.problem, step)
    return [
        Comparison(bound.operator, bound.left, bind_expression(bound.right, binding))
        for bound in simulator.problem.domain.durative_actions[step.name].duration
    ]


def step_time(problem: Problem) -> int:
    """How long a step that takes no time keeps the next from happening.

    Where only a rule speaks of time, PDDL3 counts steps: they happen at 1, 2, 3 and so on.
    """
    has_own_clock = problem.domain.durative_actions or problem.timed_literals
    return int(not has_own_clock and Feature.TIME in problem.features)
