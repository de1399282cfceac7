"""Fills templates in with each row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal, TypeVar

from nsplan.domains import DomainLike, open_domain
from nsplan.errors import InputError
from nsplan.files import PathLike
from nsplan.language.tables.cells import BadCell, Cell, Numbers, as_label, as_name, as_truth, quoted
from nsplan.language.tables.sheets import DataFrame, Row, Sheet, open_sheet
from nsplan.language.tables.table import Table, first_clash
from nsplan.language.tables.templates import Template, Term, read_template
from nsplan.language.words import name_pieces, stem
from nsplan.pddl import Atom, Domain
from nsplan.pddl.model.formulas import OBJECT, number_text, type_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names

T = TypeVar("T")

_TEMPLATE = Row("", ())


def read_table(
    source: PathLike | DataFrame,
    facts: str | Iterable[str],
    *,
    domain: DomainLike,
    decimal: Literal[".", ","] | None = None,
) -> Table:
    """Take objects and facts from the rows of a table.

    Args:
        source: A CSV file in UTF-8, or a data frame, of at most 200,000 rows.
        facts: Templates that each row fills in, with columns in braces: `(item-in {Item} {Room})`,
            `(= (weight {Item}) {Kg})`, `(fragile {Item}) if {Fragile}` (or `if not`), and `{Item} - {Kind}`.
            A name may be put together, as in `room-{Room}`. An empty cell gives no fact.
        domain: A bundled domain's name, a domain folder, a `.pddl` file or a `Domain`.
        decimal: The decimal mark. It is needed only where the table leaves "1,234" or "1.234" in doubt.

    Returns:
        A scene for `plan` or `run`, an observation, or facts to add to a problem.

    Raises:
        InputError: If a template or a cell is at fault, or two rows disagree. It names the row and column.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    declared = open_domain(domain).domain
    templates = [read_template(text, declared) for text in ([facts] if isinstance(facts, str) else facts)]
    if not (columns := dict.fromkeys(column for template in templates for column in template.columns)):
        raise InputError("no template names a column; put one in braces, as in '(item-in {Item} {Room})'")
    return _Reader(open_sheet(source, columns), declared, templates, decimal).read()


class _Reader:
    """Each thing is kept with the row that first said it, for the message if another row disagrees."""

    def __init__(self, sheet: Sheet, domain: Domain, templates: list[Template], decimal: str | None) -> None:
        self._sheet, self._domain, self._templates = sheet, domain, templates
        columns = {column for t in templates if t.kind == "number" for column in t.value.columns}
        self._numbers = Numbers((self._cell(row, c) for c in columns for row in sheet.rows), decimal)
        self._type_names = {_noun(kind): kind for kind in domain.ancestors}
        self._as_label = cache(as_label)
        self._names: dict[str, str] = {}
        self._by_pieces: dict[tuple[str, ...], str] = {}
        self._labels: dict[str, tuple[str, Row]] = {}
        self._types: dict[str, tuple[tuple[str, ...], Row]] = {}
        self._hints: dict[str, tuple[str, ...]] = {}
        self._kinds: dict[str, str] = {}
        costs = [cost for action in domain.actions.values() for cost in action.costs]
        self._costs = {cost.predicate for cost in costs if isinstance(cost, Atom)}
        self._truths: dict[Atom, tuple[bool, Row, Template]] = {}
        self._said: dict[tuple[int, Atom], tuple[bool, Row]] = {}
        self._values: dict[Atom, tuple[float, Row]] = {}

    def read(self) -> Table:
        for template in self._templates:
            for row in self._sheet.rows if template.columns else [_TEMPLATE]:
                try:
                    self._fill(template, row)
                except BadCell as cause:
                    raise self._error(row, template.columns, cause) from None
        facts = tuple(fact for fact, (is_true, *_) in self._truths.items() if is_true)
        if clash := first_clash(self._domain, facts):
            (_, first, _), (_, row, template) = self._truths[clash[0]], self._truths[clash[1]]
            fault = f"{clash[1]} cannot hold together with {clash[0]} {_in(first)}"
            raise self._error(row, template.columns, f"{fault}; give each thing a name of its own")
        labels = {name: label for name, (label, _) in self._labels.items()}
        return Table(
            self._sheet.name,
            self._domain,
            FrozenDict({name: self._only_type(name) for name in self._types}),
            facts,
            FrozenDict({term: value for term, (value, _) in self._values.items()}),
            FrozenDict({name: labels.get(name, name) for name in self._types}),
            frozenset(self._truths.keys() - facts),
            frozenset(template.head for template in self._templates if template.kind == "fact"),
        ).beside(self._domain.constants)

    def _fill(self, template: Template, row: Row) -> None:
        answer = self._read(row, template.condition, as_truth) if template.condition else True
        applies = bool(answer) != template.is_negated
        names = tuple(self._object(term, row, is_typed=applies) for term in template.terms)
        if template.kind == "type":
            if (kind := self._type(template.value, row)) and applies and names[0]:
                self._narrow(names[0], (kind,), row)
        elif template.kind == "number":
            columns, text = template.value.columns, template.value.parts[0]
            value = self._read(row, columns[0], self._numbers.read) if columns else float(text)
            if value is not None and applies and all(names):
                self._set(Atom(template.head, names), value, row)
        elif all(names) and (applies or answer is not None):
            self._state(Atom(template.head, names), applies, row, template)
        if not applies and template.kind != "type":
            # A fact that is not said of an object gives it a type only if nothing else does.
            self._hints.update(zip(names, (term.types for term in template.terms), strict=True))

    def _object(self, term: Term, row: Row, is_typed: bool) -> str:
        """Its name, or "" if a cell is empty."""
        parts = list(term.parts)
        parts[1::2] = [self._read(row, column, self._as_label) for column in term.columns]
        if not all(parts[1::2]):
            return ""
        try:
            name = self._name("".join(parts), row, is_literal=not term.columns)
            self._narrow(name, term.types if is_typed else (OBJECT,), row)
        except BadCell as cause:
            raise self._error(row, term.columns, cause) from None
        return name

    def _name(self, label: str, row: Row, is_literal: bool) -> str:
        if (name := self._names.get(label)) is None:
            if not (name := as_name(label)):
                raise BadCell(f"{quoted(label)} has no letter or digit to make a name of")
            # Names that words cannot tell apart, such as `room-12` and `room12`, count as one.
            name = self._names[label] = self._by_pieces.setdefault(name_pieces(name), name)
        if not is_literal:
            first, where = self._labels.setdefault(name, (label, row))
            if first != label:
                raise BadCell(
                    f"{quoted(label)} and {quoted(first)} {_in(where)} would both be named '{name}'; "
                    "spell them alike, or rename one"
                )
        return name

    def _narrow(self, name: str, wanted: tuple[str, ...], row: Row) -> None:
        types, first = self._types.setdefault(name, (wanted, row))
        if types != wanted:
            fits = self._domain.fits
            both = [*(t for t in types if fits(t, wanted)), *(t for t in wanted if fits(t, types))]
            below = [t for t in self._domain.types if fits(t, types) and fits(t, wanted)] if not both else []
            if not both and not below:
                raise BadCell(
                    f"'{name}' is of type {type_text(wanted)} here, but {type_text(types)} {_in(first)}; "
                    "if these are two things, set their names apart, as in 'room-{Room}'"
                )
            if (narrowed := tuple(dict.fromkeys(both or below))) != types:
                self._types[name] = narrowed, row

    def _type(self, term: Term, row: Row) -> str:
        """The type that is named, in the singular or plural; "" for an empty cell."""
        label = self._read(row, term.columns[0], self._as_label) if term.columns else term.parts[0]
        if label and label not in self._kinds:
            types = Names("type", self._domain.ancestors)
            if not (kind := types.find(label) or self._type_names.get(_noun(label))):
                raise self._error(row, term.columns, types.unknown(label))
            self._kinds[label] = kind
        return self._kinds.get(label, "")

    def _only_type(self, name: str) -> str:
        types, row = self._types[name]
        types = self._hints.get(name, types) if types == (OBJECT,) else types
        widest = [kind for kind in types if not self._domain.fits(kind, set(types) - {kind})]
        if len(widest) > 1:
            cause = (
                f"'{name}' may be of type {' or '.join(widest)}; add a template such as '{{Item}} - {{Kind}}'"
            )
            raise self._error(row, (), cause)
        return widest[0]

    def _state(self, fact: Atom, is_true: bool, row: Row, template: Template) -> None:
        """Rows must agree under one template. Of several templates for a fact, any may make it true."""
        said, first = self._said.setdefault((id(template), fact), (is_true, row))
        if said != is_true:
            raise BadCell(f"{fact} is {str(is_true).lower()} here, but {str(said).lower()} {_in(first)}")
        if fact not in self._truths or (is_true and not self._truths[fact][0]):
            self._truths[fact] = is_true, row, template

    def _set(self, term: Atom, value: float, row: Row) -> None:
        if value < 0 and term.predicate in self._costs:
            raise BadCell(f"{term} is an action's cost, which cannot be {number_text(value)}")
        earlier, first = self._values.setdefault(term, (value, row))
        if earlier != value:
            raise BadCell(f"{term} is {number_text(value)} here, but {number_text(earlier)} {_in(first)}")

    def _cell(self, row: Row, column: str) -> Cell:
        place = self._sheet.places[column]
        return row.cells[place] if place < len(row.cells) else ""

    def _read(self, row: Row, column: str, meaning: Callable[[Cell], T]) -> T:
        try:
            return meaning(self._cell(row, column))
        except BadCell as cause:
            raise self._error(row, [column], cause) from None

    def _error(self, row: Row, columns: Iterable[str], cause: object) -> InputError:
        if row is _TEMPLATE:
            return InputError(f"{self._sheet.name}, in a template: {cause}")
        return self._sheet.error(row, list(columns), cause)


def _in(row: Row) -> str:
    return "in a template" if row is _TEMPLATE else f"in row {row.label}"


def _noun(text: str) -> tuple[str, ...]:
    return tuple(map(stem, name_pieces(text)))
