"""Finds where words name objects: in full, as "Ward 3" does `ward-3`, or by a word of the name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nsplan.language.words import FUNCTION_WORDS, name_words, stem


class Mention(NamedTuple):
    """The words from `start` to `end` are an object's whole name, or a part of each of several names."""

    start: int
    end: int
    names: tuple[str, ...]
    is_whole: bool


class Mentions:
    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, str] = {}
        self._parts: defaultdict[str, list[str]] = defaultdict(list)
        self._longest = 1
        for name in names:
            words = name_words(name)
            self._whole.setdefault(_key(words), name)
            self._longest = max(self._longest, len(words))
            for word in dict.fromkeys(words):
                if word.isalpha() and len(word) > 1 and word not in FUNCTION_WORDS:
                    self._parts[stem(word)].append(name)

    def find(self, words: Sequence[str]) -> Iterator[Mention]:
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + self._longest + 1), start, -1)
            end = next((end for end in ends if _key(words[start:end]) in self._whole), None)
            if end is not None:
                yield Mention(start, end, (self._whole[_key(words[start:end])],), True)
            elif names := self._parts.get(stem(words[start])):
                yield Mention(start, start + 1, tuple(names), False)
            start = end or start + 1

    def named(self, words: Sequence[str]) -> list[str]:
        """The objects that the words single out, in order."""
        return list(dict.fromkeys(m.names[0] for m in self.find(words) if len(m.names) == 1))


def _key(words: Sequence[str]) -> str:
    """The same for "bath tub", "bathtubs" and `bath_tub`."""
    joined = "".join(words).removesuffix("'s")
    return stem(joined.replace("-", "").replace("_", "")) or joined
