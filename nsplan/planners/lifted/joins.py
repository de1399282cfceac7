"""Finds an action's arguments in one state: one choice for each distinct effect."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from nsplan.pddl.state.database import Facts, Picker, Row, picker
from nsplan.planners.lifted.views import Relation

# Stand for a table in a test that compares its two terms.
EQUAL, DIFFERENT = "=", "!="
Spend = Callable[[int], None]


class _JoinStage(NamedTuple):
    """Joins one table, then filters, then keeps one row for each value of `distinct`."""

    table: str
    positions: tuple[int, ...]
    known: Picker
    new: Picker
    comparisons: list[tuple[int, int, bool]]
    absent: list[tuple[str, Picker]]
    semi_joins: list[tuple[str, tuple[int, ...], Picker]]
    distinct: Picker | None


def _terms(relations: Iterable[Relation]) -> set[str]:
    return {term for relation in relations for term in relation.terms}


class _JoinChain:
    """Joins relations, those with the fewest matches first. A test runs as soon as its terms are known.

    Each test is a comparison, or a table that must lack the row.
    """

    def __init__(
        self, relations: Sequence[Relation], tests: Sequence[Relation], wanted: Collection[str], facts: Facts
    ) -> None:
        self.terms: list[str] = []
        self._stages: list[_JoinStage] = []
        waiting, untested, live = list(relations), list(tests), set[str]()
        while waiting:
            relation = min(waiting, key=lambda relation: self._expense(relation, facts))
            waiting.remove(relation)
            positions, known = self._known(relation)
            new = [term for term in dict.fromkeys(relation.terms) if term not in self.terms]
            self.terms += new
            ready = [test for test in untested if set(test.terms) <= set(self.terms)]
            untested = [test for test in untested if test not in ready]
            touched = [other for other in waiting if not set(new).isdisjoint(other.terms)]
            waiting = [r for r in waiting if r not in touched or not set(r.terms) <= set(self.terms)]
            before, live = live | set(new), set(self.terms) & {*wanted, *_terms(waiting + untested)}
            comparisons = [test for test in ready if test.table in (EQUAL, DIFFERENT)]
            slot = self.terms.index
            self._stages.append(
                _JoinStage(
                    relation.table,
                    positions,
                    known,
                    picker([relation.terms.index(term) for term in new]),
                    [(slot(left), slot(right), sign == EQUAL) for sign, (left, right) in comparisons],
                    [(test.table, self.pick(test.terms)) for test in ready if test not in comparisons],
                    [(other.table, *self._known(other)) for other in touched],
                    self.pick(sorted(live)) if live != before else None,
                )
            )

    def pick(self, terms: Iterable[str]) -> Picker:
        return picker([self.terms.index(term) for term in terms])

    def _known(self, relation: Relation) -> tuple[tuple[int, ...], Picker]:
        positions = tuple(i for i, term in enumerate(relation.terms) if term in self.terms)
        return positions, self.pick(relation.terms[i] for i in positions)

    def _expense(self, relation: Relation, facts: Facts) -> tuple[bool, float]:
        positions, _ = self._known(relation)
        size = len(facts.tables[relation.table])
        if not positions:
            return size > 1, size
        return False, size / max(len(facts.index(relation.table, positions)), 1)

    def rows(self, facts: Facts, spend: Spend) -> list[Row]:
        rows: list[Row] = [()]
        for table, positions, known, new, comparisons, absent, semi_joins, distinct in self._stages:
            lookup = facts.index(table, positions).get
            matches = [lookup(known(row), ()) for row in rows]
            # Paid beforehand, so that a join too large for memory is never made.
            spend(sum(map(len, matches)) + 1)
            rows = [row + new(args) for row, found in zip(rows, matches, strict=True) for args in found]
            for left, right, truth in comparisons:
                rows = [row for row in rows if (row[left] == row[right]) == truth]
            for other, pick in absent:
                present = facts.tables[other]
                rows = [row for row in rows if pick(row) not in present]
            for other, shared, pick in semi_joins:
                partners = facts.index(other, shared).get
                rows = [row for row in rows if partners(pick(row))]
            if not rows:
                break
            if distinct:
                rows = list({distinct(row): row for row in rows}.values())
        return rows


class PreconditionMatcher:
    """Joins each connected part of a precondition alone, so that no product is made if one has no match."""

    def __init__(
        self,
        relations: Sequence[Relation],
        tests: Sequence[Relation],
        wanted: Collection[str],
        columns: Sequence[str],
        facts: Facts,
    ) -> None:
        """Rows have these `columns`, and differ in the `wanted` ones. The relations must name every term."""
        self._facts = facts
        self._tables = [facts.tables[relation.table] for relation in relations]
        parts = _connected(relations)
        spanning = [test for test in tests if not any(set(test.terms) <= _terms(part) for part in parts)]
        self._parts = [
            _JoinChain(part, _within(tests, part), {*wanted, *_terms(spanning)}, facts) for part in parts
        ]
        self._results = [Relation(f"part {i}", tuple(part.terms)) for i, part in enumerate(self._parts)]
        self._whole = _JoinChain(self._results, spanning, wanted, Facts())
        self._pick = self._whole.pick(columns)

    def rows(self, spend: Spend) -> list[Row]:
        if not all(self._tables):
            return []
        for part, result in zip(self._parts, self._results, strict=True):
            if not (rows := part.rows(self._facts, spend)):
                return []
            self._facts.clear(result.table)
            self._facts.tables[result.table] = dict.fromkeys(rows)
        return list(map(self._pick, self._whole.rows(self._facts, spend)))


def _within(tests: Sequence[Relation], part: Sequence[Relation]) -> list[Relation]:
    terms = _terms(part)
    return [test for test in tests if terms.issuperset(test.terms)]


def _connected(relations: Sequence[Relation]) -> list[list[Relation]]:
    parts: list[list[Relation]] = []
    for relation in relations:
        linked = [part for part in parts if not _terms(part).isdisjoint(relation.terms)]
        parts = [part for part in parts if part not in linked]
        parts.append([*(member for part in linked for member in part), relation])
    return parts
