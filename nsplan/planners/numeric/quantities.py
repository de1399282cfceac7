"""Ground arithmetic on a row of numbers. What has no value is NaN, which fails every comparison."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from nsplan.pddl.model.numeric import TOLERANCE

Values = Sequence[float]


@dataclass(frozen=True, eq=False)
class Quantity:
    """An expression over the variables in `reads`. A linear one is `offset` plus its weighted variables."""

    at: Callable[[Values], float]
    reads: frozenset[int]
    weights: Mapping[int, float] | None = None
    offset: float = 0.0


def constant(value: float) -> Quantity:
    return Quantity(lambda _: value, frozenset(), {}, value)


def variable(index: int) -> Quantity:
    return Quantity(operator.itemgetter(index), frozenset([index]), {index: 1.0})


def _divide(left: float, right: float) -> float:
    return left / right if right else math.nan


_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
}


def combined(symbol: str, left: Quantity, right: Quantity) -> Quantity:
    """It computes in the order written, and so rounds just as the validator does."""
    operation, first, second = _OPERATIONS[symbol], left.at, right.at
    if not (reads := left.reads | right.reads):
        return constant(operation(left.offset, right.offset))
    if symbol == "-" and not right.reads and not right.offset:
        return left
    if right.reads:
        return Quantity(lambda row: operation(first(row), second(row)), reads, *_linear(symbol, left, right))
    fixed = right.offset
    return Quantity(lambda row: operation(first(row), fixed), reads, *_linear(symbol, left, right))


def _linear(symbol: str, left: Quantity, right: Quantity) -> tuple[dict[int, float] | None, float]:
    if left.weights is None or right.weights is None:
        return None, 0.0
    operation = _OPERATIONS[symbol]
    if symbol in "+-":
        indices = {**left.weights, **right.weights}
        weights = {i: operation(left.weights.get(i, 0.0), right.weights.get(i, 0.0)) for i in indices}
    elif not right.reads:
        weights = {index: operation(weight, right.offset) for index, weight in left.weights.items()}
    elif symbol == "*" and not left.reads:
        weights = {index: weight * left.offset for index, weight in right.weights.items()}
    else:
        return None, 0.0
    return weights, operation(left.offset, right.offset)


@dataclass(frozen=True, eq=False)
class Test:
    """Sets `bit` while `quantity` is from `low` to `high`; or, if `is_negated`, while it is not."""

    bit: int
    quantity: Quantity
    low: float
    high: float
    is_negated: bool

    def holds(self, values: Values) -> bool:
        return (self.low <= self.quantity.at(values) <= self.high) != self.is_negated

    def gap(self, values: Values) -> float:
        """What must be added to the quantity where the test fails. It is 0 if nothing can be said."""
        now = self.quantity.at(values)
        if self.is_negated:
            bounds = [bound - now for bound in (self.low, self.high) if math.isfinite(bound)]
            return bounds[0] if len(bounds) == 1 and math.isfinite(now) else 0.0
        return self.low - now if now < self.low else self.high - now if now > self.high else 0.0

    def slope(self, shifts: Mapping[int, float]) -> float | None:
        """How much these shifts add to the quantity, if that is the same in every state."""
        if (weights := self.quantity.weights) is None:
            return None
        return sum(weights.get(index, 0.0) * shift for index, shift in shifts.items())


_JUST_OVER = math.nextafter(TOLERANCE, 1)
# Where the left side less the right side must be.
RANGES = {
    "<": (-math.inf, -_JUST_OVER),
    "<=": (-math.inf, TOLERANCE),
    "=": (-TOLERANCE, TOLERANCE),
    ">=": (-TOLERANCE, math.inf),
    ">": (_JUST_OVER, math.inf),
}
