"""What must be true just before a fact is first reached, found without grounding the task.

A comparison counts as possibly true, and a durative action as one step.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Domain, Problem
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.state.database import Facts, Query
from nsplan.pddl.state.operators import Operator, operators

# In a pattern, stands for any object.
ANY = "?"
# How many actions back a requirement is followed, to show that it cannot come first.
_LOOKAHEAD = 3


class Achiever(NamedTuple):
    """An operator, and one of the atoms that it adds."""

    operator: Operator
    added: Atom

    def match(self, problem: Problem, pattern: Atom) -> dict[str, str] | None:
        """The variables' values under which this adds the pattern; `ANY` for those it leaves open."""
        types = self.operator.types
        binding = dict.fromkeys(types, ANY)
        for term, value in zip(self.added.args, pattern.args, strict=True):
            if value != ANY:
                if binding.get(term, term) not in (ANY, value):
                    return None
                if term in types:
                    if value not in problem.objects_of(types[term]):
                        return None
                    binding[term] = value
        return binding


@per_domain
def achievers(domain: Domain) -> defaultdict[str, list[Achiever]]:
    """For each predicate, the ways to add it."""
    found = defaultdict(list)
    for operator in operators(domain).values():
        for index, effect in enumerate(operator.action.effects):
            checkpoint()
            for atom in effect.adds:
                found[atom.predicate].append(Achiever(operator.conditional.get(index, operator), atom))
    return found


@per_domain
def _settled(domain: Domain) -> dict[Achiever, tuple[Query, tuple[str, ...]]]:
    """The requirements that cannot become true before the added atom does, so must be true already.

    Each query comes with the variables that it must be given.
    """
    ways, found = achievers(domain), {}
    for way in [way for some in ways.values() for way in some]:
        checkpoint()
        settled = [
            atom
            for atom in way.operator.required
            if atom.predicate not in domain.derived
            and all(_presupposes(other, atom, way.added) for other in ways.get(atom.predicate, ()))
        ]
        given = tuple(dict.fromkeys(arg for arg in way.added.args if arg in way.operator.types))
        found[way] = Query(settled, given), given
    return found


def _presupposes(way: Achiever, result: Atom, fact: Atom) -> bool:
    binding = {
        **dict.fromkeys(way.operator.types, ANY),
        **dict(zip(way.added.args, result.args, strict=True)),
    }
    return any(
        atom.bind(binding) == fact for atom in way.operator.required if atom.predicate == fact.predicate
    )


def landmarks(problem: Problem, facts: Facts, atom: Atom) -> tuple[list[Atom], list[Atom]]:
    """The patterns that every first way to the atom requires, and those that every one deletes."""
    checkpoint()
    is_true = atom in facts
    ways = []
    for way in achievers(problem.domain)[atom.predicate]:
        if (binding := way.match(problem, atom)) is None:
            continue
        if not is_true:
            settled, given = _settled(problem.domain)[way]
            rows = list(islice(settled.rows(facts, [tuple([binding[name] for name in given])]), 2))
            if not rows:
                continue
            if len(rows) == 1:
                binding.update({name: rows[0][slot] for name, slot in settled.slots.items()})
        ways.append(
            (
                [p.bind(binding) for p in way.operator.required],
                [p.bind(binding) for p in way.operator.deleted],
            )
        )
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
            _all_possible(
                problem, facts, [atom.bind(binding) for atom in way.operator.required], (*without, pattern)
            )
            for way in achievers(problem.domain)[pattern.predicate]
            if (binding := way.match(problem, pattern)) is not None
        ):
            return False
    return True
