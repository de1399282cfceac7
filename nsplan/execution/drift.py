"""How much faster than the domain says numbers are used up, and problems that allow for it."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace

from nsplan.pddl import Action, And, Atom, Formula, Problem
from nsplan.pddl.model.actions import Assignment
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import Comparison, Expression, Operation, conjuncts
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.numeric import TOLERANCE

# For each function, the factor on what a step uses of it.
Margin = Mapping[str, float]

# One bad step is forgotten after this many others.
_REMEMBERED_STEPS = 10
_DECIMALS = 3


def uses(domain: Domain) -> dict[str, str]:
    """What uses each function up: "decrease", or "increase" if nothing decreases it."""
    changes = [change for effect in domain.effects for change in effect.assignments]
    return {
        change.term.predicate: operator
        for operator in ("increase", "decrease")
        for change in changes
        if change.operator == operator
    }


class Drift:
    def __init__(self, domain: Domain) -> None:
        self._uses = uses(domain)
        self._ratios: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_STEPS))

    def learn(self, term: Atom, before: float, expected: float, seen: float) -> None:
        direction = "increase" if expected > before else "decrease"
        if self._uses.get(term.predicate) == direction and abs(expected - before) > TOLERANCE:
            self._ratios[term.predicate].append((seen - before) / (expected - before))

    def margins(self) -> list[Margin]:
        """The worst recent drift, then the usual one, then none; without repeats."""
        found: list[Margin] = []
        for summary in (max, statistics.median_low):
            factors = {name: _rounded_up(summary(ratios)) for name, ratios in self._ratios.items()}
            margin = {name: factor for name, factor in factors.items() if factor > 1}
            if margin and margin not in found:
                found.append(margin)
        return [*found, {}]

    def applied(self, problem: Problem, margin: Margin) -> Problem:
        """The problem in which each step uses this much more, and must have that much more to start."""
        if not margin:
            return problem
        domain = problem.domain
        actions, durative = dict(domain.actions), dict(domain.durative_actions)
        for name, action in domain.actions.items():
            left = self._left_after_extra(action, margin)
            actions[name] = self._scaled(action, margin, left)
            if whole := durative.get(name):
                start, end = self._scaled(whole.start, margin, left), self._scaled(whole.end, margin, {})
                continuous = self._scaled(replace(whole.end, effects=whole.continuous), margin, {}).effects
                durative[name] = replace(whole, start=start, end=end, continuous=continuous)
        cautious = replace(domain, actions=FrozenDict(actions), durative_actions=FrozenDict(durative))
        return replace(problem, domain=cautious)

    def _factor(self, change: Assignment, margin: Margin) -> float:
        function = change.term.predicate
        return margin.get(function, 1) if self._uses.get(function) == change.operator else 1

    def _left_after_extra(self, action: Action, margin: Margin) -> dict[Atom, Expression]:
        """For each number that the action always uses, its value once the extra use alone is counted."""
        left: dict[Atom, Expression] = {}
        for change in (c for effect in action.effects if effect.is_plain for c in effect.assignments):
            if (factor := self._factor(change, margin)) > 1:
                extra = Operation("*", (round(factor - 1, _DECIMALS), change.amount))
                sign = "-" if change.operator == "decrease" else "+"
                left[change.term] = Operation(sign, (left.get(change.term, change.term), extra))
        return left

    def _scaled(self, action: Action, margin: Margin, left: Mapping[Atom, Expression]) -> Action:
        def scaled(change: Assignment) -> Assignment:
            factor = self._factor(change, margin)
            return change._replace(amount=Operation("*", (factor, change.amount))) if factor > 1 else change

        parts = conjuncts(action.precondition)
        stricter: list[Formula] = [
            Comparison(part.operator, _replaced(part.left, left), _replaced(part.right, left))
            for part in parts
            if isinstance(part, Comparison) and part.operator != "="
        ]
        effects = [replace(e, assignments=tuple(map(scaled, e.assignments))) for e in action.effects]
        precondition = And(tuple(dict.fromkeys([*parts, *stricter])))
        return replace(action, precondition=precondition, effects=tuple(effects))


def _rounded_up(ratio: float) -> float:
    scale: int = 10**_DECIMALS
    return math.ceil((ratio - TOLERANCE) * scale) / scale


def _replaced(expression: Expression, terms: Mapping[Atom, Expression]) -> Expression:
    if isinstance(expression, Operation):
        return Operation(expression.operator, tuple(_replaced(part, terms) for part in expression.parts))
    return terms.get(expression, expression) if isinstance(expression, Atom) else expression
