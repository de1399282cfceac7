"""Adds the facts that people leave unsaid because the rest implies them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice, product

from nsplan.analysis.structure.invariants import Invariant
from nsplan.analysis.structure.kinds import kinds
from nsplan.analysis.structure.regularities import Regularities
from nsplan.pddl import Atom, Problem
from nsplan.pddl.state.database import Row


class Occupancy:
    """Which at-most-one groups already have their fact."""

    def __init__(self, regularities: Regularities, atoms: Iterable[Atom]) -> None:
        self._invariants = regularities.invariants
        self._taken: set[tuple[int, Row]] = set()
        for atom in atoms:
            self.add(atom)

    def groups(self, atom: Atom) -> list[tuple[int, Row]]:
        return [
            (n, one.key(atom)) for n, one in enumerate(self._invariants) if atom.predicate in one.positions
        ]

    def admits(self, atom: Atom) -> bool:
        return self._taken.isdisjoint(self.groups(atom))

    def add(self, atom: Atom) -> None:
        self._taken.update(self.groups(atom))


def complete(problem: Problem, regularities: Regularities, denied: Collection[Atom] = ()) -> dict[Atom, str]:
    """Further initial facts, each with its reason. None of them is among the `denied`."""
    added = {}
    for atom in problem.sorted_init:
        if atom.predicate in regularities.symmetric and atom.predicate not in problem.domain.fluents:
            mirror = Atom(atom.predicate, atom.args[::-1])
            if mirror not in problem.init and mirror not in denied:
                added[mirror] = f"'{atom.predicate}' holds both ways in the examples"
    occupancy, kind_of = Occupancy(regularities, problem.init), kinds(problem)
    usual = {atom.predicate for example in regularities.examples for atom in example.init}
    places = {invariant: _placing(problem, regularities, invariant) for invariant in regularities.invariants}
    for invariant, key, _ in list(regularities.empty_groups(problem)):
        patterns = invariant.patterns(problem.domain, key)
        options = [
            atom
            for atom in filter(None, (_only_instance(problem, pattern) for pattern in patterns))
            if atom not in denied
            and occupancy.admits(atom)
            and regularities.roles.fits(atom.predicate, [kind_of[arg] for arg in atom.args])
        ]
        # The state of rest is the one that the examples start in, or that involves the fewest other groups.
        ranks = {
            atom: (atom.predicate not in usual, len(occupancy.groups(atom)), len(atom.args))
            for atom in options
        }
        best = [atom for atom, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) == 1 and (best[0].predicate in usual or not places[invariant] - {best[0].predicate}):
            added[best[0]] = f"one of {', '.join(map(str, patterns))} must hold"
            occupancy.add(best[0])
    return added


def _placing(problem: Problem, regularities: Regularities, invariant: Invariant) -> set[str]:
    """The group's predicates that put an object at a place: one of those between which a robot moves.

    Nothing forces an object to be at none of them, so its state is not inferred from silence.
    """
    signatures = problem.domain.predicates

    def varying(predicate: str, key: tuple[int, ...]) -> set[str]:
        others = (parameter for at, parameter in enumerate(signatures[predicate]) if at not in key)
        return {name for parameter in others for name in problem.objects_of(parameter.types)}

    roaming = [other.parts[0] for other in regularities.invariants if len(other.parts) == 1]
    places = {name for part in roaming for name in varying(*part)}
    return {name for name, key in invariant.parts if key and not places.isdisjoint(varying(name, key))}


def _only_instance(problem: Problem, pattern: Atom) -> Atom | None:
    signature = problem.domain.predicates[pattern.predicate]
    choices = [
        list(islice(problem.objects_of(parameter.types), 2)) if arg[0] == "?" else [arg]
        for arg, parameter in zip(pattern.args, signature, strict=True)
    ]
    rows = list(islice(product(*choices), 2))
    return Atom(pattern.predicate, rows[0]) if len(rows) == 1 and len(set(rows[0])) == len(rows[0]) else None
