"""Regression through a list of effects, with which a durative action is compressed into one step.

It needs only the domain, and leaves derived predicates as they are.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Assignment, Effect
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import (
    FALSE,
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
    Parameter,
    bind,
    conjunction,
    disjuncts,
    substitute,
)
from nsplan.pddl.model.numeric import ASSIGNMENTS

_Variables = tuple[Parameter, ...]


class TermTypes(NamedTuple):
    """What is known of the terms in an action."""

    domain: Domain
    constants: Mapping[str, str]
    variables: Mapping[str, tuple[str, ...]]

    def extended(self, variables: _Variables) -> TermTypes:
        return self._replace(variables={**self.variables, **dict(variables)}) if variables else self

    def may_coincide(self, first: str, second: str) -> bool:
        if first[0] != "?" and second[0] != "?":
            return first == second
        kinds = [self.variables.get(term) or (self.constants.get(term, ""),) for term in (first, second)]
        ancestors = self.domain.ancestors
        if any(kind not in ancestors for either in kinds for kind in either):
            return True
        return any(all(not above.isdisjoint(either) for either in kinds) for above in ancestors.values())


class EffectRegression:
    """What must hold before some effects, for a condition to hold after them.

    `values` gives each number that the effects surely change, in terms of the state before them.
    """

    def __init__(
        self, effects: Sequence[Effect], types: TermTypes, values: Mapping[Atom, Expression] | None = None
    ) -> None:
        self.effects, self.types = effects, types
        self._adds: defaultdict[str, list[tuple[Atom, Effect]]] = defaultdict(list)
        self._deletes: defaultdict[str, list[tuple[Atom, Effect]]] = defaultdict(list)
        for effect in effects:
            for atom in effect.adds:
                self._adds[atom.predicate].append((atom, effect))
            for atom in effect.deletes:
                self._deletes[atom.predicate].append((atom, effect))
        changes = [change for effect in effects if effect.is_plain for change in effect.assignments]
        self.values = dict(values or {})
        for change in changes:
            self.values[change.term] = updated(change, self.values.get(change.term, change.term))
        self.overwritten = {c.term for c in changes if c.operator not in ("increase", "decrease")}
        self.sums = {change.term for change in changes} - self.overwritten

    def exact(self, formula: Formula, variables: _Variables = ()) -> Formula:
        return self._regress(formula, variables, None)

    def sufficient(self, formula: Formula) -> Formula:
        """Like `exact`, but it does not count on two parameters being equal, which spares disjunctions."""
        return self._regress(formula, (), True)

    def adds(self, atom: Atom, variables: _Variables) -> Formula:
        """The condition under which the effects add the atom."""
        return self._touches(atom, self._adds[atom.predicate], variables)

    def deletes(self, atom: Atom, variables: _Variables) -> Formula:
        return self._touches(atom, self._deletes[atom.predicate], variables)

    def _regress(self, formula: Formula, variables: _Variables, wanted: bool | None) -> Formula:
        match formula:
            case Atom():
                return self._atom(formula, variables, wanted)
            case Comparison(operator, left, right):
                return Comparison(operator, substitute(left, self.values), substitute(right, self.values))
            case Not(part):
                return negated(self._regress(part, variables, None if wanted is None else not wanted))
            case And(parts) | Or(parts):
                regressed = [self._regress(part, variables, wanted) for part in parts]
                return _all(regressed) if isinstance(formula, And) else _any(regressed)
            case Exists(own, body) | Forall(own, body):
                return type(formula)(own, self._regress(body, (*variables, *own), None))

    def _atom(self, atom: Atom, variables: _Variables, wanted: bool | None) -> Formula:
        adds, deletes = self._adds[atom.predicate], self._deletes[atom.predicate]
        if wanted is True and not any(effect.is_plain and other == atom for other, effect in deletes):
            adds = [(other, effect) for other, effect in adds if other == atom or not effect.is_plain]
        if wanted is False:
            deletes = [(other, effect) for other, effect in deletes if other == atom or not effect.is_plain]
        stays = _all([atom, negated(self._touches(atom, deletes, variables))])
        return _any([self._touches(atom, adds, variables), stays])

    def _touches(self, atom: Atom, changes: list[tuple[Atom, Effect]], variables: _Variables) -> Formula:
        types = self.types.extended(variables)
        return _any(_matches(atom, other, effect, types) for other, effect in changes)


def _matches(atom: Atom, changed: Atom, effect: Effect, types: TermTypes) -> Formula:
    """The condition under which the effect takes place with `changed` standing for `atom`."""
    renamed: dict[str, str] = {}
    for name, _ in effect.variables:
        fresh = f"{name}-any"
        while fresh in types.variables or fresh in renamed.values():
            fresh += "_"
        renamed[name] = fresh
    own = tuple(Parameter(renamed[name], kinds) for name, kinds in effect.variables)
    types = types.extended(own)
    pairs = [pair for pair in zip(atom.args, changed.bind(renamed).args, strict=False) if pair[0] != pair[1]]
    if not all(types.may_coincide(*pair) for pair in pairs):
        return FALSE
    body = _all([*(Atom("=", pair) for pair in pairs), bind(effect.condition, renamed)])
    return Exists(own, body) if own else body


def _all(parts: Iterable[Formula]) -> Formula:
    joined = conjunction(parts)
    if FALSE in joined.parts:
        return FALSE
    return joined.parts[0] if len(joined.parts) == 1 else joined


def _any(parts: Iterable[Formula]) -> Formula:
    options = tuple(dict.fromkeys(disjuncts(Or(tuple(parts)))))
    if TRUE in options:
        return TRUE
    return options[0] if len(options) == 1 else Or(options)


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Or):
        return _all(map(negated, formula.parts))
    if isinstance(formula, Not):
        return formula.part
    return FALSE if formula == TRUE else Not(formula)


def updated(change: Assignment, before: Expression) -> Expression:
    """The value that the assignment leaves."""
    symbol = ASSIGNMENTS[change.operator]
    return Operation(symbol, (before, change.amount)) if symbol else change.amount
