"""What a command means beside its fact: it may be a step on the way, or cover the way as well."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nsplan.analysis.structure.regularities import Regularities
from nsplan.pddl import Action, And, Atom, Domain, Effect, Exists, Formula
from nsplan.pddl.model.formulas import literals, required_atoms


def is_means_to(domain: Domain, step: Atom, result: Atom) -> bool:
    """Whether every way to reach the result needs the step's fact and uses it up.

    Then a plan for the result alone obeys both commands, as in "pick up the cup and put it on the shelf".
    """
    ways = list(_ways(domain, result))
    return bool(ways) and all(
        any(
            atom.bind(way.binding) == step and atom in way.effect.deletes
            for atom in required_atoms(way.action.precondition)
        )
        for way in ways
    )


def may_undo(regularities: Regularities, later: Atom, earlier: Atom) -> bool:
    """Whether the later command moves on what the earlier one placed: its own object, or the robot.

    The earlier one may then be a step on the way, or a goal to come back to.
    """
    domain = regularities.domain
    defining = [
        atom.bind(dict(zip((name for name, _ in rule.parameters), later.args, strict=True)))
        for stratum in domain.strata
        for rule in stratum
        if rule.predicate == later.predicate
        for atom, is_needed in literals(rule.body)
        if is_needed
    ]
    needed = [atom for way in _ways(domain, later) for atom in way.needs]
    return any(
        atom != earlier and atom.predicate in group.positions and group.key(atom) == group.key(earlier)
        for group in regularities.invariants
        if earlier.predicate in group.positions and group.key(earlier) in ((), earlier.args[:1])
        for atom in (later, *defining, *(() if group.key(earlier) else needed))
    )


def carried_there(regularities: Regularities, placed: Atom) -> Iterator[Formula]:
    """The ways in which the thing is at that place without having been set down: its carrier is there."""
    if len(placed.args) != 2:
        return
    (thing, place), domain = placed.args, regularities.domain
    for way in _ways(domain, placed):
        action, needed = way.action, way.needs
        ended = {atom.bind(way.binding) for effect in action.effects for atom in effect.deletes}
        holding = [a for a in needed if a in ended and thing in a.args and a.predicate != placed.predicate]
        standing = [a for a in needed if a not in ended and _is_position(regularities, a, place)]
        if holding and standing:
            both = And((*holding, *standing))
            free = tuple(p for p in action.parameters if any(p.name in a.args for a in (*holding, *standing)))
            yield Exists(free, both) if free else both


def _is_position(regularities: Regularities, atom: Atom, place: str) -> bool:
    """Whether the fact says that something is at this place, and so at no other."""
    groups = (group for group in regularities.invariants if atom.predicate in group.positions)
    return place in atom.args and any(place not in group.key(atom) for group in groups)


class _Way(NamedTuple):
    """An effect that makes a fact true, and the values of variables that this fixes."""

    action: Action
    effect: Effect
    binding: dict[str, str]

    @property
    def needs(self) -> list[Atom]:
        return [atom.bind(self.binding) for atom in required_atoms(self.action.precondition)]


def _ways(domain: Domain, result: Atom) -> Iterator[_Way]:
    return (
        _Way(action, effect, dict(zip(added.args, result.args, strict=True)))
        for action in domain.actions.values()
        for effect in action.effects
        for added in effect.adds
        if added.predicate == result.predicate
    )
