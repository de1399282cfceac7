"""Reads an action's effects and costs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nsplan.pddl.declarations import Scope
from nsplan.pddl.formulas import TRUE, And, Atom, Formula, Parameter
from nsplan.pddl.reading import Reader
from nsplan.pddl.sections import UNSUPPORTED, number
from nsplan.pddl.syntax import Group, Node, Word, show
from nsplan.pddl.values import TOTAL_COST, Effect, FrozenDict


def counter_name(node: Node) -> str:
    """The name in `(name)` or a bare `name`, in lower case; "" for anything else."""
    if isinstance(node, Word):
        return node.lower()
    return node.head if len(node) == 1 else ""


def increased(node: Node) -> Iterator[Node]:
    """Whatever the effects within this node increase."""
    if isinstance(node, Group):
        if node.head == "increase" and len(node) == 3:
            yield node[1]
        for part in node:
            yield from increased(part)


def as_term(reader: Reader, node: Node) -> Group:
    """A function's term, with the parentheses that a bare name lacks."""
    if isinstance(node, Group):
        return node
    reader.tolerate(node, f"{show(node)!r} needs parentheses", f"read as ({show(node)})")
    term = Group([node])
    term.offset = node.offset
    return term


class EffectReader:
    """Flattens one action's nested `forall` and `when` into a list of effects."""

    def __init__(self, reader: Reader, derived: set[str]) -> None:
        self.reader, self.derived = reader, derived
        self.costs: list[float | Atom] = []
        self.changes: dict[tuple[tuple[Parameter, ...], Formula], tuple[list[Atom], list[Atom]]] = {}

    def collected(self) -> tuple[Effect, ...]:
        return tuple(
            Effect(tuple(adds), tuple(deletes), condition, variables)
            for (variables, condition), (adds, deletes) in self.changes.items()
        )

    def read(self, node: Node, scope: Scope, variables: tuple[Parameter, ...], condition: Formula) -> None:
        reader = self.reader
        if isinstance(node, Word):
            reader.report(node, f"expected an effect in parentheses, found {show(node)!r}")
        elif node.head == "and" or not node:
            for part in node[1:]:
                self.read(part, scope, variables, condition)
        elif node.head == "forall":
            if reader.has_parts(node, 2):
                inner = dict(scope)
                own = reader.parameters(node[1])
                reader.extended(scope, own, node)
                for variable in own:
                    # Flattening would let this variable capture an outer one of the same name.
                    key = variable.name.lower()
                    taken = {v.name.lower() for v in (*inner.values(), *variables)}
                    while variable.name.lower() in taken:
                        variable = variable._replace(name=f"{variable.name}_")
                    inner[key] = variable
                    variables += (variable,)
                self.read(node[2], inner, variables, condition)
        elif node.head == "when":
            if reader.has_parts(node, 2):
                further = reader.condition(node[1], scope)
                self.read(
                    node[2], scope, variables, further if condition == TRUE else And((condition, further))
                )
        elif node.head == "increase" and len(node) == 3 and counter_name(node[1]) == reader.domain.cost_name:
            as_term(reader, node[1])
            self._cost(node, scope, conditional=bool(variables) or condition != TRUE)
        elif node.head in ("or", "exists", "imply", "="):
            reader.report(node, f"'{node.head}' cannot be an effect")
        elif node.head != "not" or reader.has_parts(node, 1):
            deleted = node.head == "not"
            atom = reader.atom(node[1] if deleted else node, scope)
            if atom.predicate in self.derived:
                reader.report(node, f"'{atom.predicate}' is derived, so no action may change it")
            self.changes.setdefault((variables, condition), ([], []))[deleted].append(atom)

    def _cost(self, node: Group, scope: Scope, conditional: bool) -> None:
        reader, amount = self.reader, node[2]
        head = amount.head if isinstance(amount, Group) else amount.lower()
        if conditional:
            reader.refuse(node, "numeric fluents (a cost under 'when' or 'forall')")
        elif head in ("+", "-", "*", "/", TOTAL_COST, reader.domain.cost_name):
            reader.refuse(node, "numeric expressions")
        elif isinstance(amount, Group) or amount[0].isalpha():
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
