"""The objects of a task, and the ways in which words refer to them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.language.task import MAX_OBJECTS
from nsplan.language.vocabulary import Vocabulary
from nsplan.language.words import FUNCTION_WORDS, family, indexes, name_pieces, name_words, number, stem
from nsplan.pddl.model.formulas import OBJECT

Words = Sequence[str]

_LONGEST_NAME = 4
_RANGES = ("through", "..", "...", "\u2013")
# Marks that stand inside a name, as in "Gauze (sterile)", and never between the names of a list.
_WITHIN_NAMES = frozenset("()/#.-'")
_QUANTIFIERS = (("all", "of", "the"), ("all", "the"), ("all",), ("every",), ("each",))
_INDEFINITES = (("a",), ("an",), ("any",))


class Reference(NamedTuple):
    """Objects that the words up to `end` stand for, and the type that those words give them.

    A group, such as "the blocks", has the members that are known so far.
    """

    end: int
    names: tuple[str, ...]
    kind: str = OBJECT
    is_group: bool = False


def past(word: str, words: Words, at: int) -> int:
    """The position after an optional word."""
    return at + 1 if words[at : at + 1] == (word,) else at


class Objects:
    """`types` holds, for each object so far, the types that it may still have."""

    def __init__(
        self, vocabulary: Vocabulary, known: Mapping[str, str], no_names: Iterable[str] = ()
    ) -> None:
        self.domain = domain = vocabulary.domain
        self.types: dict[str, frozenset[str]] = {}
        self._by_words: dict[tuple[str, ...], str] = {}
        self._by_pieces: dict[tuple[str, ...], str] = {}
        self._most_pieces: dict[str, int] = {}
        self._nouns = {tuple(map(stem, name_words(kind))): kind for kind in domain.types}
        phrase_words = {word for texts in vocabulary.phrases.values() for t in texts for word in t.split()}
        usual = {n: kind for e in vocabulary.folder.examples for n, kind in e.problem.objects.items()}
        self._reserved = FUNCTION_WORDS.union(phrase_words - usual.keys(), no_names)
        self._usual_types: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
        for name, kind in usual.items():
            self._usual_types[family(name)] |= {kind}
        # "The red block" is `red_block` if the examples name their objects in that way.
        self._suffixes = {m[2]: m[0] for name in usual if (m := re.search(r"([-_])([a-z]+)$", name))}
        self._any_type = frozenset(vocabulary.leaf_types or [OBJECT]).union(usual.values())
        for name, kind in known.items():
            self.add(name, frozenset([kind]))
            if len(pieces := name_pieces(name)) > 1:
                self._by_pieces.setdefault(pieces, name)
                self._most_pieces[pieces[0]] = max(len(pieces), self._most_pieces.get(pieces[0], 0))

    def add(self, name: str, types: frozenset[str]) -> None:
        if name not in self.types:
            self._by_words[(name.lower(),)] = name
            self._by_words.setdefault(name_words(name), name)
        self.types[name] = types

    def possible_types(self, name: str) -> frozenset[str]:
        """Of a new object, by the examples' objects with such names, or by a name such as `room7`."""
        if name in self.types:
            return self.types[name]
        if "#" in family(name) and (usual := self._usual_types.get(family(name))):
            return usual
        kind = self._nouns.get((stem(name_words(name)[0]),)) if "#" in family(name) else None
        return self.narrowed(self._any_type, [kind or OBJECT])

    def narrowed(self, types: frozenset[str], allowed: Iterable[str]) -> frozenset[str]:
        return frozenset(kind for kind in types if self.domain.fits(kind, allowed))

    def members(self, kind: str) -> tuple[str, ...]:
        return tuple(name for name, types in self.types.items() if self.narrowed(types, [kind]) == types)

    def noun(self, words: Words, start: int) -> Reference | None:
        """The type that is named here."""
        for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
            if kind := self._nouns.get(tuple(map(stem, words[start:end]))):
                return Reference(end, (), kind)
        return None

    def lists(self, words: Words, start: int) -> Iterator[Reference]:
        """The first reference here; then, if it starts a list, the whole list."""
        for first in self._references(words, start):
            yield first
            names, end, is_group = list(first.names), first.end, first.is_group
            while end < len(words):
                joined = past("and", words, past(",", words, end))
                # Only numbered names may follow one another with nothing in between.
                if joined == end and not (indexes(words[end]) and names and indexes(names[-1])):
                    break
                following = max(self._references(words, joined), default=None)
                if following is None or following.kind not in (OBJECT, first.kind):
                    break
                names += following.names
                is_last, end = words[joined - 1] == "and", following.end
                is_group |= following.is_group
                if is_last:
                    break
            if end > first.end:
                yield Reference(end, tuple(names), first.kind, is_group)

    def any_one(self, words: Words, start: int) -> Iterator[Reference]:
        """As in "a mug", which gives a variable."""
        is_indefinite = words[start : start + 1] in _INDEFINITES and not self.known(words, start)
        if is_indefinite and (noun := self.noun(words, start + 1)):
            yield noun._replace(names=(f"?{noun.kind}",))

    def _references(self, words: Words, start: int) -> Iterator[Reference]:
        for quantifier in _QUANTIFIERS:
            end = start + len(quantifier)
            if words[start:end] == quantifier and (noun := self.noun(words, end)):
                yield Reference(noun.end, self.members(noun.kind), noun.kind, is_group=True)
                return
        is_definite = words[start : start + 1] == ("the",)
        start = past("the", words, start)
        if known := self.known(words, start):
            yield self._ranged(words, known)
        if noun := self.noun(words, start):
            yield from self._after_noun(words, noun, is_definite and not known)
        elif (name := known or self._new(words, start)) and (noun := self.noun(words, name.end)):
            suffix = "" if known else self._suffixes.get(words[name.end], "")
            yield Reference(noun.end, (name.names[0] + suffix,), noun.kind)
        elif name and not known:
            yield self._ranged(words, name)

    def _after_noun(self, words: Words, noun: Reference, may_stand_alone: bool) -> Iterator[Reference]:
        """As in "block b1", "block 3", "the blocks" and "the robot"."""
        word = words[noun.end - 1]
        if name := self.known(words, noun.end) or self._new(words, noun.end):
            yield self._ranged(words, name)._replace(kind=noun.kind)
        elif noun.end < len(words) and words[noun.end].isdigit():
            label = f"{word}{words[noun.end]}"
            yield Reference(noun.end + 1, (self._by_words.get(name_words(label), label),), noun.kind)
        if may_stand_alone:
            members = self.members(noun.kind)
            if word != name_words(noun.kind)[-1] or len(members) == 1:
                yield Reference(noun.end, members, noun.kind, is_group=True)
            elif not members:
                yield Reference(noun.end, (word,), noun.kind, is_group=True)

    def known(self, words: Words, start: int) -> Reference | None:
        spelt = self._spelt_otherwise(words, start)
        for end in range(min(len(words), start + _LONGEST_NAME), spelt.end - 1 if spelt else start, -1):
            if name := self._by_words.get(tuple(words[start:end])):
                return Reference(end, (name,))
        return spelt

    def _spelt_otherwise(self, words: Words, start: int) -> Reference | None:
        """The longest given name whose letters and digits stand here, as "X-ray 2B" is `x-ray-2b`."""
        pieces: tuple[str, ...] = ()
        found = None
        for end in range(start + 1, len(words) + 1):
            more = name_pieces(word := words[end - 1])
            if not more and not (pieces and word in _WITHIN_NAMES):
                break
            pieces += more
            if len(pieces) > self._most_pieces.get(pieces[0], 0):
                break
            if pieces in self._by_pieces and (more or (word == ")" and "(" in words[start:end])):
                found = Reference(end, (self._by_pieces[pieces],))
        return found

    def _new(self, words: Words, start: int) -> Reference | None:
        word = words[start] if start < len(words) else ""
        is_letter = word == "a" and not self.noun(words, start + 1)
        is_free = is_letter or not (word in self._reserved or number(word) is not None or word in _RANGES)
        is_name = is_free and re.fullmatch(r"[a-z][a-z0-9_-]*", word) and not self.noun(words, start)
        return Reference(start + 1, (word,)) if is_name else None

    def _ranged(self, words: Words, first: Reference) -> Reference:
        """The reference; or the whole range, if it starts one such as "b1 through b9"."""
        if first.end + 1 >= len(words) or words[first.end] not in _RANGES:
            return first
        low, high = first.names[0], words[first.end + 1]
        if family(low) != family(high) or len(indexes(low)) != 1 or indexes(low) >= indexes(high):
            return first
        digits = re.sub(r"\D", "", low)
        numbers = range(int(digits), indexes(high)[0] + 1)
        if len(numbers) > MAX_OBJECTS:
            raise InputError(f"'{low}' through '{high}' is more than the limit of {MAX_OBJECTS} objects")
        names = (low.replace(digits, str(index).zfill(len(digits))) for index in numbers)
        return Reference(first.end + 2, tuple(self._by_words.get((n.lower(),), n) for n in names))
