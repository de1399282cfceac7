"""The facts of one state, sorted into the tables that preconditions are joined over."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Problem
from nsplan.pddl.state.database import Facts, Row

Types = Mapping[str, tuple[str, ...]]


class Relation(NamedTuple):
    """A table, and the term that each of its columns stands for."""

    table: str
    terms: tuple[str, ...]


class _TypedView(NamedTuple):
    table: str
    allowed: list[Collection[str]]
    # For each position, the first one that holds the same term.
    firsts: tuple[int, ...]

    def admits(self, args: Row) -> bool:
        columns = zip(args, self.allowed, self.firsts, strict=True)
        return all(arg in allowed and arg == args[first] for arg, allowed, first in columns)


class TypedViews:
    """A view holds the facts that fit an atom's types and objects, so no join needs to test those."""

    def __init__(self, problem: Problem, initial: Facts) -> None:
        self.facts = Facts()
        self._problem, self._initial = problem, initial
        self._names: dict[object, str] = {}
        self._views: defaultdict[str, list[_TypedView]] = defaultdict(list)
        self._tables_of: dict[tuple[str, Row], list[str]] = {}

    def of_atom(self, atom: Atom, types: Types) -> Relation:
        """Every view must be made before the first `set`."""
        firsts = tuple(map(atom.args.index, atom.args))
        shape = (atom.predicate, firsts, *(types.get(arg, arg) for arg in atom.args))
        if shape not in self._names:
            checkpoint()
            allowed = [self._problem.objects_of(types[arg]) if arg in types else (arg,) for arg in atom.args]
            view = _TypedView(self._names.setdefault(shape, str(len(self._names))), [*allowed], firsts)
            self._views[atom.predicate].append(view)
            rows = filter(view.admits, self._initial.tables[atom.predicate])
            self.facts.tables[view.table] = dict.fromkeys(rows)
        return Relation(self._names[shape], atom.args)

    def of_type(self, variable: str, types: tuple[str, ...]) -> Relation:
        if types not in self._names:
            table = self._names.setdefault(types, str(len(self._names)))
            self.facts.tables[table] = {(name,): None for name in self._problem.objects_of(types)}
        return Relation(self._names[types], (variable,))

    def of_objects(self, *names: str) -> Relation:
        """A table with this one row."""
        table = self._names.setdefault(("objects", names), str(len(self._names)))
        self.facts.add(table, names)
        return Relation(table, names)

    def set(self, fact: Atom, truth: bool) -> None:
        if fact not in self._tables_of:
            self._tables_of[fact] = [v.table for v in self._views[fact.predicate] if v.admits(fact.args)]
        change = self.facts.add if truth else self.facts.remove
        for table in self._tables_of[fact]:
            change(table, fact.args)
