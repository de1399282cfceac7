"""Short forms that a model may write in a problem, and that code expands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise, product

from nsplan.language.asking import Rejected
from nsplan.pddl import Domain
from nsplan.pddl.reading import Reader
from nsplan.pddl.syntax import Source, parse_nodes

_MAX_EXPANSION = 200_000
_RANGE = re.compile(r"(?<![^\s(])([^\s()\d]*+)(\d{1,6})\.\.\1(\d{1,6})(?![^\s)])")
_FORM = re.compile(r"\(\s*+@(\w++)\s++([^\s()]++)((?:[^()]++|\([^()]*+\))*+)\)")
_WILDCARD = re.compile(r"\(([^();]*?\s\*[^\s();][^();]*+)\)")


def expand(domain: Domain, text: str) -> str:
    """The text with `a1..a9`, `*type`, `@chain`, `@both` and `@grid` written out, line for line."""
    room = _MAX_EXPANSION

    def limited(parts: Iterator[str], original: str = "") -> str:
        nonlocal room
        found = []
        for part in parts:
            if (room := room - 1) < 0:
                raise Rejected(f"the short forms expand to more than {_MAX_EXPANSION} names and facts")
            found.append(part)
        return " ".join(found) + "\n" * original.count("\n")

    text = _RANGE.sub(lambda m: limited(f"{m[1]}{n}" for n in range(int(m[2]), int(m[3]) + 1)), text)
    text = _FORM.sub(lambda m: limited((f"({m[2]} {a} {b})" for a, b in _pairs(m[1], m[3])), m[0]), text)
    if "*" not in text or not (objects := re.search(r"\(:objects\b([^()]*+)\)", text, re.I)):
        return text
    reader = Reader(Source(objects[1]), domain)
    reader.declare_objects(parse_nodes(reader.source))

    def members(word: str) -> list[str]:
        if word[0] != "*":
            return [word]
        if (wanted := reader.types.find(word[1:])) is None:
            raise Rejected(f"in {word}: {reader.types.unknown(word[1:])}")
        return [name for name, kind in reader.object_types.items() if kind and domain.fits(kind, [wanted])]

    def facts(match: re.Match[str]) -> str:
        return limited((f"({' '.join(row)})" for row in product(*map(members, match[1].split()))), match[0])

    return _WILDCARD.sub(facts, text)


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
