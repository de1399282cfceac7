"""When Kairos's "unsolvable" is a proof."""

from __future__ import annotations

from nsplan.pddl import Atom, Problem
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import Expression, Operation, comparisons


def assumption(problem: Problem) -> str:
    """What Kairos takes for granted here, though a valid plan need not. Empty if nothing."""
    if Feature.TIME in problem.features:
        return "events are epsilon apart and no step overlaps itself"
    if Feature.NUMBERS in problem.features and not _has_whole_numbers(problem):
        # To Kairos, three times 0.1 is not 0.3.
        return "fractions are compared to the last bit"
    return ""


def _has_whole_numbers(problem: Problem) -> bool:
    rules = [part for rule in problem.constraints for part in rule.conditions]
    compared = [c for part in (problem.goal, *rules, *problem.domain.conditions) for c in comparisons(part)]
    changes = [change for effect in problem.domain.effects for change in effect.assignments]
    expressions = [
        *problem.values.values(),
        *(side for comparison in compared for side in (comparison.left, comparison.right)),
        *(change.amount for change in changes),
    ]
    return all(map(_is_whole, expressions)) and all(change.operator != "scale-down" for change in changes)


def _is_whole(expression: Expression) -> bool:
    if isinstance(expression, Operation):
        return expression.operator != "/" and all(map(_is_whole, expression.parts))
    return isinstance(expression, Atom) or float(expression).is_integer()
