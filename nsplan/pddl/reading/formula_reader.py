"""Reads conditions, numeric expressions and constraints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from nsplan.atom import Atom
from nsplan.pddl.model.constraints import MEANINGS, Constraint, RuleKind
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.formulas import (
    TOTAL_TIME,
    TRUE,
    And,
    Comparison,
    Exists,
    Expression,
    Forall,
    Formula,
    Not,
    Operation,
    Or,
    comparisons,
)
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.preferences import IS_VIOLATED, is_violated
from nsplan.pddl.model.problem import Metric
from nsplan.pddl.model.syntax import Group, Node, Word, show
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.sections import UNSUPPORTED, number
from nsplan.pddl.reading.step_patterns import StepPatternReader

COMPARISONS = ("<", "<=", "=", ">=", ">")
OPERATORS = ("+", "-", "*", "/")
ELAPSED = "#t"
_OPPOSITES = {"<": (">=",), "<=": (">",), "=": ("<", ">"), ">=": ("<",), ">": ("<=",)}


def parenthesized(node: Node) -> Group:
    """A function's term, with the parentheses that a bare name lacks."""
    if isinstance(node, Group):
        return node
    term = Group([node])
    term.offset = node.offset
    return term


def _denied(formula: Formula) -> Formula:
    """PDDL's `not`. A comparison of a number that has no value is false either way, so it is turned round."""
    match formula:
        case Comparison(operator, left, right):
            others = tuple(Comparison(other, left, right) for other in _OPPOSITES[operator])
            return others[0] if len(others) == 1 else Or(others)
        case And(parts) | Or(parts) if any(comparisons(formula)):
            denied = tuple(part.part if isinstance(part, Not) else _denied(part) for part in parts)
            return Or(denied) if isinstance(formula, And) else And(denied)
        case Exists(variables, body) | Forall(variables, body) if any(comparisons(body)):
            return (Forall if isinstance(formula, Exists) else Exists)(variables, _denied(body))
    return Not(formula)


class FormulaReader(StepPatternReader):
    """Reads conditions, expressions and constraints. What it cannot read becomes a finding."""

    # The terms that need no declaration where the reader stands: `?duration` or `total-time`.
    built_in: Sequence[Atom] = ()

    @cached_property
    def preference_names(self) -> Names:
        names = [each.name for each in self.domain.preferences]
        return Names("preference", filter(None, names + [each.name for each in self.domain.soft_conditions]))

    def conditions(self, nodes: Sequence[Node], scope: Scope) -> list[Formula]:
        return [self.condition(node, scope) for node in nodes]

    def condition(self, node: Node, scope: Scope) -> Formula:
        if isinstance(node, Word):
            self.report(node, f"expected a condition in parentheses, found {show(node)!r}")
            return TRUE
        head, rest = node.head, node[1:]
        if not node:
            return TRUE
        if head in ("and", "or"):
            return (And if head == "and" else Or)(tuple(self.conditions(rest, scope)))
        if head == "not":
            return _denied(self.condition(rest[0], scope)) if self.has_parts(node, 1) else TRUE
        if head == "imply":
            if not self.has_parts(node, 2):
                return TRUE
            return Or((_denied(self.condition(rest[0], scope)), self.condition(rest[1], scope)))
        if head in ("exists", "forall"):
            if not self.has_parts(node, 2):
                return TRUE
            variables = self.parameters(rest[0])
            body = self.condition(rest[1], self.extended(scope, variables, node))
            return (Exists if head == "exists" else Forall)(variables, body)
        if head in COMPARISONS and (head != "=" or any(map(self._is_numeric, rest))):
            if not self.has_parts(node, 2):
                return TRUE
            return Comparison(head, self.expression(rest[0], scope), self.expression(rest[1], scope))
        if head == "=":
            if self.has_parts(node, 2):
                return Atom("=", tuple([self.term(part, scope)[0] for part in rest]))
            return TRUE
        return self.atom(node, scope)

    def _is_numeric(self, node: Node) -> bool:
        if isinstance(node, Group) or self._built_in(node):
            return True
        return not self.objects.find(node) and (number(node) is not None or bool(self.functions.find(node)))

    def _built_in(self, node: Node) -> Atom | None:
        term = parenthesized(node)
        return Atom(term.head) if len(term) == 1 and Atom(term.head) in self.built_in else None

    def expression(self, node: Node, scope: Scope) -> Expression:
        if (value := number(node)) is not None:
            return value
        if term := self._built_in(node):
            return term
        if isinstance(node, Group) and node.head in OPERATORS:
            return self._operation(node, scope)
        if isinstance(node, Group) and node.head == IS_VIOLATED and TOTAL_TIME in self.built_in:
            return self._violations(node)
        if isinstance(node, Word) and node.lower() == ELAPSED:
            self.refuse(node, "#t outside a durative action's (increase F (* #t RATE)) or decrease")
        elif isinstance(node, Word) and not node[0].isalpha():
            self.report(node, f"expected a number or a function, found {show(node)!r}")
        elif self._is_summed_cost(parenthesized(node).head):
            self.report(node, f"{show(node)} sums the actions' costs, and is no number of this task")
        else:
            return self.atom(parenthesized(node), scope, function=True)
        return 0

    def metric(self, section: Group) -> Metric | None:
        """From `(:metric DIRECTION EXPRESSION)`."""
        if len(section) != 3 or (direction := show(section[1]).lower()) not in ("minimize", "maximize"):
            self.report(section, f"expected (:metric minimize …) or maximize, found {show(section)}")
            return None
        self.built_in = [TOTAL_TIME]
        expression = self.expression(section[2], {})
        self.built_in = ()
        return Metric(direction, expression)

    def _violations(self, node: Group) -> Expression:
        if not self.has_parts(node, 1):
            return 0
        written = node[1] if isinstance(node[1], Word) else show(node[1])
        if name := self.preference_names.find(written):
            return is_violated(name)
        self.tolerate(node[1], self.preference_names.unknown(written), "it counts as 0", "unknown-name")
        return 0

    def _is_summed_cost(self, name: str) -> bool:
        """Such a counter is no part of the state, so it would seem never to change."""
        is_named = name in (TOTAL_COST, self.domain.cost_name)
        return is_named and any(action.costs for action in self.domain.actions.values())

    def _operation(self, node: Group, scope: Scope) -> Expression:
        parts = tuple(self.expression(part, scope) for part in node[1:])
        is_negation = node.head == "-" and len(parts) == 1
        is_series = node.head in ("+", "*") and len(parts) > 2
        return Operation(node.head, parts) if is_negation or is_series or self.has_parts(node, 2) else 0

    def constraints(self, nodes: Sequence[Node], scope: Scope) -> Iterator[Constraint]:
        """PDDL3's constraints, with `and` and `forall` flattened."""
        for node in nodes:
            if isinstance(node, Word):
                self.report(node, f"expected a constraint such as (always …), found {show(node)!r}")
            elif node.head == "and" or not node:
                yield from self.constraints(node[1:], scope)
            elif node.head == "forall":
                if self.has_parts(node, 2):
                    variables, inner = self.flattened(node, scope, ())
                    for rule in self.constraints(node[2:], inner):
                        yield replace(rule, variables=(*variables, *rule.variables))
            elif constraint := self._constraint(node, scope):
                yield constraint

    def _constraint(self, node: Group, scope: Scope) -> Constraint | None:
        kind, parts = node.head, node[1:]
        if kind == "at" and parts and show(parts[0]).lower() == "end":
            kind, parts = RuleKind.AT_END, parts[1:]
        if kind in UNSUPPORTED:
            self.refuse(node, UNSUPPORTED[kind])
            return None
        if kind not in MEANINGS:
            is_condition = kind in ("not", "or", "imply", "exists", *COMPARISONS) or self.predicates.find(
                kind
            )
            hint = f"{show(node)} is a condition; say when it must hold, as in (always …) or (sometime …)"
            self.report(node, hint if is_condition else Names("constraint", MEANINGS).unknown(show(node[0])))
            return None
        if MEANINGS[kind].counts_steps:
            return self.step_limit(node, scope)
        time_count, condition_count = MEANINGS[kind].times, MEANINGS[kind].conditions
        times = [time for part in parts[:time_count] if (time := number(part)) is not None and time >= 0]
        if len(times) != time_count or len(parts) != time_count + condition_count:
            form = " ".join([kind, *["TIME"] * time_count, *["CONDITION"] * condition_count])
            self.report(node, f"expected ({form}), found {show(node)}")
            return None
        for part in parts[time_count:]:
            if isinstance(part, Group) and part.head in MEANINGS and not self.predicates.find(part.head):
                self.refuse(node, "a constraint inside another")
        conditions = tuple(self.condition(part, scope) for part in parts[time_count:])
        return Constraint(RuleKind(kind), conditions, tuple(times))
