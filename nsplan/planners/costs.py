"""A step whose cost has no value may not be taken, even by a planner that ignores costs."""

from __future__ import annotations

from nsplan.pddl import Atom, Problem, Step


def has_cost(problem: Problem, step: Step) -> bool:
    if not problem.minimize_cost:
        return True
    action = problem.domain.actions[step.name]
    binding = {name: arg for (name, _), arg in zip(action.parameters, step.args, strict=True)}
    return all(cost.bind(binding) in problem.values for cost in action.costs if isinstance(cost, Atom))
