"""Safe action-model learning (Juba, Le and Stern 2021): allow a step only where its result is certain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from math import sqrt

from nsplan.errors import InputError
from nsplan.learning.evidence import Evidence, Outcome
from nsplan.pddl import And, Atom, Formula
from nsplan.pddl.model.formulas import Not, Or

# How many standard deviations of misreadings are still put down to noise.
_DEVIATIONS = 3


@dataclass(frozen=True)
class ActionModel:
    """`true` and `false` held before every step. `guards` keep the action from cases of unknown result."""

    true: list[Atom]
    false: list[Atom]
    adds: list[Atom]
    deletes: list[Atom]
    guards: list[Formula]


def safe_model(evidence: Evidence) -> ActionModel:
    atoms = [*evidence.candidates, *evidence.equalities]
    true = [atom for atom in atoms if evidence.times_true[atom] == evidence.successes]
    false = [atom for atom in atoms if not evidence.times_true[atom]]
    not_added = {atom: seen for seen in evidence.outcomes if not seen.after for atom in seen.candidates}
    # A fact that stays true may have been deleted under one name and added under another.
    not_deleted = {
        atom: seen
        for seen in evidence.outcomes
        for atom in seen.candidates
        if seen.after and all(other in not_added for other in seen.candidates if other != atom)
    }
    adds, tied_adds = _effects(evidence, True, not_added)
    deletes, tied_deletes = _effects(evidence, False, not_deleted)
    guards = [*tied_adds, *tied_deletes]
    known = _Known(set(true), set(false))
    doubtful_deletes = [a for a in evidence.candidates if a not in not_deleted and a not in adds + deletes]
    for atom in doubtful_deletes:
        if atom not in known.false:
            guards.append(_any([Not(atom), *known.matches(atom, adds + deletes), *_survived(evidence, atom)]))
    for atom in evidence.candidates:
        if atom not in not_added and atom not in adds:
            # Adding it must change nothing: it is added anyway, or is true and stays so.
            stays: list[Formula] = [] if atom in known.true else [atom]
            stays += map(Not, known.matches(atom, deletes))
            if stays:
                guards.append(_any([_all(stays), *known.matches(atom, adds)]))
    return ActionModel(true, false, adds, deletes, list(dict.fromkeys(guards)))


def _survived(evidence: Evidence, atom: Atom) -> Iterator[Formula]:
    """The repeats of arguments under which the atom was seen to stay true, whichever name kept it so."""
    for seen in evidence.outcomes:
        if seen.before and seen.after and atom in seen.candidates:
            yield _all(dict.fromkeys(same for other in seen.candidates for same in _equalities(atom, other)))


def _effects(
    evidence: Evidence, truth: bool, refuted: dict[Atom, Outcome]
) -> tuple[list[Atom], list[Formula]]:
    """The effects, and equalities between those that no step has told apart."""
    clauses = []
    for seen in evidence.outcomes:
        if seen.after == truth != seen.before:
            clauses.append([atom for atom in seen.candidates if atom not in refuted])
            if not clauses[-1]:
                atom = seen.candidates[0]
                raise InputError(
                    f"the traces contradict each other: {evidence.places[seen]} makes {atom} "
                    f"{str(truth).lower()}, but {evidence.places[refuted[atom]]} does not; "
                    "set noise if observations can be wrong"
                )
    effects = {clause[0] for clause in clauses if len(clause) == 1}
    unresolved = [clause for clause in clauses if effects.isdisjoint(clause)]
    pairs = [(first, other) for first, *rest in unresolved for other in rest]
    ties: list[Formula] = [same for pair in pairs for same in _equalities(*pair)]
    effects.update(atom for clause in unresolved for atom in clause)
    return [atom for atom in evidence.candidates if atom in effects], ties


@dataclass(frozen=True)
class _Known:
    true: Set[Atom]
    false: Set[Atom]

    def matches(self, atom: Atom, others: Iterable[Atom]) -> Iterator[Formula]:
        """For each of the others that can name the same fact as the atom, when it does."""
        for other in others:
            are_opposed = {atom, other} & self.true and {atom, other} & self.false
            if other.predicate != atom.predicate or are_opposed:
                continue
            needed = _equalities(atom, other)
            if not any(same in self.false or Atom("=", same.args[::-1]) in self.false for same in needed):
                yield _all(needed)


def _equalities(first: Atom, second: Atom) -> list[Atom]:
    return [Atom("=", (a, b)) for a, b in zip(first.args, second.args, strict=True) if a != b]


def _all(parts: Iterable[Formula]) -> Formula:
    first, *rest = parts
    return And((first, *rest)) if rest else first


def _any(parts: list[Formula]) -> Formula:
    first, *rest = dict.fromkeys(parts)
    return Or((first, *rest)) if rest else first


def noisy_model(evidence: Evidence, noise: float) -> ActionModel:
    """The same rules, where "always" allows for as many exceptions as misread facts would explain."""

    def is_rare(count: int, total: int) -> bool:
        return count < total / 2 and count <= total * noise + _DEVIATIONS * sqrt(total * noise * (1 - noise))

    total, held = evidence.successes, evidence.times_true
    true = [atom for atom in evidence.candidates if is_rare(total - held[atom], total)]
    false = [atom for atom in evidence.candidates if is_rare(held[atom], total)]
    true += [same for same in evidence.equalities if held[same] == total]
    false += [same for same in evidence.equalities if not held[same]]
    alone: dict[Atom, list[tuple[Outcome, int]]] = {}
    for seen, count in evidence.outcomes.items():
        if len(seen.candidates) == 1:
            alone.setdefault(seen.candidates[0], []).append((seen, count))
    effects: dict[bool, list[Atom]] = {True: [], False: []}
    for atom, outcomes in alone.items():
        steps = sum(count for _, count in outcomes)
        for truth, found in effects.items():
            lacked_before = sum(count for seen, count in outcomes if seen.before != truth)
            lacks_after = sum(count for seen, count in outcomes if seen.after != truth)
            if is_rare(lacks_after, steps) and not is_rare(lacked_before - lacks_after, steps):
                found.append(atom)
    return ActionModel(true, false, effects[True], effects[False], [])
