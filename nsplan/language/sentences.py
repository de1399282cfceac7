"""Splits a text into sentences by its punctuation and layout alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from nsplan.language.words import tokens

Source = Literal["scene", "image", "request", "text"]

_BULLET = re.compile(r"\s*+(?:[-*•‣◦>]++|#++|\d{1,3}[.)])\s++")
_END = re.compile(r"(?<=[.!?])(?<!\.\.)\s++|(?<=[\u3002\uff01\uff1f])\s*+")


@dataclass(frozen=True)
class Sentence:
    """A line break may or may not end a statement, so `lines` keeps them.

    The source "text" means that one text gave both the scene and the request.
    """

    lines: tuple[str, ...]
    source: Source
    is_item: bool = False

    @cached_property
    def text(self) -> str:
        return " ".join(self.lines)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(tokens(self.text))


def split(text: str, source: Source) -> list[Sentence]:
    return [
        Sentence(tuple(piece.split("\n")), source, is_item)
        for paragraph, is_item in _paragraphs(text)
        for piece in _END.split("\n".join(paragraph))
        if re.search(r"\w", piece)
    ]


def _paragraphs(text: str) -> Iterator[tuple[list[str], bool]]:
    """The lines of each, and whether it is an item of a list."""
    lines: list[str] = []
    is_item = False
    for line in text.replace("\ufeff", "").replace("**", "").splitlines():
        bullet = _BULLET.match(line)
        content = " ".join(line[bullet.end() if bullet else 0 :].split())
        # A list's item goes on only in a line that is indented or starts in lower case.
        ends_item = is_item and not (line[:1].isspace() or line[:1].islower())
        if bullet or ends_item or not content:
            yield lines, is_item
            lines, is_item = [], bool(bullet)
        if content:
            lines.append(content)
        if bullet and "#" in bullet[0]:
            yield lines, False
            lines, is_item = [], False
    yield lines, is_item
