"""The objects of a task, and the places where its sentences name them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from nsplan.analysis.kinds import Kind
from nsplan.language.reading.english import (
    ABSTRACTIONS,
    BREAKS,
    COMMON,
    DETERMINERS,
    FILLERS,
    HEDGES,
    NEGATIONS,
    NUMBERS,
    PRONOUNS,
    RELATIONS,
    stem,
)
from nsplan.language.reading.vocabulary import Noun, Vocabulary, family, indexes, meaning, name_words
from nsplan.pddl.formulas import OBJECT

MAX_OBJECTS = 20_000

_RANGES = ("through", "thru", "..", "...", "\u2013")
_NEVER_NAMES = NEGATIONS | HEDGES | ABSTRACTIONS | PRONOUNS | COMMON
_NEVER_NAMES |= {"nothing", "everyth", "upward", "downward", stem("unmoved")}


@dataclass(frozen=True)
class Mention:
    """Words that stand for objects. A "guess" is a plain word that may turn out to be a name."""

    names: tuple[str, ...]
    sort: Literal["name", "guess", "group", "pronoun", "number", "ambiguous"] = "name"
    word: str = ""


Item = str | Mention


def number(word: Item) -> int | None:
    if isinstance(word, Mention):
        return None
    return int(word) if re.fullmatch(r"[0-9]{1,6}", word) else NUMBERS.get(word)


def _is_modifier(word: str, following: Item) -> bool:
    is_inflected = word.endswith(("ed", "ing", "ly")) and len(word) > 4 + word.endswith("ly")
    return is_inflected or (isinstance(following, str) and stem(following) in ABSTRACTIONS)


def _is_finite(word: str, following: Item) -> bool:
    """Whether the word is inflected as a verb, and goes on as one."""
    goes_on = isinstance(following, Mention) or meaning(following) in RELATIONS | DETERMINERS
    return goes_on and bool(re.fullmatch(r"\w{2,}(?:[^su]s|ing)|\w{3,}ed", word))


def _look_alike(first: str, second: str) -> bool:
    return family(first) == family(second) or "#" not in family(first) + family(second)


class Cast:
    """`kinds` holds None for an object whose kind is still unknown."""

    def __init__(self, vocabulary: Vocabulary, known: Mapping[str, Kind]) -> None:
        self.vocabulary, self.nouns = vocabulary, dict(vocabulary.nouns)
        self.kinds: dict[str, Kind | None] = dict(known)
        self.counts: dict[Noun, int] = {}
        # Counted objects that are spoken of only as a group, as in "three balls are in the hall".
        self.anonymous: list[Noun] = []
        self._described_as: dict[str, str] = {}
        usual = [name for example in vocabulary.folder.examples for name in example.problem.objects]
        self._spellings = {name.lower(): name for name in (*usual, *vocabulary.domain.undeclared, *known)}
        # "the red block" is `red_block` if the examples or the caller name their objects in that way.
        self._by_words = {tuple(name_words(n)): n for n in self._spellings.values() if len(name_words(n)) > 1}
        self._suffixes = {name[-len(words[-1]) - 1 :].lower() for words, name in self._by_words.items()}

    def members(self, noun: Noun) -> list[str]:
        fits = self.vocabulary.domain.fits
        return [
            name
            for name, kind in self.kinds.items()
            if kind and fits(kind[0], noun.kind[:1]) and set(noun.kind[1:]) <= set(kind[1:])
            if not noun.family or family(name) == noun.family
        ]

    def add(self, name: str) -> None:
        """Make a plain word, or words joined by hyphens, a name."""
        self.kinds.setdefault(name, None)
        self._spellings[name] = name
        self._spellings.update({word: name for word, meant in self._described_as.items() if meant == name})
        if "-" in name:
            self._by_words[tuple(name.split("-"))] = name

    def noun(self, item: Item) -> Noun | None:
        return self.nouns.get(stem(item)) if isinstance(item, str) else None

    def learn_nouns(self, sentences: Sequence[Sequence[str]]) -> None:
        """In a domain with one kind of object, "Block 3" or "five blocks" shows what that kind is called."""
        domain, vocabulary = self.vocabulary.domain, self.vocabulary
        if domain.types or vocabulary.roles.traits:
            return
        for words in sentences:
            for before, word, after in zip(("", *words), words, (*words[1:], ""), strict=False):
                if word.isalpha() and not vocabulary.is_known(word) and stem(word) not in _NEVER_NAMES:
                    in_title = (
                        len(word) > 3 and stem(word) in domain.name.lower() and word != domain.name.lower()
                    )
                    if in_title or after.isdigit() or (number(before) and word.endswith("s")):
                        self.nouns[stem(word)] = Noun((OBJECT,))

    def find_names(self, words: Sequence[str], is_goal: bool) -> list[Item]:
        """The words, with each sure name as a mention; new objects join the cast."""
        items: list[Item] = []
        position, numbered = 0, ""
        while position < len(words):
            word, after = words[position], words[position + 1] if position + 1 < len(words) else ""
            length = next((n for n in (3, 2) if tuple(words[position : position + n]) in self._by_words), 0)
            name = ""
            if length:
                name = self._by_words[tuple(words[position : position + length])]
            elif self._is_label(word, after, words[position + 2 : position + 3]):
                numbered = word[:-1] if word.endswith("s") and self.noun(word[:-1]) else word
                items += [word] if self.noun(word) else []
                name, length = self._numbered(numbered, after), 2
                numbered *= numbered != word
            elif numbered and word.isdigit():
                name = self._numbered(numbered, word)
            elif self._is_name(word, after, items):
                name = self._spellings.get(word, word)
            elif word not in (",", "and", "to", *_RANGES):
                numbered = ""
            if name:
                self.kinds.setdefault(name, self.vocabulary.families.get(family(name)))
                self._spellings.setdefault(name.lower(), name)
            items.append(Mention((name,)) if name else word)
            position += length or 1
        if not is_goal:
            self._count(items)
        return self._with_ranges(items, is_goal)

    def _is_label(self, word: str, after: str, following: Sequence[str]) -> bool:
        """As in "Block 3", but not in "each robot 2 grippers"."""
        is_stem = f"{word}#" in self.vocabulary.families or f"{word}{after}" in self._spellings
        return after.isdigit() and bool(is_stem or self.noun(word)) and not any(map(self.noun, following))

    def _numbered(self, word: str, digits: str) -> str:
        forms = [f"{word}{digits}", f"{word}-{digits}", f"{word}_{digits}", f"{word[0]}{digits}"]
        known = (self._spellings[form] for form in forms if self._spellings.get(form) in self.kinds)
        return next(known, self._spellings.get(forms[0], forms[0]))

    def _is_name(self, word: str, after: str, before: list[Item]) -> bool:
        if re.match(r"[a-z]", word) and re.search(r"[0-9_]", word):
            return True
        if (
            word[-1] != "s"
            and self.noun(word[:-1])
            and not self.noun(word)
            and not self.vocabulary.is_known(word)
        ):
            return True  # As in "roomA".
        if word in ("a", "i"):
            ends_phrase = (
                not after or after in BREAKS or meaning(after) in RELATIONS or after in ("is", "should")
            )
            after_noun = bool(before and self.noun(before[-1]))
            return (
                (ends_phrase or after in ("must", "sits", "has", "goes"))
                if word == "a"
                else after_noun and ends_phrase
            )
        if len(word) == 1 and word.isalpha():
            return True
        is_usual = word in self._spellings and not (word in ("left", "right") and after in ("of", "now"))
        return is_usual and (
            self._spellings[word] in self.kinds
            or not self.noun(word)
            or family(word) in self.vocabulary.families
        )

    def _count(self, items: list[Item]) -> None:
        for position, item in enumerate(items):
            if (count := number(item)) is not None and count <= MAX_OBJECTS:
                phrase = []
                for word in items[position + 1 : position + 4]:
                    if (
                        isinstance(word, Mention)
                        or word in BREAKS
                        or meaning(word) in RELATIONS | {"for", "of"}
                    ):
                        break
                    phrase.append(word)
                # In "6 depot areas" the count is of some areas only.
                if len(nouns := [noun for word in phrase if (noun := self.noun(word))]) == 1:
                    self.counts[nouns[0]] = max(count, self.counts.get(nouns[0], 0))
                    if not position and ":" not in items and nouns[0].kind != (OBJECT,):
                        self.anonymous.append(nouns[0])

    def _with_ranges(self, items: list[Item], is_goal: bool) -> list[Item]:
        found: list[Item] = []
        for item in items:
            if isinstance(item, Mention) and len(found) > 2 and self.noun(found[-1]) and found[-2] in _RANGES:
                found.pop()  # As in "block 1 through block 9".
            first = found[-2] if len(found) > 1 else ""
            if isinstance(item, Mention) and isinstance(first, Mention):
                is_alone = not is_goal and not any(isinstance(other, Mention) for other in found[:-2])
                is_plural = len(found) > 2 and bool(self.noun(found[-3])) and str(found[-3]).endswith("s")
                is_range = found[-1] in _RANGES or (
                    found[-1] == "to" and (is_plural or (is_alone and bool(self.counts)))
                )
                if is_range and (names := self._between(first.names[0], item.names[0])):
                    start = next((n for n in (-3, -4) if found[n : n + 1] == ["from"]), -2)
                    found[start:] = [Mention(names)]
                    continue
            found.append(item)
        return found

    def _between(self, first: str, last: str) -> tuple[str, ...]:
        if family(first) != family(last) or len(indexes(first)) != 1:
            return ()
        numbers = range(indexes(first)[0], indexes(last)[0] + 1)
        kind = self.kinds[first]
        stated = [count for noun, count in self.counts.items() if kind and first in self.members(noun)]
        if len(numbers) > max(stated, default=MAX_OBJECTS):
            return first, last  # Not every number between them is a name.
        names = tuple(re.sub(r"[0-9]+", str(index), first) for index in numbers)
        for name in names:
            self.kinds.setdefault(name, kind)
        return names

    def guess_names(self, items: list[Item]) -> list[Item]:
        """Mark runs of unknown words. One beside a noun, as in "the red block", is surely a name."""
        found: list[Item] = []
        run: list[str] = []
        for item, following in pairwise([*items, ";", ";"]):
            if isinstance(item, str) and self._may_name(item) and not (run and _is_finite(item, following)):
                run.append(item)
                continue
            before = found[-1] if found else ";"
            is_definite = before in ("the", "a", "an") and not str(item).endswith("s")
            if run and self.noun(item) and (is_definite or before in BREAKS):
                found += self._described(run, str(item))
            elif run and item == "one" and is_definite:
                found += [*run[:-1], Mention((self._described_as.get(run[-1], run[-1]),), "guess")]
            elif (
                0 < len(run) < 3
                and not _is_modifier(run[-1], item)
                and not self._is_verb(before, item, following)
            ):
                found.append(Mention(("-".join(run),), "guess"))
            else:
                found += run
            found.append(item)
            run = []
        return found[:-1]

    def _is_verb(self, before: Item, after: Item, following: Item) -> bool:
        """Whether a word between these is rather a verb: "to achieve this", "cities have", "hide the key"."""
        is_apposition = self.noun(following) and not str(following).endswith("s")
        if isinstance(after, Mention) or (after in ("the", "all", "both", "every") and not is_apposition):
            return True
        if isinstance(before, str) and stem(before) == "be" and meaning(after) in RELATIONS:
            return True  # As in "is idle in".
        follows_subject = isinstance(before, Mention) or (before.endswith("s") and bool(self.noun(before)))
        return (before == "to" or follows_subject) and after not in BREAKS and after not in ("are", "to")

    def _may_name(self, word: str) -> bool:
        unknown = not self.vocabulary.is_known(word) and not self.noun(word) and number(word) is None
        return unknown and word[0].isalpha() and stem(word) not in _NEVER_NAMES

    def _described(self, run: list[str], noun: str) -> list[Item]:
        suffix = next((suffix for suffix in self._suffixes if stem(suffix[1:]) == stem(noun)), "")
        name = run[-1] + suffix
        self._described_as[run[-1]] = name
        return [*run[:-1], Mention((name,), "guess", noun)]

    def assign_kinds(self, sentences: Sequence[list[Item]]) -> None:
        """Give each name the kind of the noun that introduces it or that it is made of."""
        said: defaultdict[str, list[Kind]] = defaultdict(list)
        for items in sentences:
            for name, noun in self.introductions(items):
                said[name].append(noun.kind)
        by_family = {family(name): found for name, found in said.items() if "#" in family(name)}
        for name, kind in self.kinds.items():
            built_on = self.noun(re.split(r"[-_0-9]", name.lower())[0]) or self.noun(name_words(name)[-1])
            options = [built_on.kind] if built_on and not kind else []
            options += said.get(name) or ([] if kind else by_family.get(family(name), []))
            if kind is None and options:
                types = [option[0] for option in options]
                main = max(types, key=lambda t: (types.count(t), len(self.vocabulary.domain.ancestors[t])))
                self.kinds[name] = (main, *sorted({trait for option in options for trait in option[1:]}))

    def introductions(self, items: list[Item]) -> list[tuple[str, Noun]]:
        found: list[tuple[str, Noun]] = []
        waiting: list[str] = []
        noun, is_plural, first = None, False, ""
        for item in items:
            if isinstance(item, Mention):
                if noun and (not first or (is_plural and _look_alike(first, item.names[0]))):
                    found += [(name, noun) for name in item.names]
                    first = first or item.names[0]
                else:
                    noun = None
                    waiting += item.names
            elif this := self.noun(item):
                # "a and b are trucks", or "the red block"; but not "a and truck b".
                found += [(name, this) for name in (waiting if item.endswith("s") else waiting[-1:])]
                noun, is_plural, first = None if waiting else this, item.endswith("s"), ""
                waiting = []
            elif item in (",", "and", ":", "(") or stem(item) in DETERMINERS:
                waiting = [] if item == ":" else waiting
                noun = None if item == "and" and not first else noun
            elif stem(item) not in FILLERS or (waiting and item in ("of", "has", "have", "there")):
                noun, waiting = None, []
            elif first:
                noun = None
        return found

    def mark_groups(self, items: list[Item]) -> list[Item]:
        """Mark pronouns, bare numbers, and nouns that stand for all of a kind or for its only member."""
        found: list[Item] = []
        for position, item in enumerate(items):
            following = [
                other for other in items[position + 1 : position + 3] if other not in (":", ",", "(")
            ]
            introduces = bool(following) and (
                isinstance(following[0], Mention) or bool(self.noun(following[0]))
            )
            if isinstance(item, Mention):
                found.append(item)
            elif item in PRONOUNS:
                found.append(Mention((), "pronoun", item))
            elif item == "everything":
                found.append(Mention(tuple(self.kinds), "group", item))
            elif item.isdigit() and found and found[-1] in ("is", "be") and not introduces:
                found.append(
                    Mention(tuple(n for n in self.kinds if indexes(n) == (number(item),)), "number", item)
                )
            elif (noun := self.noun(item)) and not introduces and (group := self._group(found, item, noun)):
                # In "the bowl of the same colour", the words that follow say which.
                found.append(item if group.sort == "ambiguous" and following[:1] == ["of"] else group)
            else:
                found.append(item)
        return found

    def _group(self, before: list[Item], word: str, noun: Noun) -> Mention | None:
        names = self.members(noun)
        recent = [item for item in before[-3:] if not isinstance(item, Mention) or item.sort != "group"]
        last = recent[-1] if recent else ""
        if isinstance(last, Mention) or not names:
            return None
        if self.noun(last):
            names = [name for name in names if name.lower().startswith(stem(last))]
            before = before[:-1]
            last = before[-1] if before else ""
        is_universal = any(item in ("all", "each", "every", "both") for item in recent)
        is_listed = last in ("and", ",") and len(before) > 1 and getattr(before[-2], "sort", "") == "group"
        is_universal |= number(last) == len(names) and not any(item == "there" for item in before)
        is_sole = last in ("a", "an") and len(names) == 1
        if not (is_universal or is_listed or is_sole) and last not in ("the", "your", "my", "our", "these"):
            return None
        is_one = not is_universal and not is_listed and not word.endswith("s")
        return Mention(tuple(names), "ambiguous" if is_one and len(names) > 1 else "group", word)
