"""Numbers that change at a steady rate while durative actions run."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from nsplan.atom import Atom
from nsplan.errors import Finding, UnsupportedError
from nsplan.pddl.model.formulas import Comparison, Expression, Formula, Operation, terms_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.simulator import Simulator


def rates(simulator: Simulator, running: Collection[StepPoint]) -> dict[Atom, float] | None:
    """Each number's change in a unit of time while these steps run. None if one has no value."""
    changes = [
        (change, inner, point.duration)
        for point in running
        if point.durative
        for effect in point.durative.continuous
        for inner in simulator.solutions(effect.variables, effect.condition, point.binding)
        for change in effect.assignments
    ]
    flowing, found = {change.term.predicate for change, _, _ in changes}, dict[Atom, float]()
    for (kind, term, amount), binding, duration in changes:
        if _degree(amount, flowing):
            raise _unsupported(f"the rate of {term} itself changes with time")
        with simulator.lasting(duration):
            term, rate = term.bind(binding), evaluate(amount, simulator.values, binding)
        if rate is None or term not in simulator.values:
            return None
        found[term] = found.get(term, 0) + (rate if kind == "increase" else -rate)
    return found


def affected(conditions: Iterable[Formula], terms: Iterable[Atom]) -> list[Formula]:
    """Those that read one of these functions. Each holds all through a stretch if it holds at both ends."""
    flowing = {term.predicate for term in terms}
    found = [c for c in conditions if any(term.predicate in flowing for term in terms_in(c))]
    for condition in found:
        if not isinstance(condition, Comparison) or any(
            _degree(side, flowing) > 1 for side in (condition.left, condition.right)
        ):
            raise _unsupported(f"{condition} must hold over all, and is no plain linear comparison")
    return found


def _degree(expression: Expression, flowing: Collection[str]) -> int:
    """0 if it is constant in time, 1 if it is linear, and more if it may be neither."""
    if not isinstance(expression, Operation):
        return 1 if isinstance(expression, Atom) and expression.predicate in flowing else 0
    degrees = [_degree(part, flowing) for part in expression.parts]
    if expression.operator == "/" and any(degrees[1:]):
        return 2
    return sum(degrees) if expression.operator == "*" else max(degrees)


def _unsupported(cause: str) -> UnsupportedError:
    message = f"only linear continuous change is supported, but {cause}"
    return UnsupportedError([Finding("error", message, kind="unsupported")])
