"""Facts that a worked example holds for whole families of objects, such as a chain of levels or a grid."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from operator import add, sub
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.language.words import family, indexes
from nsplan.pddl import Atom

# For each family of numbered names, its members. Each name also stands for itself.
Families = Mapping[str, list[str]]

_MAX_FACTS = 200_000


class FactPattern(NamedTuple):
    """A term with `#` is a family. With `steps`, two families are paired by these differences in number."""

    atom: Atom
    steps: frozenset[tuple[int, ...]] = frozenset()

    def facts(self, families: Families) -> Iterator[Atom]:
        columns = [families.get(term, []) for term in self.atom.args]
        if not self.steps:
            if prod(map(len, columns)) > _MAX_FACTS:
                raise InputError(f"the task implies more than the limit of {_MAX_FACTS} facts")
            yield from (Atom(self.atom.predicate, row) for row in product(*columns))
            return
        partners = {indexes(name): name for name in columns[1]}
        for first, step in product(columns[0], sorted(self.steps)):
            if second := partners.get(tuple(map(add, indexes(first), step))):
                yield Atom(self.atom.predicate, (first, second))


def families_of(names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(names, key=indexes):
        for term in {name, family(name) if indexes(name) else name}:
            found[term].append(name)
    return dict(found)


def candidates(atoms: list[Atom], families: Families) -> list[FactPattern]:
    """Patterns that might give these facts, which differ only in their numbers; the likeliest first."""
    predicate = atoms[0].predicate
    shapes = tuple(family(arg) if indexes(arg) else arg for arg in atoms[0].args)
    columns = [{atom.args[position] for atom in atoms} for position in range(len(shapes))]
    # An argument that is always the first of a larger family is fixed, such as the lowest level.
    terms = tuple(
        families[shape][0] if column == {families[shape][0]} and len(families[shape]) > 1 else shape
        for shape, column in zip(shapes, columns, strict=True)
    )
    found = [FactPattern(Atom(predicate, terms))] if terms == shapes or any("#" in t for t in terms) else []
    if len(shapes) == 2 and shapes[0].count("#") == shapes[1].count("#") > 0:
        steps = frozenset(tuple(map(sub, indexes(atom.args[1]), indexes(atom.args[0]))) for atom in atoms)
        if all(sum(map(abs, step)) <= 1 for step in steps):
            is_likelier = shapes[0] == shapes[1] or (len(atoms) > 1 and len(steps) == 1)
            found.insert(0 if is_likelier else len(found), FactPattern(Atom(predicate, shapes), steps))
    return found
