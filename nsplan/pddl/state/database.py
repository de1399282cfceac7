"""A changing set of facts with indexes, and conjunctive queries over it.

Dicts stand in for sets throughout, so that answers come in the same order in every process.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint

Row = tuple[str, ...]
Picker = Callable[[Row], Row]
Index = dict[Row, dict[Row, None]]

_ROWS_BETWEEN_CHECKS = 2000


def picker(positions: Sequence[int]) -> Picker:
    """A function that takes these positions from a row; always as a tuple, unlike `itemgetter`."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


class Facts:
    """The true atoms, as one table of argument rows for each predicate."""

    def __init__(self, atoms: Iterable[Atom] = ()) -> None:
        self.tables: defaultdict[str, dict[Row, None]] = defaultdict(dict)
        self._indexes: defaultdict[str, dict[tuple[int, ...], tuple[Picker, Index]]] = defaultdict(dict)
        for predicate, args in atoms:
            self.tables[predicate][args] = None

    def __contains__(self, atom: Atom) -> bool:
        return atom[1] in self.tables[atom[0]]

    def __iter__(self) -> Iterator[Atom]:
        return (Atom(predicate, args) for predicate, table in list(self.tables.items()) for args in table)

    def add(self, predicate: str, args: Row) -> bool:
        """Make the atom true, and say whether that changed anything."""
        table = self.tables[predicate]
        if args in table:
            return False
        table[args] = None
        if indexes := self._indexes[predicate]:
            for key, index in indexes.values():
                index.setdefault(key(args), {})[args] = None
        return True

    def remove(self, predicate: str, args: Row) -> bool:
        """Make the atom false, and say whether that changed anything."""
        table = self.tables[predicate]
        if args not in table:
            return False
        del table[args]
        if indexes := self._indexes[predicate]:
            for key, index in indexes.values():
                del index[key(args)][args]
        return True

    def clear(self, predicate: str) -> None:
        self.tables[predicate].clear()
        self._indexes[predicate].clear()

    def index(self, predicate: str, positions: tuple[int, ...]) -> Index:
        """The predicate's rows, grouped by their values at these positions. It is kept up to date."""
        indexes = self._indexes[predicate]
        if positions not in indexes:
            key = picker(positions)
            index: Index = {}
            for args in self.tables[predicate]:
                index.setdefault(key(args), {})[args] = None
            indexes[positions] = key, index
        return indexes[positions][1]

    def matching(self, pattern: Atom) -> Collection[Row]:
        """The rows that agree with the pattern's objects; each variable matches anything."""
        positions = tuple([i for i, arg in enumerate(pattern.args) if arg[0] != "?"])
        if len(positions) == len(pattern.args):
            return (pattern.args,) if pattern in self else ()
        return self.index(pattern.predicate, positions).get(tuple([pattern.args[i] for i in positions]), ())


class _JoinStep(NamedTuple):
    predicate: str
    known_positions: tuple[int, ...]
    known: Picker
    new: Picker
    repeated: tuple[tuple[int, int], ...]


class Query:
    """Finds the values of variables that make all of some atoms true.

    A row holds the atoms' constants, then the `given` terms, then the variables found: see `slots`.
    With `statistics`, the atoms that have the fewest matches there are joined first.
    """

    def __init__(
        self, atoms: Iterable[Atom], given: Sequence[str] = (), statistics: Facts | None = None
    ) -> None:
        waiting = list(dict.fromkeys(atoms))
        self._constants = tuple(dict.fromkeys(arg for atom in waiting for arg in atom.args if arg[0] != "?"))
        self.slots = {term: slot for slot, term in enumerate((*self._constants, *given))}
        self.width = len(self._constants) + len(given)
        self._joins: list[_JoinStep] = []
        self._checks: list[list[tuple[str, Picker]]] = []
        while True:
            # Atoms with nothing left to find share one stage, so the depth is bounded by the variables.
            ready = [atom for atom in waiting if all(arg in self.slots for arg in atom.args)]
            self._checks.append([(a.predicate, picker([self.slots[arg] for arg in a.args])) for a in ready])
            waiting = [atom for atom in waiting if any(arg not in self.slots for arg in atom.args)]
            if not waiting:
                break
            atom = min(waiting, key=lambda atom: self._expense(atom, statistics))
            waiting.remove(atom)
            self._joins.append(self._join(atom))

    def _expense(self, atom: Atom, statistics: Facts | None) -> tuple[float, int]:
        known = tuple([i for i, arg in enumerate(atom.args) if arg in self.slots])
        unknown = len(atom.args) - len(known)
        if statistics is None:
            return not known, unknown
        groups = len(statistics.index(atom.predicate, known)) if known else 1
        return len(statistics.tables[atom.predicate]) / max(groups, 1), unknown

    def _join(self, atom: Atom) -> _JoinStep:
        known = tuple([i for i, arg in enumerate(atom.args) if arg in self.slots])
        key = picker([self.slots[atom.args[i]] for i in known])
        first: dict[str, int] = {}
        repeated = []
        for position, arg in enumerate(atom.args):
            if arg not in self.slots and first.setdefault(arg, position) != position:
                repeated.append((first[arg], position))
        for variable in first:
            self.slots[variable] = self.width
            self.width += 1
        return _JoinStep(atom.predicate, known, key, picker([*first.values()]), tuple(repeated))

    def rows(self, facts: Facts, given: Iterable[Row] = ((),), effort: int | None = None) -> Iterator[Row]:
        """Lazily extend each given row. `effort` caps the rows that each atom may pass on."""
        rows = _check(map(self._constants.__add__, given), self._checks[0], facts)
        if effort and self._checks[0]:
            rows = islice(rows, effort)
        for join, checks in zip(self._joins, self._checks[1:], strict=True):
            rows = _extend(rows, join, facts)
            rows = _check(islice(rows, effort) if effort else rows, checks, facts)
        return rows


def _check(rows: Iterator[Row], checks: list[tuple[str, Picker]], facts: Facts) -> Iterator[Row]:
    tables = [(facts.tables[predicate], pick) for predicate, pick in checks]

    def passing() -> Iterator[Row]:
        for row in rows:
            for table, pick in tables:
                if pick(row) not in table:
                    break
            else:
                yield row

    return passing() if checks else rows


def _extend(rows: Iterator[Row], join: _JoinStep, facts: Facts) -> Iterator[Row]:
    predicate, positions, known, new, repeated = join
    lookup = facts.index(predicate, positions).get
    work = 0
    for row in rows:
        if matches := lookup(known(row)):
            # A join can run long without a single row getting past its later stages.
            if (work := work + len(matches)) > _ROWS_BETWEEN_CHECKS:
                work = 0
                checkpoint()
            for args in matches:
                if not repeated or all(args[i] == args[j] for i, j in repeated):
                    yield row + new(args)
