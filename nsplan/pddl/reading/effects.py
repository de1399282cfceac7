"""Reads an action's effects and costs."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Assignment, Effect
from nsplan.pddl.model.formulas import TRUE, And, Formula, Parameter
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.syntax import Group, Node, Word, show
from nsplan.pddl.reading.costs import counter_name, is_assignment
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.formula_reader import COMPARISONS, FormulaReader, parenthesized
from nsplan.pddl.reading.sections import UNSUPPORTED, number


def as_term(reader: FormulaReader, node: Node) -> Group:
    """A function's term, with the parentheses that a bare name lacks."""
    if isinstance(node, Word):
        reader.tolerate(node, f"{show(node)!r} needs parentheses", f"read as ({show(node)})")
    return parenthesized(node)


class _EffectParts(NamedTuple):
    """What has been read so far under one set of variables and one condition."""

    adds: list[Atom]
    deletes: list[Atom]
    assignments: list[Assignment]


class EffectReader:
    """Flattens one action's nested `forall` and `when` into a list of effects."""

    def __init__(self, reader: FormulaReader, derived: set[str], cost_name: str | None = None) -> None:
        self.reader, self.derived, self.cost_name = reader, derived, cost_name
        self.costs: list[float | Atom] = []
        self.changes: defaultdict[tuple[tuple[Parameter, ...], Formula], _EffectParts] = defaultdict(
            lambda: _EffectParts([], [], [])
        )

    def collected(self) -> tuple[Effect, ...]:
        return tuple(
            Effect(tuple(adds), tuple(deletes), condition, variables, tuple(assignments))
            for (variables, condition), (adds, deletes, assignments) in self.changes.items()
        )

    def assign(
        self, node: Group, amount: Node, scope: Scope, variables: tuple[Parameter, ...], condition: Formula
    ) -> None:
        term = self.reader.atom(parenthesized(node[1]), scope, function=True)
        assignment = Assignment(node.head, term, self.reader.expression(amount, scope))
        self.changes[variables, condition].assignments.append(assignment)

    def read(self, node: Node, scope: Scope, variables: tuple[Parameter, ...], condition: Formula) -> None:
        reader = self.reader
        if isinstance(node, Word):
            reader.report(node, f"expected an effect in parentheses, found {show(node)!r}")
        elif node.head == "and" or not node:
            for part in node[1:]:
                self.read(part, scope, variables, condition)
        elif node.head == "forall":
            if reader.has_parts(node, 2):
                variables, inner = reader.flattened(node, scope, variables)
                self.read(node[2], inner, variables, condition)
        elif node.head == "when":
            if reader.has_parts(node, 2):
                further = reader.condition(node[1], scope)
                self.read(
                    node[2], scope, variables, further if condition == TRUE else And((condition, further))
                )
        elif node.head == "increase" and len(node) == 3 and counter_name(node[1]) == self.cost_name:
            as_term(reader, node[1])
            self._cost(node[2], scope)
        elif is_assignment(node, reader.predicates):
            if reader.has_parts(node, 2):
                self.assign(node, node[2], scope, variables, condition)
        elif node.head in ("or", "exists", "imply", *COMPARISONS):
            hint = "; to set a number, write (assign …)" if node.head == "=" else ""
            reader.report(node, f"'{node.head}' cannot be an effect{hint}")
        elif node.head != "not" or reader.has_parts(node, 1):
            deleted = node.head == "not"
            atom = reader.atom(node[1] if deleted else node, scope)
            if atom.predicate in self.derived:
                reader.report(node, f"'{atom.predicate}' is derived, so no action may change it")
            adds, deletes, _ = self.changes[variables, condition]
            (deletes if deleted else adds).append(atom)

    def _cost(self, amount: Node, scope: Scope) -> None:
        reader = self.reader
        if isinstance(amount, Group) or amount[0].isalpha():
            term = as_term(reader, amount)
            self._declare(term)
            self.costs.append(reader.atom(term, scope, function=True))
        elif (value := number(amount)) is None or value < 0:
            reader.report(amount, f"a cost is a function or a number from 0 up, not {show(amount)!r}")
        else:
            self.costs.append(value)

    def _declare(self, term: Group) -> None:
        reader = self.reader
        if reader.strict or not term.head or term.head in UNSUPPORTED or reader.functions.find(term.head):
            return
        fault = reader.functions.unknown(show(term[0]))
        reader.tolerate(term[0], fault, "read as a function of its own", "unknown-name")
        name = reader.functions.declare(reader.name(term[0], "function"))
        signature = tuple(Parameter(f"?x{place}") for place in range(1, len(term)))
        functions = FrozenDict({**reader.domain.functions, name: signature})
        reader.domain = replace(reader.domain, functions=functions)
