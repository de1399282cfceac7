"""Which objects are meant to lack a fact that the others have."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property

from nsplan.analysis.structure.invariants import Invariant
from nsplan.analysis.structure.regularities import groups
from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import literals, objects_in, required_atoms
from nsplan.pddl.state.database import Row


class Exemptions:
    """With no example to go by, which objects may lack what their peers have, as a wall is never clear."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._peers: dict[Invariant, Counter[frozenset[tuple[str, int]]]] = {}
        self._asked: dict[Invariant, Collection[Row]] = {}

    @cached_property
    def _roles(self) -> defaultdict[str, set[tuple[str, int]]]:
        """For each object, the places that it takes in facts that never change."""
        roles, fluents = defaultdict(set), self._problem.domain.fluents
        for predicate, args in self._problem.init:
            if predicate not in fluents:
                for position, name in enumerate(args):
                    roles[name].add((predicate, position))
        return roles

    @cached_property
    def _alike(self) -> Counter[frozenset[tuple[str, int]]]:
        return Counter(map(frozenset, self._roles.values()))

    @cached_property
    def _wanted(self) -> set[str]:
        return set(objects_in(self._problem.goal))

    def may_lack(self, name: str, invariant: Invariant) -> bool:
        if invariant not in self._peers:
            self._asked[invariant] = groups(invariant, (atom for atom, _ in literals(self._problem.goal)))
            filled = groups(invariant, self._problem.init)
            self._peers[invariant] = Counter(frozenset(self._roles[peer]) for (peer,) in filled)
        roles, peers = self._roles[name], self._peers[invariant]
        if not peers or (not roles and name in self._wanted):
            return False
        if not self._could_use(name, invariant):
            return True
        if not roles:
            return False
        is_on_a_map = any(len(self._problem.domain.predicates[predicate]) > 1 for predicate, _ in roles)
        # The goal may name a place for some other purpose than the facts that it lacks.
        if (name,) in self._asked[invariant] or (name in self._wanted and not is_on_a_map):
            return not any(roles <= peer for peer in peers)
        is_like_most = 2 * peers[frozenset(roles)] < self._alike[frozenset(roles)]
        return is_on_a_map or is_like_most

    def _could_use(self, name: str, invariant: Invariant) -> bool:
        """Whether the fixed facts let an action ask for this object's fact: none ever moves a peg."""
        domain = self._problem.domain
        for action in domain.actions.values():
            fixed = [a for a in required_atoms(action.precondition) if a.predicate not in domain.fluents]
            conditions = [action.precondition, *(effect.condition for effect in action.effects)]
            asked = [atom for condition in conditions for atom, _ in literals(condition)]
            for (term,) in groups(invariant, asked):
                roles = {(atom.predicate, atom.args.index(term)) for atom in fixed if term in atom.args}
                if roles <= self._roles[name]:
                    return True
        return False
