"""Finds the actions that only move something, and the facts that only count."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.pddl import And, Atom, Domain, Formula
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import conjuncts, literals, normal_form
from nsplan.pddl.state.operators import Operator, operators


class Shift(NamedTuple):
    """An action needs and deletes `old`, and adds `new`, which differs only at `position`."""

    old: Atom
    new: Atom
    position: int

    @property
    def ends(self) -> tuple[str, str]:
        return self.old.args[self.position], self.new.args[self.position]


class Shape(NamedTuple):
    """An action as literals on changing facts. A fact that it counts with is in `turn`, and not in those."""

    fixed: And
    """The conditions that no action changes."""
    needs: Mapping[Atom, bool]
    effects: Mapping[Atom, bool]
    turn: Shift | None = None

    @property
    def move(self) -> Shift | None:
        """The shift, if the action needs and does nothing else."""
        shifts = _shifts(self)
        return (
            shifts[0] if shifts and (len(self.needs), len(self.effects), self.turn) == (1, 2, None) else None
        )


def owner(fact: Atom, position: int) -> Atom:
    """The fact without the argument that shifts. It names a traveller or a counter."""
    return Atom(fact.predicate, fact.args[:position] + fact.args[position + 1 :])


@per_domain
def shapes(domain: Domain) -> Mapping[str, Shape]:
    """By action. Those with conditional effects or compound conditions on changing facts are left out."""
    compiled = operators(domain)
    changing = set(domain.derived)
    for operator in compiled.values():
        changing.update(atom.predicate for atom in _effects(operator))
        changing.update(
            a.predicate for effect in operator.other_effects for a in effect.adds + effect.deletes
        )
    plain = {name: shape for name, operator in compiled.items() if (shape := _shape(operator, changing))}
    turns = {name: _turn(compiled[name], shape) for name, shape in plain.items()}
    counted = {name: _counting(shape, turns[name]) for name, shape in plain.items()}
    # A fact counts only if no action cares which level it has.
    read = {atom.predicate for shape in counted.values() for atom in (*shape.needs, *shape.effects)}
    return {
        name: counted[name] if turn and turn.old.predicate not in read else plain[name]
        for name, turn in turns.items()
    }


def _effects(operator: Operator) -> dict[Atom, bool]:
    effects = dict.fromkeys(operator.deleted, False) | dict.fromkeys(operator.added, True)
    return {atom: truth for atom, truth in effects.items() if not (truth and atom in operator.required)}


def _shape(operator: Operator, changing: set[str]) -> Shape | None:
    fixed: list[Formula] = []
    for part in conjuncts(normal_form(operator.action.precondition)):
        if changing.isdisjoint(atom.predicate for atom, _ in literals(part)):
            fixed.append(part)
        elif part in operator.other_conditions:
            return None
    parts = conjuncts(normal_form(operator.action.precondition))
    needs = dict(literal for part in parts if part not in fixed for literal in literals(part))
    return None if operator.other_effects else Shape(And(tuple(fixed)), needs, _effects(operator))


def _shifts(shape: Shape) -> list[Shift]:
    found = []
    for old in (atom for atom, truth in shape.effects.items() if not truth and shape.needs.get(atom)):
        for new in (atom for atom, truth in shape.effects.items() if truth and atom[0] == old[0]):
            differences = [position for position, arg in enumerate(old.args) if arg != new.args[position]]
            if len(differences) == 1:
                found.append(Shift(old, new, differences[0]))
    return found


def _turn(operator: Operator, shape: Shape) -> Shift | None:
    """A shift between two parameters that matter to nothing else which the action needs, does or costs."""
    costs = [cost for cost in operator.action.costs if isinstance(cost, Atom)]
    for shift in () if shape.move else _shifts(shape):
        others = {*shape.needs, *shape.effects, *costs} - {shift.old, shift.new}
        if all(end in operator.types and all(end not in a.args for a in others) for end in shift.ends):
            return shift
    return None


def _counting(shape: Shape, turn: Shift | None) -> Shape:
    if turn is None:
        return shape
    needs, effects = (
        {atom: truth for atom, truth in part.items() if atom not in (turn.old, turn.new)}
        for part in (shape.needs, shape.effects)
    )
    return Shape(shape.fixed, needs, effects, turn)
