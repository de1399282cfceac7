"""What violations weigh in a problem's metric."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.formulas import TOTAL_TIME, Expression, Operation, substitute, terms
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.preferences import IS_VIOLATED, is_violated
from nsplan.pddl.model.problem import Metric, Problem


class Penalties(NamedTuple):
    """A metric as a sum to make small, its constant aside."""

    weights: Mapping[str, float]
    """What one violation adds, by the preference's name."""
    others: Mapping[Expression, float]
    """The factor of each part that counts no violation, such as `(total-cost)`."""


def penalties(problem: Problem) -> Penalties | None:
    """None if the metric is not linear in the violations.

    An anonymous preference weighs 1, and a named one what the metric says. With no metric, each weighs 1.
    """
    names = problem.preference_names
    if problem.metric is None:
        return Penalties({name: int(not (name and problem.minimize_cost)) for name in names}, {})
    changing = {*problem.domain.numeric_fluents, *(each.atom.predicate for each in problem.timed_literals)}
    changing |= {IS_VIOLATED, TOTAL_TIME.predicate}
    fixed = {term: value for term, value in problem.values.items() if term.predicate not in changing}
    factors: dict[Expression, float] = {}
    _add_factors(problem.metric.expression, -1 if problem.metric.is_maximized else 1, fixed, factors)
    weights = {name: factors.pop(is_violated(name), 0) if name else 1 for name in names}
    others = {part: factor for part, factor in factors.items() if factor and not _is_count(part)}
    return None if any(any(map(_is_count, terms(part))) for part in others) else Penalties(weights, others)


def _is_count(part: Expression) -> bool:
    return isinstance(part, Atom) and part.predicate == IS_VIOLATED


def _add_factors(
    part: Expression, factor: float, fixed: Mapping[Atom, float], factors: dict[Expression, float]
) -> None:
    if evaluate(part, fixed, {}) is not None:
        return
    if isinstance(part, Operation):
        if part.operator in "+-":
            for place, inner in enumerate(part.parts):
                is_subtracted = part.operator == "-" and (place or len(part.parts) == 1)
                _add_factors(inner, -factor if is_subtracted else factor, fixed, factors)
            return
        values = [evaluate(inner, fixed, {}) for inner in part.parts]
        if values.count(None) == 1 and (part.operator == "*" or values[1]):
            for value in (value for value in values if value is not None):
                factor = factor * value if part.operator == "*" else factor / value
            _add_factors(part.parts[values.index(None)], factor, fixed, factors)
            return
    factors[part] = factors.get(part, 0) + factor


def weighted(metric: Metric | None, weights: Mapping[str, float]) -> Metric:
    """The metric, made worse by this much for each violation of these names."""
    prices = [Operation("*", (weight, is_violated(name))) for name, weight in weights.items()]
    return worsened(metric, Operation("+", tuple(prices)) if len(prices) > 1 else next(iter(prices), 0))


def worsened(metric: Metric | None, amount: Expression) -> Metric:
    if metric is None:
        return Metric("minimize", amount)
    symbol = "-" if metric.is_maximized else "+"
    return metric._replace(expression=Operation(symbol, (metric.expression, amount)))


def settled(problem: Problem, counts: Mapping[str, int]) -> Metric | None:
    """The problem's metric with these violations counted in, of preferences that it has no longer."""
    if (metric := problem.metric) is None:
        return None
    known: dict[Atom, Expression] = {}
    for term in filter(_is_count, terms(metric.expression)):
        count = counts.get(term.args[0], 0)
        if term.args[0] not in problem.preference_names:
            known[term] = count
        elif count:
            known[term] = Operation("+", (count, term))
    metric = metric._replace(expression=substitute(metric.expression, known))
    return worsened(metric, counts[""]) if counts.get("") else metric
