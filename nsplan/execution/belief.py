"""What is taken to be true of a world: its observations, filled in where they do not reach."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from nsplan.analysis.completion import Occupancy, complete
from nsplan.analysis.regularities import Regularities
from nsplan.errors import InputError
from nsplan.execution.world import Observation
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.names import Names
from nsplan.pddl.simulator import Simulator

Changes = dict[Atom, bool]

_FACT = re.compile(r"\s*+\(?([^()]++)\)?\s*+")


class Belief:
    def __init__(self, problem: Problem) -> None:
        self.simulator, self.domain = Simulator(problem), problem.domain
        self.hidden: set[str] = set()
        # Equal for equal states, and kept up at the cost of what changes.
        self.fingerprint = 0
        # A fact that no action changes is kept, unless the world is known to report its predicate.
        self._reported = set(self.domain.fluents)
        self._predicates = Names("predicate", self.domain.predicates)
        self._parsed: dict[Atom | str, Atom] = {}
        # Objects met in facts, by name in lower case. Declaring each alone would copy all the others.
        self._inferred: dict[str, tuple[str, str]] = {}

    @property
    def objects(self) -> Mapping[str, str]:
        return self.simulator.problem.objects

    @cached_property
    def _regularities(self) -> Regularities:
        return Regularities(self.domain)

    def problem(self, goal: Formula) -> Problem:
        """The problem of reaching this goal from here."""
        return replace(self.simulator.problem, init=self.simulator.state(), goal=goal)

    def predict(self, step: Step) -> Changes:
        """What the step should change."""
        mark = len(self.simulator.trail)
        self.simulator.apply(step)
        changes = self._since(mark)
        self.simulator.roll_back(mark)
        return changes

    def update(self, seen: Observation, expected: Changes, is_prose: bool = False) -> Changes:
        """Take in an observation, and give what has changed. `expected` stands where it does not reach."""
        self.simulator.trail.clear()
        self.declare(seen.objects or {})
        if seen.changes is not None:
            self._set(dict(zip(self._atoms(seen.changes), map(bool, seen.changes.values()), strict=True)))
        else:
            self._set(expected)
            if seen.facts is not None:
                self._merge(seen, is_prose)
        changes = self._since(0)
        for atom in changes:
            self.fingerprint ^= hash(str(atom))
        return changes

    def declare(self, objects: Mapping[str, str]) -> None:
        """Add objects, or correct their types."""
        problem = self.simulator.problem
        if fresh := {name: kind for name, kind in objects.items() if problem.objects.get(name) != kind}:
            types, known = Names("type", self.domain.ancestors), dict(problem.objects)
            for name, kind in fresh.items():
                if not re.fullmatch(r"\w[\w.-]*", str(name)):
                    raise InputError(f"the world names an object {name!r}; use letters, digits, '-' and '_'")
                if (found := types.find(str(kind))) is None:
                    raise InputError(f"the world's object '{name}': {types.unknown(str(kind))}")
                known[problem.spellings.get(name.lower(), name)] = found
            if known != problem.objects:
                self.simulator.problem = replace(problem, objects=known)

    def _merge(self, seen: Observation, is_prose: bool) -> None:
        facts = [seen.facts] if isinstance(seen.facts, str | Atom) else seen.facts or ()
        observed = {atom for atom in self._atoms(facts) if atom.predicate not in self.domain.derived}
        self._reported.update(atom.predicate for atom in observed if not is_prose)
        sensed = self._reported if seen.sensed is None else {self.predicate(name) for name in seen.sensed}
        believed = self.simulator.state()
        missing = sorted(atom for atom in believed - observed if atom.predicate in sensed)
        self.hidden = {self.simulator.problem.spellings.get(name.lower(), name) for name in seen.hidden}
        kept = self._out_of_sight(missing, observed, is_prose) if missing else set()
        self._set({atom: False for atom in missing if atom not in kept})
        self._set(dict.fromkeys(sorted(observed - believed), True))
        if is_prose:
            now = replace(self.simulator.problem, init=self.simulator.state())
            self._set(dict.fromkeys(complete(now, self._regularities), True))

    def _out_of_sight(self, missing: list[Atom], observed: Collection[Atom], is_prose: bool) -> set[Atom]:
        """The missing facts that stay believed. What must be somewhere and is not seen is hidden."""
        named = {arg for atom in observed if atom.predicate in self.domain.fluents for arg in atom.args}
        if not (is_prose or self.hidden) and all(named.issuperset(atom.args) for atom in missing):
            return set()
        occupancy, invariants = Occupancy(self._regularities, observed), self._regularities.invariants
        admitted = [atom for atom in missing if occupancy.admits(atom)]
        keys = {atom: [key for n, key in occupancy.groups(atom) if invariants[n].exact] for atom in admitted}
        self.hidden |= {name for found in keys.values() for key in found for name in key} - named
        return {atom for atom in admitted if self.hidden.intersection(atom.args) or (is_prose and keys[atom])}

    def _set(self, changes: Changes) -> None:
        for atom, truth in changes.items():
            if atom.predicate not in self.domain.derived:
                self.simulator.set(atom, truth)

    def _since(self, mark: int) -> Changes:
        changes: Changes = {}
        for predicate, args, truth in self.simulator.trail[mark:]:
            if changes.pop(atom := Atom(predicate, args), None) is None:
                changes[atom] = truth
        return changes

    def predicate(self, name: str) -> str:
        if (found := self._predicates.find(name)) is None:
            raise InputError(f"in the world's observation: {self._predicates.unknown(name)}")
        return found

    def _atoms(self, facts: Iterable[Atom | str]) -> list[Atom]:
        """Read facts, and declare the objects that they bring."""
        atoms = [self._atom(fact) for fact in facts]
        self.declare(dict(self._inferred.values()))
        self._inferred.clear()
        return atoms

    def _atom(self, fact: Atom | str) -> Atom:
        if not isinstance(fact, str | Atom):
            raise InputError(f"an observed fact is a string such as '(on a b)', not {fact!r}")
        if fact not in self._parsed:
            match = _FACT.fullmatch(str(fact))
            if not match or not (words := match[1].split()):
                raise InputError(f"an observed fact is one true atom, such as '(on a b)', not {fact!r}")
            predicate = self.predicate(words[0])
            self._parsed[fact] = Atom(predicate, tuple(self._arguments(predicate, words[1:])))
        return self._parsed[fact]

    def _arguments(self, predicate: str, words: list[str]) -> Iterable[str]:
        parameters = self.domain.predicates[predicate]
        fact = Atom(predicate, tuple(words))
        if len(words) != len(parameters):
            raise InputError(f"the world reports {fact}, but '{predicate}' takes {len(parameters)} arguments")
        for word, (_, types) in zip(words, parameters, strict=True):
            name = self.simulator.problem.spellings.get(word.lower(), word)
            name, kind = self._inferred.get(name.lower(), (name, self.objects.get(name, "object")))
            is_known = name in self.objects or name.lower() in self._inferred
            if not is_known or not self.domain.fits(kind, types):
                # Each fact about a new object may narrow its type.
                if not (narrower := [wanted for wanted in types if self.domain.fits(wanted, [kind])]):
                    raise InputError(f"the world reports {fact}, but '{name}' is of type {kind}")
                self._inferred[name.lower()] = name, narrower[0]
            yield name
