"""What the steps of one action showed, in terms of its parameters."""

from __future__ import annotations

from collections import Counter
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.learning.traces import Transition
from nsplan.pddl import Atom, Domain
from nsplan.pddl.model.actions import Action

MAX_CANDIDATES = 20_000


class Outcome(NamedTuple):
    """What became of one fact. Several `candidates` name it if the step repeats an argument."""

    candidates: tuple[Atom, ...]
    before: bool
    after: bool


class Evidence:
    """`candidates` are the atoms that the action could mention. Steps that show the same are merged."""

    def __init__(self, domain: Domain, action: Action) -> None:
        self.action = action
        self.candidates, self.equalities = _candidates(domain, action)
        self.successes = 0
        self.times_true: Counter[Atom] = Counter()
        self.outcomes: Counter[Outcome] = Counter()
        self.places: dict[Outcome, str] = {}
        # The candidates and equalities that held when a step failed.
        self.failures: Counter[frozenset[Atom]] = Counter()

    def add(self, seen: Transition, is_noisy: bool) -> None:
        binding = dict(zip((p.name for p in self.action.parameters), seen.step.args, strict=True))
        groups: dict[Atom, list[Atom]] = {}
        for candidate in self.candidates:
            fact = Atom(candidate.predicate, tuple([binding.get(term, term) for term in candidate.args]))
            groups.setdefault(fact, []).append(candidate)
        held = [candidate for fact, group in groups.items() if fact in seen.before for candidate in group]
        held += [same for same in self.equalities if len({binding.get(t, t) for t in same.args}) == 1]
        if not seen.ok:
            # A step that changed something did start, so its preconditions are not why it failed.
            if is_noisy or not seen.changes:
                self.failures[frozenset(held)] += 1
            return
        place = f"{seen.step} at {seen.place}"
        if not is_noisy and (strays := seen.changes.keys() - groups.keys()):
            raise InputError(
                f"{place} changes {min(strays)}, which is not about its arguments or a constant; "
                "add a parameter to the signature, or set noise if observations can be wrong"
            )
        self.successes += 1
        self.times_true.update(held)
        for fact, group in groups.items():
            before = fact in seen.before
            outcome = Outcome(tuple(group), before, seen.changes.get(fact, before))
            self.outcomes[outcome] += 1
            self.places.setdefault(outcome, place)


def _candidates(domain: Domain, action: Action) -> tuple[list[Atom], list[Atom]]:
    def subtypes(types: tuple[str, ...]) -> set[str]:
        return {kind for kind in domain.ancestors if domain.fits(kind, types)}

    terms = {parameter.name: subtypes(parameter.types) for parameter in action.parameters}
    terms |= {name: {kind} for name, kind in domain.constants.items()}
    choices = {
        predicate: [[term for term in terms if terms[term] & subtypes(slot.types)] for slot in slots]
        for predicate, slots in domain.predicates.items()
    }
    if sum(prod(map(len, slots)) for slots in choices.values()) > MAX_CANDIDATES:
        raise InputError(f"'{action.name}' could mention over {MAX_CANDIDATES} facts; give narrower types")
    atoms = [Atom(predicate, args) for predicate, slots in choices.items() for args in product(*slots)]
    pairs = [(a, b) for a, b in combinations(terms, 2) if a not in domain.constants and terms[a] & terms[b]]
    return atoms, [Atom("=", pair) for pair in pairs]
