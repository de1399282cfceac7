"""Turns text into nested lists of words that remember where they stand."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from nsplan.errors import Finding, PDDLError
from nsplan.files import MAX_FILE_BYTES

# The readers are recursive, and must stay well within Python's limit on recursion.
MAX_NESTING = 100
# How much of a node a message quotes, in characters and in parts of a group.
_SHOWN_WIDTH, _SHOWN_PARTS = 60, 12
# A width for `show` that cuts no sensible name short.
FULL_WIDTH = 1000

_TOKEN = re.compile(r"[()]|\??[^\s();?\ufeff]+|;[^\r\n]*|\?")
# Large problems are mostly long rows of facts, which are far cheaper to take as one token.
_RUN_OR_TOKEN = re.compile(rf"(?:\([^();?:\ufeff]++\)\s*+){{16,}}+|{_TOKEN.pattern}")


class Word(str):
    """A token, with its offset in the text."""

    __slots__ = ("offset",)
    offset: int


class FactRun(Word):
    """The unparsed text of many groups in a row, each holding only names."""

    __slots__ = ()


class Group(list["Node"]):
    """What stands between two parentheses."""

    __slots__ = ("offset",)
    offset: int

    @property
    def head(self) -> str:
        """The first word in lower case, or "" if the group does not start with a word."""
        return self[0].lower() if self and isinstance(self[0], Word) else ""


Node = Word | Group


@dataclass(frozen=True)
class Source:
    """A text and the name of its file."""

    text: str = field(default="", repr=False)
    file: str = ""

    @cached_property
    def _line_starts(self) -> list[int]:
        first = 1 if self.text.startswith("\ufeff") else 0  # A byte-order mark takes no column.
        return [first, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    def finding(
        self, offset: int, message: str, severity: Literal["error", "warning"] = "error", kind: str = ""
    ) -> Finding:
        line = max(1, bisect_right(self._line_starts, offset))
        column = max(1, offset - self._line_starts[line - 1] + 1)
        return Finding(severity, message, self.file, line, column, kind)

    def error(self, offset: int, message: str) -> PDDLError:
        return PDDLError([self.finding(offset, message, kind="syntax")])


def counted(count: int, noun: str) -> str:
    """As in "1 step" and "2 steps"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def show(node: Node, width: int = _SHOWN_WIDTH) -> str:
    """The node as it was written, shortened for a message."""
    text = (
        node if isinstance(node, Word) else f"({' '.join(show(part, width) for part in node[:_SHOWN_PARTS])})"
    )
    return text if len(text) <= width else f"{text[:width]}…"


def parse_nodes(source: Source, runs: bool = False) -> Group:
    """All the top-level words and groups of the text. With `runs`, `:init` and `and` may hold `FactRun`s."""
    if len(source.text) > MAX_FILE_BYTES:
        raise PDDLError(
            [Finding("error", f"larger than the limit of {MAX_FILE_BYTES >> 20} MB", source.file)]
        )
    return parse_span(source, 0, len(source.text), runs)


def parse_span(source: Source, start: int, end: int, runs: bool = False) -> Group:
    current = Group()
    current.offset = start
    enclosing: list[Group] = []
    for match in (_RUN_OR_TOKEN if runs else _TOKEN).finditer(source.text, start, end):
        token = match[0]
        if token == "(":
            group = Group()
            group.offset = match.start()
            current.append(group)
            enclosing.append(current)
            current = group
            if len(enclosing) > MAX_NESTING:
                raise source.error(group.offset, f"nested deeper than the limit of {MAX_NESTING} levels")
        elif token == ")":
            if not enclosing:
                raise source.error(match.start(), "this ')' closes nothing; remove it or an earlier one")
            current = enclosing.pop()
        elif token[0] == "(" and current.head not in (":init", "and"):
            current += parse_span(source, *match.span())
        elif token[0] != ";":
            word = FactRun(token) if token[0] == "(" else Word(token)
            word.offset = match.start()
            current.append(word)
    if enclosing:
        culprit = _unclosed([*enclosing[1:], current])
        raise source.error(
            culprit.offset,
            f"this '({culprit.head[:40]}' is never closed: a ')' is missing, or the text is truncated",
        )
    return current


def _unclosed(still_open: list[Group]) -> Group:
    """A missing ')' shows as a section that has swallowed the next one; else the text just stops."""
    waiting = [part for part in still_open[0] if isinstance(part, Group)]
    for group in waiting:
        inner = [part for part in group if isinstance(part, Group)]
        if any(part.head.startswith(":") for part in inner):
            return group
        waiting += inner
    return still_open[-1]
