"""What an observation says of the facts, and what stays believed where it does not reach."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from nsplan.analysis.structure.completion import Occupancy, complete
from nsplan.analysis.structure.regularities import Regularities
from nsplan.pddl import Atom
from nsplan.pddl.state.state import State


class BelievedFacts:
    """`hidden` names the objects that are out of sight."""

    def __init__(self, state: State) -> None:
        self._state, self._domain = state, state.problem.domain
        self.hidden: set[str] = set()
        # A fact that no action changes is kept, unless the world is known to report its predicate.
        self._reported = set(self._domain.fluents)

    @cached_property
    def _regularities(self) -> Regularities:
        return Regularities(self._domain)

    def change(self, changes: Mapping[Atom, bool]) -> None:
        for atom, truth in changes.items():
            if atom.predicate not in self._domain.derived:
                self._state.set(atom, truth)

    def merge(
        self, facts: Collection[Atom], sensed: Collection[str] | None, hidden: Collection[str], is_prose: bool
    ) -> None:
        """Take in a list of what is true. A text may leave out what is implied, or has not changed."""
        state = self._state
        observed = {atom for atom in facts if atom.predicate not in self._domain.derived}
        self._reported.update(atom.predicate for atom in observed if not is_prose)
        sensed = self._reported if sensed is None else sensed
        believed = state.state()
        missing = sorted(atom for atom in believed - observed if atom.predicate in sensed)
        self.hidden = {state.problem.spellings.get(name.lower(), name) for name in hidden}
        kept = self._out_of_sight(missing, observed, is_prose) if missing else set()
        self.change({atom: False for atom in missing if atom not in kept})
        self.change(dict.fromkeys(sorted(observed - believed), True))
        if is_prose:
            now = replace(state.problem, init=state.state())
            self.change(dict.fromkeys(complete(now, self._regularities), True))

    def _out_of_sight(self, missing: list[Atom], observed: Collection[Atom], is_prose: bool) -> set[Atom]:
        """The missing facts that stay believed. What must be somewhere and is not seen is hidden."""
        named = {arg for atom in observed if atom.predicate in self._domain.fluents for arg in atom.args}
        if not (is_prose or self.hidden) and all(named.issuperset(atom.args) for atom in missing):
            return set()
        occupancy, invariants = Occupancy(self._regularities, observed), self._regularities.invariants
        admitted = [atom for atom in missing if occupancy.admits(atom)]
        keys = {atom: [key for n, key in occupancy.groups(atom) if invariants[n].exact] for atom in admitted}
        self.hidden |= {name for found in keys.values() for key in found for name in key} - named
        return {atom for atom in admitted if self.hidden.intersection(atom.args) or (is_prose and keys[atom])}
