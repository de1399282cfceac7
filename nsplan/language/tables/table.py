"""The objects and facts of a table, and how they join those that are known already."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nsplan.analysis.structure.regularities import Regularities, groups
from nsplan.errors import InputError
from nsplan.files import PathLike
from nsplan.language.words import name_pieces
from nsplan.pddl import Atom, Domain, Problem
from nsplan.pddl.model.formulas import number_text, value_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.reading.parser import load_beside


@dataclass(frozen=True, repr=False)
class Table:
    """What `read_table` found. It serves as a scene or an observation, and `a + b` joins two.

    Attributes:
        source: The file that it was read from.
        domain: The domain that it was read against.
        objects: Each object's type.
        facts: The facts that are true.
        values: The value of each function term.
        labels: The text that each object's name was made from, such as "Room 12" for `room-12`.
        denied: The facts that a yes/no column says are false.
        predicates: The predicates that the table reports on.
    """

    source: str
    domain: Domain
    objects: Mapping[str, str]
    facts: tuple[Atom, ...]
    values: Mapping[Atom, float]
    labels: Mapping[str, str]
    denied: frozenset[Atom]
    predicates: frozenset[str]

    def add_to(self, problem: Problem | PathLike, *, strict: bool = False) -> Problem:
        """The problem with these objects and facts in its initial state.

        Args:
            problem: A problem, or its file. A file may use the table's objects without declaring them.
            strict: As in `load`.

        Raises:
            InputError: If the two disagree about a type, a number or a fact.
        """
        if not isinstance(problem, Problem):
            problem = load_beside(self.domain, problem, lambda own: self.beside(own).objects, strict=strict)
        self.require_domain(problem.domain)
        table = replace(self, domain=problem.domain).beside(problem.objects)
        table._require_agreement(problem.source.file or "the problem", problem.sorted_init, problem.values)
        return replace(
            problem,
            objects={**problem.objects, **table.objects},
            init=problem.init.union(table.facts),
            values={**problem.values, **table.values},
        )

    def __add__(self, other: Table) -> Table:
        if not isinstance(other, Table):
            return NotImplemented
        other.require_domain(self.domain)
        other = other.beside(self.objects)
        for name in sorted(self.labels.keys() & other.labels.keys()):
            if _spelling(mine := self.labels[name]) != _spelling(theirs := other.labels[name]):
                raise InputError(
                    f"{mine!r} in {self.source} and {theirs!r} in {other.source} would both be named "
                    f"'{name}'; spell them alike, or rename one"
                )
        other._require_agreement(self.source, self.facts, self.values)
        self._require_agreement(other.source, other.facts, {})
        return Table(
            f"{self.source} and {other.source}",
            self.domain,
            FrozenDict({**self.objects, **other.objects}),
            tuple(dict.fromkeys([*self.facts, *other.facts])),
            FrozenDict({**self.values, **other.values}),
            FrozenDict({**other.labels, **self.labels}),
            self.denied | other.denied,
            self.predicates | other.predicates,
        )

    def __repr__(self) -> str:
        counts = f"{len(self.objects)} objects, {len(self.facts)} facts, {len(self.values)} numbers"
        return f"<Table {self.source}: {counts}>"

    def __str__(self) -> str:
        return "\n".join([*(f"{name} - {kind}" for name, kind in self.objects.items()), *map(str, self)])

    def __iter__(self) -> Iterator[Atom | str]:
        """The facts, and then the numbers as `(= (weight gauze) 2)`."""
        yield from self.facts
        yield from (value_text(term, value) for term, value in self.values.items())

    def require_domain(self, domain: Domain) -> None:
        if any(
            domain.predicates.get(name) != self.domain.predicates[name] for name in self.predicates
        ) or any(
            domain.functions.get(term.predicate) != self.domain.functions[term.predicate]
            for term in self.values
        ):
            raise InputError(f"{self.source} was read for another domain, '{self.domain.name}'")

    def beside(self, known: Mapping[str, str]) -> Table:
        """With the known objects' own names, so that "Room 12" is their `room12`, and the narrower types."""
        if not known:
            return self
        spellings, alike = {name.lower(): name for name in known}, defaultdict(list)
        for name in known:
            alike[name_pieces(name)].append(name)
        names, objects = {}, {}
        for own, kind in self.objects.items():
            name, *others = (
                [spellings[own.lower()]] if own.lower() in spellings else alike[name_pieces(own)] or [own]
            )
            if others or name in objects:
                raise InputError(
                    f"{self.source}: {self.labels[own]!r} may mean '{name}' or '{(others or [own])[0]}'"
                )
            theirs = known.get(name) or kind
            if not self.domain.fits(theirs, [kind]) and not self.domain.fits(kind, [theirs]):
                raise InputError(
                    f"{self.source}: {self.labels[own]!r} is of type {kind} here, but {theirs} elsewhere"
                )
            names[own], objects[name] = name, theirs if self.domain.fits(theirs, [kind]) else kind
        if objects == self.objects:
            return self
        return replace(
            self,
            objects=FrozenDict(objects),
            facts=tuple(fact.bind(names) for fact in self.facts),
            values=FrozenDict({term.bind(names): value for term, value in self.values.items()}),
            labels=FrozenDict({names[own]: label for own, label in self.labels.items()}),
            denied=frozenset(fact.bind(names) for fact in self.denied),
        )

    def _require_agreement(self, other: str, facts: tuple[Atom, ...], values: Mapping[Atom, float]) -> None:
        for term, value in self.values.items():
            if values.get(term, value) != value:
                theirs = number_text(values[term])
                raise InputError(f"{term} is {number_text(value)} in {self.source}, but {theirs} in {other}")
        if both := self.denied.intersection(facts):
            raise InputError(f"{min(both)} is false in {self.source}, but true in {other}")
        if clash := first_clash(self.domain, self.facts, facts):
            raise InputError(f"{clash[1]} in {self.source} cannot hold together with {clash[0]} in {other}")


def joined(tables: Sequence[Table]) -> Table | None:
    """All as one; None if there are none."""
    return sum(tables[1:], tables[0]) if tables else None


def first_clash(
    domain: Domain, facts: Sequence[Atom], earlier: Sequence[Atom] = ()
) -> tuple[Atom, Atom] | None:
    """Two facts of which the actions let an object have one at a time, such as two places."""
    added = {atom.predicate for effect in domain.effects for atom in effect.adds}
    # Facts that are only ever used up also make an invariant, of which a state may have any number.
    invariants = [i for i in Regularities(domain).invariants if i.exact and added.issuperset(i.positions)]
    for invariant in (invariant for invariant in invariants if invariant.parts[0][1]):
        holders = {key: group[0] for key, group in groups(invariant, earlier).items()}
        for key, group in groups(invariant, facts).items():
            first = holders.get(key, group[0])
            if others := [fact for fact in group if fact != first]:
                return first, others[0]
    return None


def _spelling(label: str) -> str:
    """Two tables seldom agree on capitals, or on how words are joined."""
    return "".join(letter for letter in label.casefold() if letter not in " _-")
