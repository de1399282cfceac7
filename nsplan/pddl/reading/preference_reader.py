"""Reads preferences, which stand among conditions or constraints, under `and` and `forall` alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nsplan.pddl.model.actions import SoftCondition
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import Formula, Parameter
from nsplan.pddl.model.preferences import Preference
from nsplan.pddl.model.syntax import Group, Node, Word, show
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.formula_reader import FormulaReader


class Found(NamedTuple):
    """A preference whose body is yet to be read."""

    name: str
    body: Node
    variables: tuple[Parameter, ...]
    scope: Scope


Variables = tuple[Parameter, ...]


def conditions_and_wishes(
    reader: FormulaReader, node: Node, scope: Scope
) -> tuple[Formula, tuple[SoftCondition, ...]]:
    """What a goal or a precondition needs, and what it prefers."""
    hard, found = split(reader, node, scope)
    wishes = (SoftCondition(f.name, reader.condition(f.body, f.scope), f.variables) for f in found)
    return reader.condition(hard, scope), tuple(wishes)


def rules_and_preferences(
    reader: FormulaReader, nodes: Sequence[Node]
) -> tuple[tuple[Constraint, ...], tuple[Preference, ...]]:
    rules: list[Constraint] = []
    preferences: list[Preference] = []
    for node in nodes:
        hard, found = split(reader, node, {})
        rules += reader.constraints([hard], {})
        preferences += [
            Preference(name, tuple(reader.constraints([body], scope)), variables)
            for name, body, variables, scope in found
        ]
    return tuple(rules), tuple(preferences)


def split(
    reader: FormulaReader, node: Node, scope: Scope, is_wrapper: Callable[[Node], object] = lambda node: False
) -> tuple[Node, list[Found]]:
    """The node without its preferences, and those. A wrapper, such as `(at start …)`, moves into the body."""
    found: list[Found] = []

    def hard_part(node: Node, scope: Scope, variables: Variables, wrapper: Sequence[Node]) -> Node | None:
        if isinstance(node, Word) or not _has_preference(node):
            return node
        if node.head == "preference":
            if name_and_body := _parts(reader, node):
                name, body = name_and_body
                found.append(
                    Found(name, _group(node, [*wrapper, body]) if wrapper else body, variables, scope)
                )
            return None
        if node.head == "and":
            parts = [hard_part(part, scope, variables, wrapper) for part in node[1:]]
            kept = [part for part in parts if part is not None]
            return _group(node, [node[0], *kept]) if kept else None
        if node.head == "forall" and len(node) == 3:
            variables, scope = reader.flattened(node, scope, variables)
        elif is_wrapper(node):
            wrapper = node[:2]
        else:
            return node
        inner = hard_part(node[2], scope, variables, wrapper)
        return None if inner is None else _group(node, [*node[:2], inner])

    hard = hard_part(node, scope, (), ())
    return _group(node, []) if hard is None else hard, found


def _has_preference(node: Node) -> bool:
    """A predicate may be called `preference` too, but has no group among its arguments."""
    if not isinstance(node, Group):
        return False
    groups = [part for part in node if isinstance(part, Group)]
    return bool(groups) and (node.head == "preference" or any(map(_has_preference, groups)))


def _parts(reader: FormulaReader, node: Group) -> tuple[str, Node] | None:
    if len(node) == 2:
        return "", node[1]
    if len(node) == 3:
        return reader.preference_names.declare(reader.name(node[1], "preference")), node[2]
    reader.report(node, f"expected (preference NAME CONDITION), found {show(node)}")
    return None


def _group(like: Node, parts: Sequence[Node]) -> Group:
    group = Group(parts)
    group.offset = like.offset
    return group
