"""Cuts a sentence into lists of mentions, and the words between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from nsplan.language.reading.cast import Cast, Item, Mention
from nsplan.language.reading.english import (
    ABSTRACTIONS,
    BREAKS,
    COMMANDS,
    DETERMINERS,
    FILLERS,
    JOINERS,
    LOCATIVES,
    NUMBERS,
    RELATIONS,
    stem,
)
from nsplan.language.reading.vocabulary import meaning

Words = list[str]

CARRIERS = {stem("have"): "in", "carry": "on"}
_NUMBER_STEMS = frozenset(map(stem, NUMBERS))
_SOURCES = ("from", "off", "out")


@dataclass
class Gap:
    """The words between two mentions, cut at each comma or conjunction."""

    segments: list[Words] = field(default_factory=lambda: [[]])
    breaks: Words = field(default_factory=list)


@dataclass
class Run:
    """A list of mentions, and the words on either side."""

    mentions: list[Mention]
    joiners: Words
    before: Gap
    after: Gap


class Chunker:
    def __init__(self, cast: Cast) -> None:
        self.cast, self.vocabulary = cast, cast.vocabulary

    def cut(
        self, items: Sequence[Item], is_goal: bool
    ) -> tuple[list[Mention], list[Gap], list[tuple[Mention, Mention]]]:
        """The mentions, the gaps around them and, as in "take a off b", the pairs of a and b."""
        sources: list[tuple[Mention, Mention]] = []
        mentions: list[Mention] = []
        gaps = [Gap()]
        for item, following in pairwise([*items, ""]):
            segment = gaps[-1].segments[-1]
            if isinstance(item, Mention):
                # In "from the hall to the kitchen", only the destination matters.
                source = next((word for word in segment[-4:] if word in _SOURCES), "")
                if source and mentions and (is_goal or following in ("to", "onto", "into")):
                    del segment[segment.index(source) :]
                    sources.append((mentions[-1], item))
                    continue
                mentions.append(Mention(item.names, item.sort, item.word))
                gaps.append(Gap())
            elif (
                item == "with"
                and not segment
                and len(gaps) > 1
                and self._takes_with(verb := self.content(gaps[-2].segments[-1]))
            ):
                segment.append(verb[-1])  # "Fill a with b" is "a is filled with b".
            elif item in BREAKS and not (
                item == "with" and self.content(segment[-1:]) and self._takes_with(segment)
            ):
                gaps[-1].breaks.append(item)
                gaps[-1].segments.append([])
            else:
                segment.append(meaning(item))
        return mentions, gaps, sources

    def _takes_with(self, segment: Words) -> bool:
        """As in "is filled with", where "with" joins no list."""
        return bool(segment) and any(
            segment[-1] in p.words[1] - LOCATIVES
            for p in self.vocabulary.by_arity[2]
            if not p.words[1] & LOCATIVES
        )

    def content(self, words: Words) -> Words:
        idle = (FILLERS, _NUMBER_STEMS, self.cast.nouns, ABSTRACTIONS)
        return [word for word in words if not any(word in some for some in idle) and not word.isdigit()]

    def without_nouns(self, words: Words) -> Words:
        return [word for word in words if word not in self.cast.nouns and word not in DETERMINERS]

    def runs(self, mentions: list[Mention], gaps: list[Gap], is_goal: bool) -> list[Run]:
        runs: list[Run] = []
        for mention, before, after in zip(mentions, gaps, gaps[1:], strict=False):
            words = [word for segment in before.segments for word in segment]
            is_list = JOINERS.issuperset(before.breaks) and not self.content(words) and "be" not in words
            is_list &= bool(before.breaks) or all(word in self.cast.nouns for word in words)
            is_list &= CARRIERS.keys().isdisjoint(words) and not any(
                self._is_opening(s) for s in before.segments[-1:]
            )
            is_list &= not (is_goal and COMMANDS.intersection(words))
            # In "is on a, and b", the comma ends a clause: a list of two has none.
            if before.breaks == [",", "and"] and runs and len(runs[-1].mentions) == 1:
                is_list &= {*RELATIONS, "be"}.isdisjoint(runs[-1].before.segments[-1])
            if before.breaks == [",", "and"] and runs and runs[-1].joiners[-1:] == ["and"]:
                is_list = False  # The list had its "and" already.
            if runs and is_list:
                runs[-1].mentions.append(mention)
                runs[-1].joiners += before.breaks
                runs[-1].after = after
            else:
                runs.append(Run([mention], [], before, after))
        return runs

    def _is_opening(self, words: Words) -> bool:
        return any(
            p.words[0] and p.words[0] <= set(words)
            for arity in (1, 2)
            for p in self.vocabulary.by_arity[arity]
        )
