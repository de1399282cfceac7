"""Finds actions that seem to lack a delete effect, and so leave a thing in two places or states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nsplan.analysis.structure.invariants import Invariant, invariants
from nsplan.budget import checkpoint
from nsplan.errors import Finding
from nsplan.pddl import Action, Atom, Domain
from nsplan.pddl.model.actions import written_name
from nsplan.pddl.model.formulas import required_atoms

# Each action costs one search for invariants.
_MAX_ACTIONS = 50


def leftovers(domain: Domain) -> Iterator[tuple[Action, Finding]]:
    """Each action that keeps a fact which it requires and seems to replace."""
    deleted = {atom.predicate for effect in domain.effects for atom in effect.deletes}
    balanced = {predicate for group in invariants(domain) for predicate, key in group.parts if key}
    changeable = domain.fluents - domain.derived
    for action in domain.actions.values():
        checkpoint()
        touched = {atom for effect in action.effects for atom in (*effect.adds, *effect.deletes)}
        required = required_atoms(action.precondition)
        kept = [atom for atom in required if atom.predicate in changeable and atom not in touched]
        added = [atom for e in action.effects if e.is_plain for atom in e.adds if atom not in required]
        # A fact in a group that the whole domain keeps has already replaced another.
        added = [atom for atom in added if atom.predicate not in balanced]
        if not kept or not added:
            continue
        groups = [group for group in _kept_by_the_others(domain, action) if _grows(group, action)]
        # The likeliest culprit first: a fact about the same thing as an added one.
        subjects = {atom.args[:1] for atom in added}
        for old in sorted(kept, key=lambda atom: atom.args[:1] not in subjects):
            rivals = [new for new in added if any(_share(group, old, new) for group in groups)]
            moves = [
                new
                for new in added
                if old.predicate not in deleted and len(old.args) > 1 and _is_move(old, new)
            ]
            if rivals:
                reason = "the other actions keep at most one of them true"
                yield action, _warning(action, old, rivals[0], reason, "two-places")
                break
            if moves:
                reason = f"no action ever deletes {old.predicate}"
                yield action, _warning(action, old, moves[0], reason, "never-deleted")
                break


def _kept_by_the_others(domain: Domain, action: Action) -> list[Invariant]:
    if len(domain.actions) > _MAX_ACTIONS:
        return []
    others = {name: other for name, other in domain.actions.items() if other is not action}
    timed = {name: other for name, other in domain.durative_actions.items() if name in others}
    return list(invariants(replace(domain, actions=others, durative_actions=timed)))


def _grows(group: Invariant, action: Action) -> bool:
    """Whether the action adds a fact to the group without taking one away."""
    required = required_atoms(action.precondition)
    adds = [atom for effect in action.effects for atom in effect.adds if atom not in required]
    deletes = [atom for effect in action.effects for atom in effect.deletes]
    gained = Counter(group.key(atom) for atom in adds if atom.predicate in group.positions)
    lost = Counter(group.key(atom) for atom in deletes if atom.predicate in group.positions)
    return bool(gained.keys() - lost.keys()) if group.parts[0][1] else gained.total() > lost.total()


def _share(group: Invariant, old: Atom, new: Atom) -> bool:
    is_covered = old.predicate in group.positions and new.predicate in group.positions
    return is_covered and group.key(old) == group.key(new)


def _is_move(old: Atom, new: Atom) -> bool:
    """Whether the facts differ in one argument only, as (at ?x ?from) and (at ?x ?to) do."""
    return (
        old.predicate == new.predicate and sum(a != b for a, b in zip(old.args, new.args, strict=True)) == 1
    )


def _warning(action: Action, old: Atom, new: Atom, reason: str, kind: str) -> Finding:
    message = f"{written_name(action.name)} adds {new} and keeps {old}, and {reason}; is (not {old}) missing?"
    return Finding("warning", message, kind=kind, atoms=(old, new))
