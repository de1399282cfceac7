"""Regularities of states: the domain's invariants that are worth enforcing, and what examples show."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise, product

from nsplan.analysis.structure.invariants import Invariant, invariants
from nsplan.analysis.structure.kinds import Kind, kinds
from nsplan.analysis.structure.roles import Roles
from nsplan.pddl import Atom, Domain, Problem
from nsplan.pddl.model.formulas import OBJECT
from nsplan.pddl.state.database import Row

_MAX_KEYS = 100_000


def groups(invariant: Invariant, atoms: Iterable[Atom]) -> dict[Row, list[Atom]]:
    """The invariant's facts among these atoms, by the key of their group."""
    found = defaultdict(list)
    for atom in atoms:
        if atom.predicate in invariant.positions:
            found[invariant.key(atom)].append(atom)
    return dict(found)


def cycle(atoms: Iterable[Atom], predicate: str) -> list[Atom]:
    """Facts of a two-place predicate that form a cycle, if any do."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for name, args in atoms:
        if name == predicate:
            sorter.add(args[1], args[0])
    try:
        sorter.prepare()
    except CycleError as error:
        names = error.args[1]
        return [Atom(predicate, pair) for pair in pairwise(names)]
    return []


class Regularities:
    """A domain's `invariants` and `roles`, and which two-place predicates are `symmetric` or `acyclic`."""

    def __init__(self, domain: Domain, examples: Sequence[Problem] = ()) -> None:
        self.domain, self.examples = domain, examples
        self.roles = Roles(domain, examples)
        # An invariant that only adds up finer ones counts tokens, of which there may be any number.
        everything = invariants(domain)
        self.invariants = [
            invariant
            for invariant in everything
            if not any(_refines(other, invariant) for other in everything)
            and all(len(group) == 1 for e in examples for group in groups(invariant, e.init).values())
        ]
        self.symmetric: list[str] = []
        self.acyclic: list[str] = []
        for predicate in (name for name, parameters in domain.predicates.items() if len(parameters) == 2):
            tables = [{args for name, args in example.init if name == predicate} for example in examples]
            pairs = [(pair, table) for table in tables for pair in table if pair[0] != pair[1]]
            if pairs and all(pair[::-1] in table for pair, table in pairs):
                self.symmetric.append(predicate)
            elif not any(cycle(example.init, predicate) for example in examples) and (
                self.is_stack(predicate) or any({a for a, _ in t} & {b for _, b in t} for t in tables)
            ):
                self.acyclic.append(predicate)

    def is_stack(self, predicate: str) -> bool:
        """Whether each object has one neighbour at most in either direction, and a way to have none."""
        sides = {
            invariant.positions.get(predicate)
            for invariant in self.invariants
            if any(len(self.domain.predicates[name]) == 1 for name in invariant.positions)
        }
        return {(0,), (1,)} <= sides

    def empty_groups(self, problem: Problem) -> Iterator[tuple[Invariant, Row, int]]:
        """The exactly-one groups that have no fact, each with how many of its peers have one."""
        kind_of = kinds(problem)
        members: defaultdict[Kind, list[str]] = defaultdict(list)
        for name, kind in kind_of.items():
            members[kind].append(name)
        for invariant in (invariant for invariant in self.invariants if invariant.exact):
            filled = groups(invariant, problem.init)
            peers = Counter(tuple(kind_of[name] for name in key) for key in filled)
            for sort in islice(product(members, repeat=len(invariant.parts[0][1])), _MAX_KEYS):
                if self._is_expected(invariant, sort, peers[sort]):
                    keys = islice(product(*(members[kind] for kind in sort)), _MAX_KEYS)
                    yield from ((invariant, key, peers[sort]) for key in keys if key not in filled)

    def _is_expected(self, invariant: Invariant, sort: tuple[Kind, ...], peers: int) -> bool:
        """Whether each key of these kinds should have a fact."""
        types = [kind[0] for kind in sort]
        for example in self.examples:
            filled = groups(invariant, example.init)
            of_type = [[name for name, kind in example.objects.items() if kind == wanted] for wanted in types]
            if (self.domain.types or not self.roles.traits) and all(of_type):
                return all(key in filled for key in islice(product(*of_type), _MAX_KEYS))
        if len(sort) > 1:
            return False
        if peers or not sort:
            return True
        # With no fact to go by, every predicate of the group must be meant for this very kind.
        return all(
            self.roles.fits(name, [sort[0] if i == at[0] else None for i in range(len(signature))])
            and (not self.domain.types or signature[at[0]].types != (OBJECT,))
            for name, at in invariant.parts
            for signature in [self.domain.predicates[name]]
        )


def _refines(fine: Invariant, coarse: Invariant) -> bool:
    return fine.positions.keys() == coarse.positions.keys() and all(
        set(coarse.positions[name]) < set(at) for name, at in fine.parts
    )
