"""What is taken to be true of a world: its observations, filled in where they do not reach."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from nsplan.analysis.structure.completion import Occupancy, complete
from nsplan.analysis.structure.regularities import Regularities
from nsplan.domains import DomainFolder
from nsplan.errors import InputError
from nsplan.execution.drift import Drift
from nsplan.execution.numeric_state import NumericState, is_reading
from nsplan.execution.prediction import Changes, Prediction, changes_since
from nsplan.execution.trajectory import Pending, Trajectory
from nsplan.execution.world import Observation
from nsplan.pddl import And, Atom, Formula, Problem
from nsplan.pddl.model.names import Names
from nsplan.pddl.state.simulator import Simulator

_OWED_AT_THE_END = ("sometime", "sometime-after", "at end")
_FACT = re.compile(r"\s*+\(?([^()]++)\)?\s*+")


def blank_problem(folder: DomainFolder) -> Problem:
    """What is known before the first observation: the domain's constants and constraints, and no more."""
    domain = folder.domain
    return Problem("task", domain, domain.constants, frozenset(), And(), constraints=domain.constraints)


class Belief:
    """The believed state, which `simulator` holds. `hidden` names the objects that are out of sight."""

    def __init__(self, problem: Problem) -> None:
        self.simulator, self.domain = Simulator(problem), problem.domain
        self.hidden: set[str] = set()
        self.trajectory = Trajectory(self.simulator)
        self.numbers, self.drift = NumericState(self.trajectory), Drift(self.domain)
        self._facts_hash = 0
        # A fact that no action changes is kept, unless the world is known to report its predicate.
        self._reported = set(self.domain.fluents)
        self._predicates = Names("predicate", self.domain.predicates)
        self._parsed: dict[Atom | str, Atom] = {}
        # Objects met in facts, by name in lower case. Declaring each alone would copy all the others.
        self._inferred: dict[str, tuple[str, str]] = {}

    @property
    def objects(self) -> Mapping[str, str]:
        return self.simulator.problem.objects

    @property
    def fingerprint(self) -> int:
        """Equal for equal states. The facts' share is kept up at the cost of what changes."""
        if not self.domain.numeric_fluents:
            return self._facts_hash
        return self._facts_hash ^ hash(frozenset(self.simulator.values.items()))

    @cached_property
    def _regularities(self) -> Regularities:
        return Regularities(self.domain)

    def problem(self, goal: Formula, is_final: bool = True) -> Problem:
        """The problem of reaching this goal from here. Only a final goal must leave no rule unfinished."""
        rest = self.trajectory.rest()
        rules = [rule for rule in rest.constraints if is_final or rule.kind not in _OWED_AT_THE_END]
        return replace(rest, goal=goal, constraints=tuple(rules))

    def has_achieved(self, goal: Formula) -> bool:
        return self.simulator.holds(goal) and not self.trajectory.monitor.unfinished()

    def update(self, seen: Observation, expected: Prediction | None, is_prose: bool = False) -> Changes:
        """Take in an observation, and give what has changed. `expected` stands where it does not reach."""
        expected = expected or Prediction({})
        self.simulator.trail.clear()
        self.declare(seen.objects or {})
        if seen.changes is None:
            self._set(expected.facts)
        if self.domain.functions or self.simulator.problem.features:
            self.numbers.advance(expected, seen.time)
        if seen.changes is not None:
            self._take_changes(seen.changes)
        elif seen.facts is not None:
            self._merge(seen, is_prose)
        changes = changes_since(self.simulator, 0)
        for atom in changes:
            self._facts_hash ^= hash(str(atom))
        return changes

    def follow_rules(self, taken: Prediction | None = None, is_as_expected: bool = True) -> None:
        """Show the constraints the state just observed, after those that the step passed through.

        After a surprise, the state that was expected may have come about unseen. It counts where it adds
        to what the rules ask, and not where it would fulfil one.
        """
        trajectory, monitor = self.trajectory, self.trajectory.monitor
        if not self.simulator.problem.constraints:
            return
        owed: Pending = {}
        if taken and taken.after is not None and not is_as_expected:
            trajectory.resume(taken.after)
            trajectory.observe()
            owed = monitor.pending
        trajectory.resume(monitor.pending if taken is None or taken.during is None else taken.during)
        trajectory.observe()
        if owed:
            monitor.pending = {**monitor.pending, **owed}

    def learn_drift(self, taken: Prediction) -> None:
        for term, (before, expected) in taken.numbers.items():
            if before is not None:
                self.drift.learn(term, before, expected, self.simulator.values[term])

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

    def _take_changes(self, changes: Mapping[Any, bool]) -> None:
        readings: list[str] = []
        if self.domain.functions:
            readings = [fact for fact, truth in changes.items() if truth and is_reading(fact)]
            changes = {fact: truth for fact, truth in changes.items() if not is_reading(fact)}
        self._set(dict(zip(self._atoms(changes), map(bool, changes.values()), strict=True)))
        if readings:
            self.numbers.read(readings)

    def _merge(self, seen: Observation, is_prose: bool) -> None:
        facts = [seen.facts] if isinstance(seen.facts, str | Atom) else seen.facts or ()
        readings: list[str] = []
        if self.domain.functions:
            facts = list(facts)
            readings = [str(fact) for fact in facts if is_reading(fact)]
            facts = [fact for fact in facts if not is_reading(fact)]
        observed = {atom for atom in self._atoms(facts) if atom.predicate not in self.domain.derived}
        self.numbers.read(readings)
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
