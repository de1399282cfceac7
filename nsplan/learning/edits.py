"""One precondition or effect, put into an action or taken out of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

from nsplan.pddl import Action, And, Atom, Domain, Effect, Formula, Not
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.model.frozen import FrozenDict


class Edit(NamedTuple):
    verb: Literal["add", "remove"]
    part: Literal["precondition", "effect"]
    action: str
    literal: Formula

    def __str__(self) -> str:
        return f"{self.action}: {self.verb} the {self.part} {self.literal}"


def effect_literals(action: Action) -> list[Formula]:
    """The effects that have no condition and no `forall`."""
    plain = [effect for effect in action.effects if effect.is_plain]
    literals: list[Formula] = [atom for effect in plain for atom in effect.adds]
    return literals + [Not(atom) for effect in plain for atom in effect.deletes]


def lifted_atoms(domain: Domain, action: Action) -> list[Atom]:
    """Every well-typed atom over the action's parameters and the domain's constants."""
    terms = [*action.parameters, *((name, (kind,)) for name, kind in domain.constants.items())]
    atoms = []
    for predicate, places in domain.predicates.items():
        if predicate not in domain.derived:
            choices = [
                [name for name, types in terms if all(domain.fits(kind, place.types) for kind in types)]
                for place in places
            ]
            atoms += [Atom(predicate, args) for args in product(*choices)]
    return atoms


def negation(formula: Formula) -> Formula:
    return formula.part if isinstance(formula, Not) else Not(formula)


def edited(domain: Domain, edits: Iterable[Edit]) -> Domain:
    actions = dict(domain.actions)
    for edit in edits:
        actions[edit.action] = _edited_action(actions[edit.action], edit)
    return replace(domain, actions=FrozenDict(actions))


def _edited_action(action: Action, edit: Edit) -> Action:
    old = conjuncts(action.precondition) if edit.part == "precondition" else effect_literals(action)
    new = [literal for literal in old if literal != edit.literal]
    if edit.verb == "add":
        new.append(edit.literal)
    if edit.part == "precondition":
        return replace(action, precondition=And(tuple(new)))
    adds = tuple(literal for literal in new if isinstance(literal, Atom))
    deletes = tuple(each.part for each in new if isinstance(each, Not) and isinstance(each.part, Atom))
    others = [effect for effect in action.effects if not effect.is_plain]
    return replace(action, effects=(Effect(adds, deletes), *others))
