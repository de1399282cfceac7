"""Compiles an action's arithmetic to functions of a step's arguments. `numeric` says what it means."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.formulas import Comparison, Expression, Operation
from nsplan.pddl.model.numeric import combine, relates
from nsplan.pddl.state.database import Picker, Row

# Keyed by atoms. A plain pair finds the same entry, and is much quicker to build.
Values = Mapping[Any, float]
Amount = Callable[[Row, Values], float | None]
Test = Callable[[Row, Values], bool]
# A predicate or function, and what picks its arguments from a row.
Pattern = tuple[str, Picker]


class Update(NamedTuple):
    """An assignment. `symbol` joins the amount to the old value, and is empty if it replaces that."""

    function: str
    pick: Picker
    symbol: str
    amount: Amount


def compile_expression(expression: Expression, pattern_of: Callable[[Atom], Pattern]) -> Amount:
    if isinstance(expression, Atom):
        function, pick = pattern_of(expression)
        return lambda row, values: values.get((function, pick(row)))
    if not isinstance(expression, Operation):
        return lambda row, values: expression
    is_negation = expression.operator == "-" and len(expression.parts) == 1
    parts = (0, *expression.parts) if is_negation else expression.parts
    first, *rest = [compile_expression(part, pattern_of) for part in parts]
    symbol = expression.operator

    def amount(row: Row, values: Values) -> float | None:
        result = first(row, values)
        for part in rest:
            result = combine(symbol, result, part(row, values))
        return result

    return amount


def compile_comparison(comparison: Comparison, pattern_of: Callable[[Atom], Pattern]) -> Test:
    symbol = comparison.operator
    left = compile_expression(comparison.left, pattern_of)
    right = compile_expression(comparison.right, pattern_of)
    return lambda row, values: relates(symbol, left(row, values), right(row, values))
