"""What an observation says of the facts, and what stays believed where it does not reach."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from nsplan.analysis.structure.completion import Occupancy, complete
from nsplan.analysis.structure.regularities import Regularities
from nsplan.pddl import Atom
from nsplan.pddl.state.state import State


class Coverage(NamedTuple):
    """What a list of facts covers. `denied` are those that a text says are false."""

    sensed: Collection[str] | None = None
    covers: Collection[str] | None = None
    hidden: Collection[str] = ()
    is_prose: bool = False
    denied: Collection[Atom] = ()

    def misses(self, atom: Atom) -> bool:
        """Whether it is partial, and covers none of the objects that this is about."""
        return self.covers is not None and bool(atom.args) and not any(a in self.covers for a in atom.args)


class BelievedFacts:
    """`hidden` names the objects out of sight, and `remembered` the facts beyond the last look."""

    def __init__(self, state: State) -> None:
        self._state, self._domain = state, state.problem.domain
        self.hidden: set[str] = set()
        self.remembered: set[Atom] = set()
        self.covered: set[str] | None = None
        """The objects that any look has covered; None as long as every look has been whole."""
        self._seen: set[str] = set()
        self._ended: set[Atom] = set()
        # The last list of facts with its coverage, and the changes that were reported since.
        self._look: Coverage | None = None
        self._shown: dict[Atom, bool] = {}
        # A fact that no action changes is kept, unless the world is known to report its predicate.
        self._reported = set(self._domain.fluents)

    @cached_property
    def regularities(self) -> Regularities:
        return Regularities(self._domain)

    def change(self, changes: Mapping[Atom, bool]) -> None:
        for atom, truth in changes.items():
            if atom.predicate not in self._domain.derived:
                if not truth and self.covered is not None and atom in self._state.facts:
                    self._ended.add(atom)
                self._state.set(atom, truth)

    def hear(self, changes: Mapping[Atom, bool]) -> None:
        """Take in what a world says has changed."""
        self._shown.update(changes)
        self.change(changes)

    def tell(self, facts: Collection[Atom], ended: Collection[Atom]) -> None:
        """Take the user's word for what the last look left open."""
        self.change(dict.fromkeys(ended, False) | dict.fromkeys(facts, True))
        self.remembered.difference_update(ended)
        if self._look:
            self.remembered.update(a for a in facts if self._is_sensed(a) and a not in self._shown)

    def left_open(self, atoms: Iterable[Atom]) -> set[Atom]:
        """Those on which the last look has no say: had they been believed before it, they would be still."""
        look, unshown = self._look, [atom for atom in atoms if atom not in self._shown]
        sensed = [atom for atom in unshown if self._is_sensed(atom)]
        unsensed = set(unshown).difference(sensed)
        if not sensed:
            return unsensed
        observed = [atom for atom, truth in self._shown.items() if truth]
        if look is None:
            return unsensed | self._admitted(sensed, observed)
        return unsensed | self._kept(sensed, observed, look, set(self.hidden))

    def is_out_of_sight(self, term: Atom) -> bool:
        return not self.hidden.isdisjoint(term.args) or bool(self._look and self._look.misses(term))

    def _is_sensed(self, atom: Atom) -> bool:
        sensed = self._look.sensed if self._look else None
        return atom.predicate in self._domain.fluents and (sensed is None or atom.predicate in sensed)

    def was_looked_for(self, atom: Atom) -> bool:
        """Whether a look or a step would have shown this fact. To see an object is to see its properties."""
        if self.covered is None:
            return self.hidden.isdisjoint(atom.args)
        is_property = len(atom.args) < 2 and self._seen.issuperset(atom.args)
        return is_property or not self.covered.isdisjoint(atom.args) or atom in self._ended

    def merge(self, facts: Collection[Atom], look: Coverage) -> None:
        """Take in a list of what is true."""
        state, spellings = self._state, self._state.problem.spellings
        observed = {atom for atom in facts if atom.predicate not in self._domain.derived}
        self._reported.update(atom.predicate for atom in observed if not look.is_prose)
        sensed = self._reported if look.sensed is None else look.sensed
        believed = state.state()
        missing = sorted(atom for atom in believed - observed if atom.predicate in sensed)
        self.hidden = {spellings.get(name.lower(), name) for name in look.hidden}
        if look.covers is not None:
            self.covered = {*look.covers, *(self.covered or ())}
            self._seen.update(*(atom.args for atom in observed if atom.predicate in self._domain.fluents))
        self._look, self._shown = look, dict.fromkeys(look.denied, False) | dict.fromkeys(observed, True)
        kept = self._kept(missing, observed, look, self.hidden).difference(look.denied)
        self.remembered = {atom for atom in kept if atom.predicate in self._domain.fluents}
        self.change({atom: False for atom in (*missing, *look.denied) if atom not in kept})
        self.change(dict.fromkeys(sorted(observed - believed), True))
        if look.is_prose and look.covers is None:
            now = replace(state.problem, init=state.state())
            self.change(dict.fromkeys(complete(now, self.regularities, look.denied), True))

    def _kept(
        self, missing: list[Atom], observed: Collection[Atom], look: Coverage, hidden: set[str]
    ) -> set[Atom]:
        """The missing facts that stay believed. It adds to `hidden` the objects that turn out to be so."""
        if look.covers is not None:
            beyond = [atom for atom in missing if look.misses(atom) or hidden.intersection(atom.args)]
            return self._admitted(beyond, observed)
        if look.is_prose:
            return self._admitted(missing, observed)
        return self._out_of_sight(missing, observed, hidden) if missing else set()

    def _admitted(self, missing: list[Atom], observed: Collection[Atom]) -> set[Atom]:
        """Those that nothing observed rules out."""
        return set(filter(Occupancy(self.regularities, observed).admits, missing))

    def _out_of_sight(self, missing: list[Atom], observed: Collection[Atom], hidden: set[str]) -> set[Atom]:
        """What must be somewhere and is not seen is hidden."""
        named = {arg for atom in observed if atom.predicate in self._domain.fluents for arg in atom.args}
        if not hidden and all(named.issuperset(atom.args) for atom in missing):
            return set()
        occupancy, invariants = Occupancy(self.regularities, observed), self.regularities.invariants
        admitted = [atom for atom in missing if occupancy.admits(atom)]
        keys = (key for atom in admitted for n, key in occupancy.groups(atom) if invariants[n].exact)
        hidden |= {name for key in keys for name in key} - named
        return {atom for atom in admitted if hidden.intersection(atom.args)}
