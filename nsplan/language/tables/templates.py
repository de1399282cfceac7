"""Reads a template, such as `(fragile {Item}) if {Fragile}`, against a domain. No cell is ever parsed."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from nsplan.errors import InputError
from nsplan.pddl import Domain
from nsplan.pddl.model.formulas import OBJECT
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.syntax import Word, counted
from nsplan.pddl.reading.sections import number

_COLUMN = r"\{\s*+[^{}]++\}"
_TERM = rf"(?:{_COLUMN}|[\w-])++"
_ATOM = rf"\(\s*+(?P<head>[^\s(){{}}]++)(?P<terms>(?:\s++{_TERM})*+)\s*+\)"
_CONDITION = rf"(?:\s*+if\s++(?P<not>not\s++)?(?P<condition>{_COLUMN}))?"
_FORMS: dict[Literal["fact", "number", "type"], str] = {
    "fact": _ATOM,
    "number": rf"\(\s*+=\s*+{_ATOM}\s*+(?P<value>{_COLUMN}|[-\d.]++)\s*+\)",
    "type": rf"(?P<terms>{_TERM})\s++-\s++(?P<value>{_COLUMN}|[\w-]++)",
}
_EXAMPLES = (
    "'(in {Item} {Room})', '(= (weight {Item}) {Kg})', '(fragile {Item}) if {Fragile}' or '{Item} - {Kind}'"
)


@dataclass(frozen=True)
class Term:
    """Text and columns in turn: `room-{Room}` has the parts "room-", "Room" and ""."""

    parts: tuple[str, ...]
    types: tuple[str, ...] = (OBJECT,)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.parts[1::2]


@dataclass(frozen=True)
class Template:
    """`value` is a number or a type. It applies where the column `condition` says yes, or else no."""

    kind: Literal["fact", "number", "type"]
    head: str
    terms: tuple[Term, ...]
    value: Term
    condition: str = ""
    is_negated: bool = False

    @cached_property
    def columns(self) -> tuple[str, ...]:
        columns = [column for term in (*self.terms, self.value) for column in term.columns]
        return tuple(dict.fromkeys(filter(None, [*columns, self.condition])))


def read_template(text: str, domain: Domain) -> Template:
    try:
        return _read(text, domain)
    except InputError as error:
        raise InputError(f"in the template {text!r}: {error}") from None


def _read(text: str, domain: Domain) -> Template:
    for kind, form in _FORMS.items():
        if isinstance(text, str) and (match := re.fullmatch(form + _CONDITION, text.strip(), re.I)):
            parts = match.groupdict("")
            words, value = re.findall(_TERM, parts["terms"]), parts.get("value", "")
            terms: tuple[Term, ...]
            if kind == "type":
                head, terms = "", (_term(words[0]),)
            else:
                head, terms = _signed(parts["head"], words, domain, is_number=kind == "number")
            if not value.startswith("{"):
                if kind == "type":
                    _declared(value, Names("type", domain.ancestors))
                if kind == "number" and number(Word(value)) is None:
                    raise InputError(f"expected a number or a column, found '{value}'")
            return Template(
                kind, head, terms, _term(value), parts["condition"][1:-1].strip(), bool(parts["not"])
            )
    raise InputError(f"expected a form such as {_EXAMPLES}")


def _signed(head: str, words: list[str], domain: Domain, is_number: bool) -> tuple[str, tuple[Term, ...]]:
    signatures = domain.functions if is_number else domain.predicates
    name = _declared(head, Names("function" if is_number else "predicate", signatures))
    if name in domain.derived:
        raise InputError(f"'{name}' is derived, so a table cannot state it")
    if len(words) != len(signature := signatures[name]):
        form = " ".join([name, *map(str, signature)])
        count = counted(len(signature), "argument")
        raise InputError(f"'{name}' takes {count}, as in ({form}); found {len(words)}")
    return name, tuple(_term(word, wanted.types) for word, wanted in zip(words, signature, strict=True))


def _declared(name: str, names: Names) -> str:
    if (found := names.find(name)) is None:
        raise InputError(names.unknown(name))
    return found


def _term(word: str, types: tuple[str, ...] = (OBJECT,)) -> Term:
    return Term(tuple(part.strip() for part in re.split(r"[{}]", word)), types)
