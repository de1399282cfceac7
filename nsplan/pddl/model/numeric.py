"""Arithmetic on a state's numbers. What has no value gives None, and makes a comparison false."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce

from nsplan.atom import Atom
from nsplan.pddl.model.formulas import Comparison, Expression, Operation

# Sums of decimals are off in their last bits, which must not decide a comparison.
TOLERANCE = 1e-9

_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
ASSIGNMENTS = {"assign": "", "increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/"}


def evaluate(
    expression: Expression, values: Mapping[Atom, float], binding: Mapping[str, str]
) -> float | None:
    if isinstance(expression, Atom):
        return values.get(expression.bind(binding) if binding else expression)
    if not isinstance(expression, Operation):
        return expression
    parts = [evaluate(part, values, binding) for part in expression.parts]
    if expression.operator == "-" and len(parts) == 1:
        parts.insert(0, 0)
    return reduce(lambda left, right: combine(expression.operator, left, right), parts)


def combine(symbol: str, left: float | None, right: float | None) -> float | None:
    if left is None or right is None or (symbol == "/" and right == 0):
        return None
    result = _OPERATIONS[symbol](float(left), float(right))
    return result if math.isfinite(result) else None


def compares(comparison: Comparison, values: Mapping[Atom, float], binding: Mapping[str, str]) -> bool:
    left, right = evaluate(comparison.left, values, binding), evaluate(comparison.right, values, binding)
    return relates(comparison.operator, left, right)


def relates(symbol: str, left: float | None, right: float | None) -> bool:
    if left is None or right is None:
        return False
    if abs(left - right) <= TOLERANCE:
        return "=" in symbol
    return symbol.startswith("<" if left < right else ">")
