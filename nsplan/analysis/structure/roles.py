"""Which objects can sensibly stand in which facts, judged by how the actions and the examples use them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from nsplan.analysis.structure.kinds import Kind, kinds
from nsplan.pddl import Domain, Problem
from nsplan.pddl.model.formulas import OBJECT, literals, required_atoms

# The types that an argument may have, and the static one-place predicates that must hold of it.
Role = tuple[tuple[str, ...], frozenset[str]]


class Roles:
    """The kinds of objects that the actions and the examples put in each argument of each predicate."""

    def __init__(self, domain: Domain, examples: Sequence[Problem] = ()) -> None:
        self.domain = domain
        self.traits = [
            name for name, p in domain.predicates.items() if len(p) == 1 and name not in domain.fluents
        ]
        self._roles: defaultdict[str, set[tuple[Role, ...]]] = defaultdict(set)
        for action in domain.actions.values():
            types = dict(action.parameters)
            required = [a for a in required_atoms(action.precondition) if a.predicate in self.traits]
            used = [atom for atom, _ in literals(action.precondition) if atom.predicate != "="]
            for atom in (
                *used,
                *(atom for effect in action.effects for atom in (*effect.adds, *effect.deletes)),
            ):
                declared = domain.predicates[atom.predicate]
                self._roles[atom.predicate].add(
                    tuple(
                        (
                            types.get(arg, parameter.types),
                            # Where there are types, a static fact is a property rather than a kind.
                            frozenset(a.predicate for a in required if a.args == (arg,) and a != atom)
                            if not domain.types
                            else frozenset(),
                        )
                        for arg, parameter in zip(atom.args, declared, strict=True)
                    )
                )
        self._seen: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for example in examples:
            kind_of = kinds(example)
            for atom in (*example.init, *required_atoms(example.goal)):
                for position, arg in enumerate(atom.args):
                    self._seen[atom.predicate, position].add(kind_of[arg][0])

    def fits(self, predicate: str, arguments: Sequence[Kind | None]) -> bool:
        """Whether objects of these kinds make sense in the predicate; None stands for any object."""
        declared = self.domain.predicates[predicate]
        as_declared: tuple[Role, ...] = tuple((p.types, frozenset()) for p in declared)
        options = self._roles.get(predicate) or {as_declared}
        known = [(position, kind) for position, kind in enumerate(arguments) if kind]
        return all(self.domain.fits(kind[0], declared[i].types) for i, kind in known) and any(
            all(self._plays(kind, roles[i], self._seen.get((predicate, i))) for i, kind in known)
            for roles in options
        )

    def _plays(self, kind: Kind, role: Role, seen: set[str] | None) -> bool:
        types, traits = role
        if types == (OBJECT,) and seen and kind[0] not in seen:
            return False
        return self.domain.fits(kind[0], types) and traits.issubset(kind[1:])
