"""Which facts could join an initial state without being at odds with it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from itertools import islice, product

from nsplan.analysis.structure.invariants import Invariant, holding_in
from nsplan.analysis.structure.kinds import kinds
from nsplan.analysis.structure.landmarks import ANY
from nsplan.analysis.structure.regularities import Regularities, cycle, groups
from nsplan.pddl import Atom, Problem
from nsplan.pddl.state.database import Facts, Row

_MAX_INSTANCES = 200


class Plausibility:
    """Judges facts against a problem's initial state, its invariants and its objects' roles."""

    def __init__(self, problem: Problem, regularities: Regularities) -> None:
        self._problem, self._regularities = problem, regularities
        self._facts, self._kinds = Facts(problem.sorted_init), kinds(problem)

    def instances(self, pattern: Atom) -> list[Atom]:
        """The admissible facts among the first that fit the pattern."""
        parameters = self._problem.domain.predicates[pattern.predicate]
        ranges = [
            self._problem.objects_of(parameter.types) if arg == ANY else [arg]
            for arg, parameter in zip(pattern.args, parameters, strict=True)
        ]
        atoms = (Atom(pattern.predicate, row) for row in islice(product(*ranges), _MAX_INSTANCES))
        return [atom for atom in atoms if self.admits(atom)]

    def admits(self, *atoms: Atom) -> bool:
        """Whether each of these facts makes sense, and together they break no invariant."""
        for invariant, taken in self._taken.items():
            keys = [invariant.key(atom) for atom in atoms if atom.predicate in invariant.positions]
            if len(set(keys)) < len(keys) or any(key in taken for key in keys):
                return False
        return all(map(self._makes_sense, atoms))

    def closes_a_cycle(self, *atoms: Atom) -> bool:
        predicates = {atom.predicate for atom in atoms}.intersection(self._regularities.acyclic)
        return any(cycle((*self._problem.init, *atoms), predicate) for predicate in predicates)

    def has_mirror(self, atom: Atom) -> bool:
        """Whether the fact holds the other way round, in a relation that mostly holds both ways."""
        return atom.predicate in self._two_way and Atom(atom.predicate, atom.args[::-1]) in self._facts

    @cached_property
    def _two_way(self) -> set[str]:
        found = set(self._regularities.symmetric)
        for name, parameters in self._problem.domain.predicates.items():
            rows = self._facts.tables[name]
            if len(parameters) == 2 and 2 * sum(row[::-1] in rows for row in rows) > len(rows):
                found.add(name)
        return found

    @cached_property
    def _taken(self) -> dict[Invariant, Collection[Row]]:
        # A group without a key that has several facts already just counts tokens.
        keyed = [invariant for invariant in self._regularities.invariants if invariant.parts[0][1]]
        kept = [*holding_in(self._problem.domain, self._facts), *keyed]
        return {invariant: groups(invariant, self._problem.init) for invariant in kept}

    def _makes_sense(self, atom: Atom) -> bool:
        domain = self._problem.domain
        if atom.predicate in domain.derived or len(set(atom.args)) < len(atom.args):
            return False
        if not self._regularities.roles.fits(atom.predicate, [self._kinds[arg] for arg in atom.args]):
            return False
        if atom.predicate in domain.fluents:
            return True
        return not (self._changes_kind(atom) or self._gives_a_second_value(atom))

    def _changes_kind(self, atom: Atom) -> bool:
        """Without types, whether the fact makes its object a mixture that no other is: a parcel and a van."""
        if self._problem.domain.types or len(atom.args) != 1 or not self._facts.tables[atom.predicate]:
            return False
        traits = {*self._kinds[atom.args[0]], atom.predicate}
        return not any(traits.issubset(kind) for kind in self._distinct_kinds)

    @cached_property
    def _distinct_kinds(self) -> set[tuple[str, ...]]:
        return set(self._kinds.values())

    def _gives_a_second_value(self, atom: Atom) -> bool:
        """Whether a fixed relation gives each object one value, and would now give one object two."""
        rows = self._facts.tables[atom.predicate]
        if len(atom.args) != 2 or len(rows) < 2:
            return False
        sides = [self._facts.index(atom.predicate, (position,)) for position in (0, 1)]
        if not sides[0].keys().isdisjoint(sides[1]):
            return False  # A map: a place may have any number of neighbours.
        taken = [(arg,) in side for arg, side in zip(atom.args, sides, strict=True) if len(side) == len(rows)]
        return bool(taken) and all(taken)
