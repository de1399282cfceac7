"""Turns a problem with numbers, and with neither time nor rules, into a `Task`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import reduce

from nsplan.analysis.structure.reachability import reach
from nsplan.budget import Budget
from nsplan.pddl import Action, Atom, Effect, Formula, Not, Problem, Step
from nsplan.pddl.model.domain import OneStepDomain
from nsplan.pddl.model.formulas import (
    TOTAL_TIME,
    Binding,
    Comparison,
    Expression,
    Operation,
    bind_expression,
    normal_form,
    terms,
)
from nsplan.pddl.model.numeric import ASSIGNMENTS
from nsplan.pddl.state.database import Facts, Row
from nsplan.planners.numeric.quantities import RANGES, Quantity, Test, combined, constant, variable
from nsplan.planners.numeric.task import Change, Move, Outcome, Task
from nsplan.planners.search.grounding import Condition, GroundEffect, Grounder

_CONDITIONS_PER_ACTION = 40
_Instances = Mapping[object, Mapping[Row, None]]


def ground(problem: Problem, limit: int, budget: Budget) -> Task | None:
    """The task, or None if the goal is not even reachable without deletes. Raises `TooLarge`."""
    reachable, instances = reach(problem, limit, budget)
    grounder = _NumericGrounder(problem, reachable, _CONDITIONS_PER_ACTION * limit, budget)
    strata = grounder.strata(instances)
    if (goal := grounder.condition(normal_form(problem.goal), {})) is None:
        return None
    moves = [move for action in problem.domain.actions.values() for move in grounder.moves(action, instances)]
    score, bits = grounder.score(), grounder.bits
    facts = sum(bits[predicate][args] for predicate, args in problem.init if predicate in bits)
    known = {**problem.values, TOTAL_TIME: 0}
    values = tuple(float(known.get(term, math.nan)) for term in grounder.variables)
    strata = [stratum for stratum in (*strata, grounder.derivations) if stratum]
    return Task(facts, values, goal, moves, list(grounder.tests.values()), strata, score)


class _NumericGrounder(Grounder):
    """The variable `total-time` sums what steps take: their durations or, without a metric, their costs."""

    def __init__(self, problem: Problem, reachable: Facts, effort: int, budget: Budget) -> None:
        super().__init__(problem, reachable, effort, budget)
        self.variables = {TOTAL_TIME: 0}
        self.tests: dict[object, Test] = {}
        self._quantities: dict[Expression, Quantity] = {}
        self._has_clock = not problem.metric or TOTAL_TIME in terms(problem.metric.expression)

    def strata(self, instances: _Instances) -> list[list[GroundEffect]]:
        found = []
        for stratum in self.problem.domain.strata:
            for rule in stratum:
                body = normal_form(rule.body)
                for row in instances[rule]:
                    binding = {name: value for (name, _), value in zip(rule.parameters, row, strict=True)}
                    if holds := self.condition(body, binding):
                        self.derivations.append(GroundEffect(*holds, self.bits[rule.predicate][row]))
            found.append(self.derivations)
            self.derivations = []
        return found

    def score(self) -> Quantity:
        direction, expression = self.problem.metric or ("minimize", TOTAL_TIME)
        measured = self._quantity(expression)
        return measured if direction == "minimize" else combined("-", constant(0.0), measured)

    def moves(self, action: Action, instances: _Instances) -> Iterator[Move]:
        names, precondition = [name for name, _ in action.parameters], normal_form(action.precondition)
        conditional: dict[Row, list[Outcome]] = {}
        for index, effect in enumerate(action.effects):
            inner, when = [*names, *(name for name, _ in effect.variables)], normal_form(effect.condition)
            for row in () if effect.is_plain else instances.get((action.name, index), ()):
                if holds := self.condition(when, binding := dict(zip(inner, row, strict=True))):
                    outcome = self._outcome(holds, [effect], binding)
                    conditional.setdefault(row[: len(names)], []).append(outcome)
        plain, taken = [effect for effect in action.effects if effect.is_plain], self._taken(action)
        for row in instances[action.name]:
            if holds := self.condition(precondition, binding := dict(zip(names, row, strict=True))):
                main = self._outcome(holds, plain, binding)
                if self._has_clock:
                    tick = Change(0, "+", self._quantity(bind_expression(taken, binding)))
                    main = main._replace(changes=(*main.changes, tick))
                if not main.needs & main.forbids and not any(
                    math.isnan(c.amount.offset) for c in main.changes
                ):
                    yield Move(Step(action.name, row), main, tuple(conditional.get(row, ())))

    def _taken(self, action: Action) -> Expression:
        if self.problem.minimize_cost and not self.problem.metric:
            return Operation("+", (0.0, *action.costs))
        domain = self.problem.domain
        return domain.durations.get(action.name, 0.0) if isinstance(domain, OneStepDomain) else 1.0

    def _outcome(self, holds: Condition, effects: list[Effect], binding: Binding) -> Outcome:
        adds = self._mask(tuple(atom for effect in effects for atom in effect.adds), binding)
        deletes = self._mask(tuple(atom for effect in effects for atom in effect.deletes), binding)
        changes = []
        for kind, term, expression in (change for effect in effects for change in effect.assignments):
            symbol, amount = ASSIGNMENTS[kind], bind_expression(expression, binding)
            if symbol == "-":
                symbol, amount = "+", Operation("-", (amount,))
            changes.append(Change(self._index(term.bind(binding)), symbol, self._quantity(amount)))
        return Outcome(*holds, adds, deletes & ~adds, tuple(changes))

    def condition(self, formula: Formula, binding: Binding) -> Condition | None:
        comparison = formula.part if isinstance(formula, Not) else formula
        if not isinstance(comparison, Comparison):
            return super().condition(formula, binding)
        difference = bind_expression(Operation("-", (comparison.left, comparison.right)), binding)
        quantity, is_negated = self._quantity(difference), comparison is not formula
        bounds = RANGES[comparison.operator]
        if not quantity.reads:
            return (0, 0) if Test(0, quantity, *bounds, is_negated).holds(()) else None
        form = difference if quantity.weights is None else (quantity.offset, *quantity.weights.items())
        if (key := (form, bounds, is_negated)) not in self.tests:
            self.tests[key] = Test(self._new_bit(), quantity, *bounds, is_negated)
        return self.tests[key].bit, 0

    def _index(self, term: Atom) -> int:
        return self.variables.setdefault(term, len(self.variables))

    def _quantity(self, expression: Expression) -> Quantity:
        if (found := self._quantities.get(expression)) is None:
            found = self._quantities[expression] = self._compiled(expression)
        return found

    def _compiled(self, expression: Expression) -> Quantity:
        if isinstance(expression, Operation):
            parts = [self._quantity(part) for part in expression.parts]
            if expression.operator == "-" and len(parts) == 1:
                parts.insert(0, constant(0.0))
            return reduce(lambda left, right: combined(expression.operator, left, right), parts)
        if not isinstance(expression, Atom):
            return constant(float(expression))
        if expression == TOTAL_TIME or expression.predicate in self.problem.domain.numeric_fluents:
            return variable(self._index(expression))
        return constant(float(self.problem.values.get(expression, math.nan)))
