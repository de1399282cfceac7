"""A problem in which steps use up more of its numbers than the domain says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from nsplan.pddl import (
    Action,
    Assignment,
    Atom,
    Comparison,
    Domain,
    DurativeAction,
    Expression,
    Formula,
    Operation,
    Problem,
)
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import conjuncts, substitute
from nsplan.rewriting.editor import Editor
from nsplan.rewriting.rewrite import Rewrite, unchanged

# For each function, the factor on what a step uses of it.
Margin = Mapping[str, float]

_DECIMALS = 9


@per_domain
def uses(domain: Domain) -> dict[str, str]:
    """What uses each function up: "decrease", or "increase" if nothing decreases it."""
    changes = [change for effect in domain.effects for change in effect.assignments]
    return {
        change.term.predicate: operator
        for operator in ("increase", "decrease")
        for change in changes
        if change.operator == operator
    }


def with_margin(problem: Problem, margin: Margin) -> Rewrite:
    """Each step uses this much more, and must have that much more to start."""
    if not margin:
        return unchanged(problem)
    editor, used_by = Editor(problem), uses(problem.domain)

    def factor(change: Assignment) -> float:
        function = change.term.predicate
        return margin.get(function, 1) if used_by.get(function) == change.operator else 1

    def scaled(action: Action) -> Action:
        def more(change: Assignment) -> Assignment:
            amount = Operation("*", (factor(change), change.amount))
            return change._replace(amount=amount) if factor(change) > 1 else change

        effects = (replace(e, assignments=tuple(map(more, e.assignments))) for e in action.effects)
        return replace(action, effects=tuple(effects))

    def stricter(step: Action, precondition: Formula) -> list[Formula]:
        """The comparisons again, on each number that the step always uses, less its extra use."""
        left: dict[Atom, Expression] = {}
        for change in (c for effect in step.effects if effect.is_plain for c in effect.assignments):
            if factor(change) > 1:
                extra = Operation("*", (round(factor(change) - 1, _DECIMALS), change.amount))
                sign = "-" if change.operator == "decrease" else "+"
                left[change.term] = Operation(sign, (left.get(change.term, change.term), extra))
        return [
            Comparison(part.operator, substitute(part.left, left), substitute(part.right, left))
            for part in conjuncts(precondition)
            if isinstance(part, Comparison) and part.operator != "="
        ]

    for name, step in problem.domain.actions.items():
        action = editor.action(name)
        if isinstance(action, DurativeAction):
            editor.put(replace(action, continuous=scaled(replace(step, effects=action.continuous)).effects))
            action = action.start
        editor.change(name, scaled, scaled)
        editor.require(name, *stricter(step, action.precondition))
    return Rewrite(problem, editor.problem(), loss="no plan was found with that margin")
