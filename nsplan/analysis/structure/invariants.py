"""Groups of facts of which the actions keep at most one, or exactly one, true.

A comparison counts as possibly true. A durative action counts as one step, so an invariant may fail
while actions run or overlap, and after a timed literal.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.pddl import Action, Atom, Domain, Not
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import conjuncts, required_atoms
from nsplan.pddl.state.database import Facts, Row, picker

# The candidates can be exponentially many, so their checks, and the predicates in each, are bounded.
_MAX_CHECKS = 20_000
_MAX_PARTS = 6
# How many arguments may differ among the facts of one predicate in a group.
_MAX_COUNTED = 2

# For each predicate in a group, the positions of the arguments that say which group a fact is in.
Parts = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Invariant:
    """Of the facts that share a key, no action makes a second one true; if `exact`, nor the last false."""

    parts: tuple[tuple[str, tuple[int, ...]], ...]
    exact: bool

    @cached_property
    def positions(self) -> Parts:
        return dict(self.parts)

    def key(self, atom: Atom) -> Row:
        return _key(self.positions, atom)

    def patterns(self, domain: Domain, key: Row) -> list[Atom]:
        """The group's facts for this key, with variables for the other arguments."""
        found = []
        for predicate, positions in self.parts:
            args = [parameter.name for parameter in domain.predicates[predicate]]
            for position, value in zip(positions, key, strict=True):
                args[position] = value
            found.append(Atom(predicate, tuple(args)))
        return found


class _Transition(NamedTuple):
    """What an action, together with one of its effects, requires and does."""

    action: Action
    required: frozenset[Atom]
    adds: tuple[Atom, ...]
    deletes: tuple[Atom, ...]
    unbounded: frozenset[str]


@per_domain
def invariants(domain: Domain) -> tuple[Invariant, ...]:
    """The invariants that a bounded search finds. They say nothing about a given initial state."""
    return tuple(_search(domain))


def _search(domain: Domain) -> Iterator[Invariant]:
    changes = [change for action in domain.actions.values() for change in _changes(action)]
    changeable = domain.fluents - domain.derived
    waiting: deque[Parts] = deque(
        {predicate: positions}
        for predicate, signature in domain.predicates.items()
        if predicate in changeable
        for size in reversed(range(max(len(signature) - _MAX_COUNTED, 0), len(signature) + 1))
        for positions in combinations(range(len(signature)), size)
    )
    seen = set()
    checks = 0
    while waiting and checks < _MAX_CHECKS:
        checkpoint()
        parts = waiting.popleft()
        identity = _canonical(parts)
        if identity in seen:
            continue
        seen.add(identity)
        for change in changes:
            checks += 1
            if loose := _unbalanced(parts, change):
                if len(parts) < _MAX_PARTS:
                    waiting += _refinements(parts, loose, change)
                break
        else:
            is_one_fact = len(parts) == 1 and len(identity[0][1]) == len(domain.predicates[identity[0][0]])
            if not is_one_fact and not any(_adds_two(domain, parts, a) for a in domain.actions.values()):
                yield Invariant(identity, all(_keeps_one(parts, change) for change in changes))


def _canonical(parts: Parts) -> tuple[tuple[str, tuple[int, ...]], ...]:
    first = parts[min(parts)]
    order = sorted(range(len(first)), key=first.__getitem__)
    return tuple((name, tuple(parts[name][i] for i in order)) for name in sorted(parts))


def _changes(action: Action) -> Iterator[_Transition]:
    required = frozenset(required_atoms(action.precondition))
    plain = [effect for effect in action.effects if effect.is_plain]
    checkpoint()
    adds = tuple(atom for effect in plain for atom in effect.adds)
    deletes = tuple(atom for effect in plain for atom in effect.deletes)
    yield _Transition(action, required, adds, deletes, frozenset())
    for effect in action.effects:
        if not effect.is_plain:
            yield _Transition(
                action,
                required.union(required_atoms(effect.condition)),
                effect.adds,
                deletes + effect.deletes,
                frozenset(name for name, _ in effect.variables),
            )


def _key(parts: Parts, atom: Atom) -> Row:
    return tuple([atom.args[position] for position in parts[atom.predicate]])


def _consumed(parts: Parts, change: _Transition, added: Atom) -> Atom | None:
    """The fact of the same group that is surely true before, and that the added one replaces."""
    if added in change.required:
        return added
    key = _key(parts, added)
    if change.unbounded.intersection(added.args) - set(key):
        return None
    candidates = (atom for atom in change.deletes if atom.predicate in parts and atom in change.required)
    return next((atom for atom in candidates if _key(parts, atom) == key), None)


def _unbalanced(parts: Parts, change: _Transition) -> Atom | None:
    return next((a for a in change.adds if a.predicate in parts and not _consumed(parts, change, a)), None)


def _refinements(parts: Parts, added: Atom, change: _Transition) -> Iterator[Parts]:
    key = _key(parts, added)
    for atom in change.deletes:
        if atom.predicate not in parts and atom in change.required and set(key) <= set(atom.args):
            yield {**parts, atom.predicate: tuple(atom.args.index(term) for term in key)}


def _adds_two(domain: Domain, parts: Parts, action: Action) -> bool:
    """Whether some arguments make the action add two different facts to one group."""
    added = [
        (atom, _consumed(parts, change, atom) or atom)
        for change in _changes(action)
        for atom in change.adds
        if atom.predicate in parts
    ]
    for (first, first_source), (second, second_source) in combinations(added, 2):
        checkpoint()
        if first_source.predicate != second_source.predicate:
            continue  # With equal keys, two facts of the group would already be true.
        same: dict[str, str] = {}
        pairs = zip(
            _key(parts, first) + first_source.args, _key(parts, second) + second_source.args, strict=True
        )
        for left, right in pairs:
            left, right = same.get(left, left), same.get(right, right)
            same = {term: right if value == left else value for term, value in same.items()} | {left: right}
        if first.bind(same) != second.bind(same) and _can_coincide(domain, action, same):
            return True
    return False


def _can_coincide(domain: Domain, action: Action, same: Mapping[str, str]) -> bool:
    types = dict(action.parameters)
    for term, other in same.items():
        if term != other and "?" not in (term[0], other[0]):
            return False
        if term in types and other in types:
            kinds = domain.ancestors
            if not any(domain.fits(kind, types[term]) and domain.fits(kind, types[other]) for kind in kinds):
                return False
    required = {atom.bind(same) for atom in required_atoms(action.precondition)}
    negated = [
        p.part.bind(same)
        for p in conjuncts(action.precondition)
        if isinstance(p, Not) and isinstance(p.part, Atom)
    ]
    return not any(
        atom in required or (atom.predicate == "=" and len(set(atom.args)) == 1) for atom in negated
    )


def _keeps_one(parts: Parts, change: _Transition) -> bool:
    plain = [atom for effect in change.action.effects if effect.is_plain for atom in effect.adds]
    keys = {_key(parts, atom) for atom in (*plain, *change.adds) if atom.predicate in parts}
    return all(_key(parts, atom) in keys for atom in change.deletes if atom.predicate in parts)


def holding_in(domain: Domain, facts: Facts) -> list[Invariant]:
    """The invariants that have at most one fact a group in this state, and so in every later one."""
    found = []
    for invariant in invariants(domain):
        keys = [key for name, at in invariant.parts for key in map(picker(at), facts.tables[name])]
        if len(set(keys)) == len(keys):
            found.append(invariant)
    return found
