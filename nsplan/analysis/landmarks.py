"""What must be true just before a fact is first reached, found without grounding the task."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

from nsplan.budget import checkpoint
from nsplan.pddl import Action, Atom, Domain, Effect, Problem
from nsplan.pddl.facts import Facts, Query
from nsplan.pddl.formulas import required_atoms

ANY = "?"
_LOOKAHEAD = 3


class Achiever:
    """An action seen as a way to add one atom."""

    def __init__(self, action: Action, effect: Effect, added: Atom) -> None:
        self.action, self.added = action, added
        self.types = dict(action.parameters + effect.variables)
        self.required = required_atoms(action.precondition) + required_atoms(effect.condition)
        self.deletes = tuple(atom for other in action.effects if other.is_plain for atom in other.deletes)
        self.given = tuple(dict.fromkeys(arg for arg in added.args if arg in self.types))
        # The requirements that cannot become true before `added` does, so must be true already.
        self.settled = Query([], self.given)

    def match(self, problem: Problem, pattern: Atom) -> dict[str, str] | None:
        """The variables' values under which this adds the pattern; `ANY` for those it leaves open."""
        binding = dict.fromkeys(self.types, ANY)
        for term, value in zip(self.added.args, pattern.args, strict=True):
            if value != ANY:
                if binding.get(term, term) not in (ANY, value):
                    return None
                if term in self.types:
                    if value not in problem.objects_of(self.types[term]):
                        return None
                    binding[term] = value
        return binding


def achievers(domain: Domain) -> defaultdict[str, list[Achiever]]:
    """For each predicate, the ways to add it."""
    if Achiever not in domain.memo:
        found = defaultdict(list)
        for action in domain.actions.values():
            for effect in action.effects:
                checkpoint()
                for atom in effect.adds:
                    found[atom.predicate].append(Achiever(action, effect, atom))
        for way in [way for ways in found.values() for way in ways]:
            checkpoint()
            settled = [
                atom
                for atom in way.required
                if atom.predicate not in domain.derived
                and all(_presupposes(other, atom, way.added) for other in found.get(atom.predicate, ()))
            ]
            way.settled = Query(settled, way.given)
        domain.memo[Achiever] = found
    compiled: defaultdict[str, list[Achiever]] = domain.memo[Achiever]
    return compiled


def _presupposes(way: Achiever, result: Atom, fact: Atom) -> bool:
    binding = {**dict.fromkeys(way.types, ANY), **dict(zip(way.added.args, result.args, strict=True))}
    return any(atom.bind(binding) == fact for atom in way.required if atom.predicate == fact.predicate)


def landmarks(problem: Problem, facts: Facts, atom: Atom) -> tuple[list[Atom], list[Atom]]:
    """The patterns that every first way to the atom requires, and those that every one deletes."""
    checkpoint()
    is_true = atom in facts
    ways = []
    for way in achievers(problem.domain)[atom.predicate]:
        if (binding := way.match(problem, atom)) is None:
            continue
        if not is_true:
            rows = list(islice(way.settled.rows(facts, [tuple([binding[name] for name in way.given])]), 2))
            if not rows:
                continue
            if len(rows) == 1:
                binding.update({name: rows[0][slot] for name, slot in way.settled.slots.items()})
        ways.append(([p.bind(binding) for p in way.required], [p.bind(binding) for p in way.deletes]))
    if len(ways) > 1 and not is_true:
        ways = [way for way in ways if _all_possible(problem, facts, way[0], (atom,))]
    if not ways:
        return [], []
    required, deleted = ways[0]
    for other_required, other_deleted in ways[1:]:
        required = [pattern for pattern in required if pattern in other_required]
        deleted = [pattern for pattern in deleted if pattern in other_deleted]
    return required, deleted


def _all_possible(problem: Problem, facts: Facts, patterns: list[Atom], without: tuple[Atom, ...]) -> bool:
    """False if a short look back shows that some pattern cannot be reached before those in `without`."""
    if any(pattern in without for pattern in patterns):
        return False
    checkpoint()
    for pattern in patterns:
        is_vague = set(pattern.args) == {ANY} or pattern.predicate in problem.domain.derived
        if is_vague or len(without) > _LOOKAHEAD or facts.matching(pattern):
            continue
        if not any(
            _all_possible(problem, facts, [atom.bind(binding) for atom in way.required], (*without, pattern))
            for way in achievers(problem.domain)[pattern.predicate]
            if (binding := way.match(problem, pattern)) is not None
        ):
            return False
    return True
