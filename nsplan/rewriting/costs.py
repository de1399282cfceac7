"""Action costs as other planners need them. The plans stay the same."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Context, Decimal

from nsplan.budget import checkpoint
from nsplan.pddl import Action, Atom, Problem
from nsplan.pddl.model.formulas import Operation
from nsplan.pddl.model.problem import Metric
from nsplan.rewriting.rewrite import Rewrite, unchanged

# Fast Downward keeps a path's cost in 30 bits and a heuristic value in 32, signs included.
# Steps of at most this cost leave room for paths of 50,000 steps.
_MAX_STEP_COST = 10_000
# A known plan of at most this cost leaves room for paths 50 times as dear, and estimates 200 times.
_MAX_PLAN_COST = 10_000_000
# Later digits are noise, as in 0.1 + 0.2.
_SIGNIFICANT_DIGITS = 13


@dataclass(frozen=True)
class WholeCosts(Rewrite):
    """Its costs count in `unit`s, rounded down: so its least cost is a lower bound."""

    unit: float = 1.0
    is_exact: bool = True


def with_whole_costs(problem: Problem, known_plan_cost: float | None = None) -> WholeCosts:
    """Scaled for Fast Downward. A known plan allows a finer unit, as it caps the costs that matter."""
    if not problem.domain.functions:
        return WholeCosts(problem, problem)
    costs = _kept_terms(problem)
    values = _cost_values(problem)
    numbers = {*values.values(), *(c for terms in costs.values() for c in terms if not isinstance(c, Atom))}
    ceiling = max(numbers, default=0) if known_plan_cost is None else known_plan_cost
    context = Context(prec=_SIGNIFICANT_DIGITS)
    decimals: dict[float, Decimal] = {}
    for number in numbers:
        checkpoint()
        decimals[number] = Decimal(min(number, ceiling)).normalize(context)
    needed = max((-int(d.as_tuple().exponent) for d in decimals.values() if d), default=0)
    places = needed
    if ceiling > 0:
        limit = _MAX_STEP_COST if known_plan_cost is None else _MAX_PLAN_COST
        places = min(needed, math.floor(math.log10(limit) - math.log10(ceiling)))
    whole = {number: int(decimal.scaleb(places, context)) for number, decimal in decimals.items()}
    actions = {
        name: replace(action, costs=tuple(c if isinstance(c, Atom) else whole[c] for c in costs[name]))
        for name, action in problem.domain.actions.items()
    }
    scaled = replace(
        problem,
        domain=replace(problem.domain, actions=actions),
        values={term: whole[value] for term, value in values.items()},
    )
    return WholeCosts(problem, scaled, unit=float(f"1e{-places}"), is_exact=places == needed)


def without_idle_costs(problem: Problem) -> Rewrite:
    """Kairos drops a step whose cost has no value, even where costs do not count."""
    if problem.minimize_cost or problem.metric:
        return unchanged(problem)
    actions = {name: replace(action, costs=()) for name, action in problem.domain.actions.items()}
    return Rewrite(problem, replace(problem, domain=replace(problem.domain, actions=actions)))


def minimizing(problem: Problem) -> Rewrite:
    """Kairos steers only by a metric that is minimized."""
    if not problem.metric or problem.metric.direction == "minimize":
        return unchanged(problem)
    negated = Metric("minimize", Operation("-", (0.0, problem.metric.expression)))
    return Rewrite(problem, replace(problem, metric=negated))


def has_compound_costs(problem: Problem) -> bool:
    """Whether some cost is a sum with a function in it, of which the translator keeps one term."""
    return any(len(_summed(action)) > 1 for action in problem.domain.actions.values())


def _kept_terms(problem: Problem) -> dict[str, list[float | Atom]]:
    # The translator drops a step whose cost has no value, even where costs do not count.
    count = 1 if problem.minimize_cost else 0
    return {name: _summed(action)[:count] for name, action in problem.domain.actions.items()}


def _cost_values(problem: Problem) -> dict[Atom, float]:
    """The values of the functions that are some action's cost."""
    used = {c.predicate for terms in _kept_terms(problem).values() for c in terms if isinstance(c, Atom)}
    return {term: value for term, value in problem.values.items() if term.predicate in used}


def _summed(action: Action) -> list[float | Atom]:
    numbers = [cost for cost in action.costs if not isinstance(cost, Atom)]
    return [*(cost for cost in action.costs if isinstance(cost, Atom)), *([sum(numbers)] if numbers else [])]
