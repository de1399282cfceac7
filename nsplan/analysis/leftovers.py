"""Finds actions that seem to lack a delete effect, and so leave a thing in two places or states."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nsplan.analysis.invariants import Invariant, invariants
from nsplan.budget import checkpoint
from nsplan.errors import Finding
from nsplan.pddl import Action, Atom, Domain
from nsplan.pddl.actions import written_name
from nsplan.pddl.formulas import required_atoms

# Each action costs one search for invariants.
_MAX_ACTIONS = 50


def leftovers(domain: Domain) -> Iterator[tuple[Action, Finding]]:
    """Each action that keeps a fact which it requires and seems to replace."""
    deleted = {atom.predicate for effect in domain.effects for atom in effect.deletes}
    changeable = domain.fluents - domain.derived
    for action in domain.actions.values():
        checkpoint()
        touched = {atom for effect in action.effects for atom in (*effect.adds, *effect.deletes)}
        required = required_atoms(action.precondition)
        kept = [atom for atom in required if atom.predicate in changeable and atom not in touched]
        added = [atom for e in action.effects if e.is_plain for atom in e.adds if atom not in required]
        if not kept or not added:
            continue
        groups = _kept_by_the_others(domain, action)
        for old in kept:
            rivals = [new for new in added if any(_share(group, old, new) for group in groups)]
            moves = [new for new in added if old.predicate not in deleted and _is_move(old, new)]
            if rivals:
                reason = "the other actions keep at most one of them true"
                yield action, _warning(action, old, rivals[0], reason, "two-places")
            elif moves:
                reason = f"no action ever deletes {old.predicate}"
                yield action, _warning(action, old, moves[0], reason, "never-deleted")


def _kept_by_the_others(domain: Domain, action: Action) -> list[Invariant]:
    if len(domain.actions) > _MAX_ACTIONS:
        return []
    others = {name: other for name, other in domain.actions.items() if other is not action}
    timed = {name: other for name, other in domain.durative_actions.items() if name in others}
    return list(invariants(replace(domain, actions=others, durative_actions=timed)))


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
