"""What steps cost. A step whose cost has no value may not be taken, even by a planner that ignores costs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from nsplan.pddl import Atom, Problem, Step
from nsplan.pddl.model.steps import binding_of


def has_cost(problem: Problem, step: Step) -> bool:
    if not problem.minimize_cost:
        return True
    return all(term in problem.values for term in _terms(problem, step) if isinstance(term, Atom))


def plan_cost(problem: Problem, plan: Iterable[Step]) -> float:
    """The sum of the action costs of well-formed steps, without a replay. A missing value adds nothing."""
    terms = (term for step in plan for term in _terms(problem, step))
    return math.fsum(problem.values.get(term, 0) if isinstance(term, Atom) else term for term in terms)


def _terms(problem: Problem, step: Step) -> list[float | Atom]:
    action = problem.domain.actions[step.name]
    binding = binding_of(problem, step)
    return [cost.bind(binding) if isinstance(cost, Atom) else cost for cost in action.costs]


def objective(problem: Problem, steps: Sequence[Step]) -> float:
    """What a classical plan should have least of: its cost if the problem says so, else its steps."""
    return plan_cost(problem, steps) if problem.minimize_cost else len(steps)
