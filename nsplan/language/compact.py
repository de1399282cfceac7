"""Short forms that a model may write in a problem, and that code expands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise, product

from nsplan.language.asking import Rejected
from nsplan.pddl import Domain, Problem
from nsplan.pddl.model.formulas import OBJECT
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.syntax import Source, parse_nodes
from nsplan.pddl.reading.formula_reader import FormulaReader

_MAX_EXPANSION = 200_000
_RANGE = re.compile(r"(?<![^\s(])([^\s()\d]*+)(\d{1,6})\.\.\1(\d{1,6})(?![^\s)])")
_FORM = re.compile(r"\(\s*+@(\w++)\s++([^\s()]++)((?:[^()]++|\([^()]*+\))*+)\)")
_LITERAL = re.compile(r"(?P<not>\(\s*+not\s*+)?\((?P<fact>[^();]++)\)(?(not)\s*+\))", re.I)


def expand(domain: Domain, text: str) -> str:
    """A problem's text with `a1..a9`, `*type`, `@chain`, `@both` and `@grid` written out, line for line."""
    text = _expanded(domain, text, None)
    if "*" not in text or not (objects := re.search(r"\(:objects\b([^()]*+)\)", text, re.I)):
        return text
    reader = FormulaReader(Source(objects[1]), domain)
    reader.declare_objects(parse_nodes(reader.source))
    return _expanded(domain, text, {name: kind for name, kind in reader.object_types.items() if kind})


def expand_facts(context: Problem, text: str, kinds: Mapping[str, str]) -> str:
    """The same for facts about a problem's objects. Without types, `*kind` goes by the model's `kinds`."""
    domain = context.domain
    own = {name: kind for names, kind in kinds.items() for name in _expanded(domain, names, None).split()}
    return _expanded(domain, text, context.objects if domain.types else {**context.objects, **own})


def _expanded(domain: Domain, text: str, objects: Mapping[str, str] | None) -> str:
    room, predicates = _MAX_EXPANSION, Names("predicate", domain.predicates)

    def limited(parts: Iterator[str], original: str = "") -> str:
        nonlocal room
        found = list(islice(parts, room + 1))
        room -= len(found)
        if room < 0:
            raise Rejected(f"the short forms expand to more than {_MAX_EXPANSION} names and facts")
        return " ".join(found) + "\n" * original.count("\n")

    def choices(word: str) -> Iterable[str]:
        if span := _RANGE.fullmatch(word):
            return limited(_names(span)).split()
        if word[0] != "*" or objects is None:
            return [word]
        if not domain.types and word[1:] != OBJECT and word[1:] in objects.values():
            return [name for name, kind in objects.items() if kind == word[1:]]
        types = Names("type", domain.ancestors)
        if (wanted := types.find(word[1:])) is None:
            raise Rejected(f"in {word}: {types.unknown(word[1:])}")
        return [name for name, kind in objects.items() if wanted == OBJECT or domain.fits(kind, [wanted])]

    def facts(match: re.Match[str]) -> str:
        head, *args = match["fact"].split() or [""]
        if not predicates.find(head) or not ("*" in match[0] or ".." in match[0]):
            return match[0]
        atoms = (f"({head} {' '.join(row)})" for row in product(*map(choices, args)))
        return limited((f"(not {atom})" for atom in atoms) if match["not"] else atoms, match[0])

    text = _RANGE.sub(lambda span: limited(_names(span)), _LITERAL.sub(facts, text))
    return _FORM.sub(lambda m: limited((f"({m[2]} {a} {b})" for a, b in _pairs(m[1], m[3])), m[0]), text)


def _names(span: re.Match[str]) -> Iterator[str]:
    """As in `S001..S012`, the first name says how many digits each has at least."""
    return (f"{span[1]}{number:0{len(span[2])}}" for number in range(int(span[2]), int(span[3]) + 1))


def _pairs(form: str, arguments: str) -> Iterator[tuple[str, str]]:
    if form not in ("chain", "both", "grid"):
        raise Rejected(f"unknown short form @{form}; there are @chain, @both and @grid")
    rows = [row.split() for row in re.findall(r"\(([^()]*)\)", arguments) or [arguments]]
    columns = [list(column) for column in zip(*rows, strict=False)] if form == "grid" else []
    for line in (*rows, *columns):
        for first, second in pairwise(line):
            yield first, second
            if form != "chain":
                yield second, first
