"""Tells a command that is only a step towards the next one from a command that asks for a result."""

from __future__ import annotations

from nsplan.pddl import Atom, Domain
from nsplan.pddl.model.formulas import required_atoms


def is_means_to(domain: Domain, step: Atom, result: Atom) -> bool:
    """Whether every way to reach the result needs the step's fact and uses it up.

    Then a plan for the result alone obeys both commands, as in "pick up the cup and put it on the shelf".
    """
    ways = [
        (action, effect, dict(zip(added.args, result.args, strict=True)))
        for action in domain.actions.values()
        for effect in action.effects
        for added in effect.adds
        if added.predicate == result.predicate
    ]
    return bool(ways) and all(
        any(
            atom.bind(binding) == step and atom in effect.deletes
            for atom in required_atoms(action.precondition)
        )
        for action, effect, binding in ways
    )
