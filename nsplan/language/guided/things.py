"""The things that a request speaks of, as far as names and function words show them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from nsplan.language.guided.clauses import Outline
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.wording import spoken
from nsplan.language.mentions import Mention
from nsplan.language.words import WISHES, name_words, stem

_ARTICLES = ("the", "a", "an", "my", "your", "our", "this", "some")
_PREPOSITIONS = ("in", "on", "at", "into", "onto", "from", "inside")
_RELATIVES = ("that", "which", "that's")


@dataclass(frozen=True)
class Thing:
    """The words from `start` to `end` mean "one" of the `names`, "all" of them, or "any" of them.

    `names` is empty if the words are no object's name.
    """

    label: str
    start: int
    end: int
    names: tuple[str, ...] = ()
    extent: Literal["one", "all", "any"] = "one"


def things_in(outline: Outline, objects: Mapping[str, str], cues: Cues) -> list[Thing]:
    mentions = [m for m in outline.mentions if not _only_introduces(m, outline)]
    named = [_named(mention, outline, objects, cues) for mention in mentions]
    taken = {position for thing in named for position in range(thing.start, thing.end)}
    unnamed = [thing for thing in _unnamed(outline, cues) if taken.isdisjoint(range(thing.start, thing.end))]
    return sorted([*named, *unnamed], key=lambda thing: thing.start)


def _only_introduces(mention: Mention, outline: Outline) -> bool:
    """As "room" does in "the room that is not red", and "top" in "on top of the red block"."""
    following = outline.sentence.words[mention.end : mention.end + 1]
    later = next((other for other in outline.mentions if other.start >= mention.end), None)
    is_after_preposition = mention.start > 0 and outline.sentence.words[mention.start - 1] in _PREPOSITIONS
    if not mention.is_whole and is_after_preposition and following == ("of",):
        return True
    if mention.is_whole or later is None:
        return False
    if not set(following).isdisjoint(_RELATIVES):
        return set(later.names) < set(mention.names) and "on" not in _between(outline, mention.end, later)
    return _is_part_of_a_mention(outline, mention.end)


def _between(outline: Outline, start: int, mention: Mention) -> Sequence[str]:
    return outline.sentence.words[start : mention.start]


def _is_part_of_a_mention(outline: Outline, end: int) -> bool:
    """Whether "of" follows, and then a mention."""
    words, position = outline.sentence.words, end + 1
    while position in outline.other_words or set(words[position : position + 1]) & {*_ARTICLES, "all"}:
        position += 1
    return words[end : end + 1] == ("of",) and any(m.start == position for m in outline.mentions)


def _named(mention: Mention, outline: Outline, objects: Mapping[str, str], cues: Cues) -> Thing:
    words, (start, end, names, is_whole) = outline.sentence.words, mention
    first = start
    while first - 1 in outline.other_words and first - 1 not in outline.verbs:
        first -= 1
    before, noun, label = words[first - 1] if first else "", words[end - 1], " ".join(words[start:end])
    own_words = {stem(word) for word in name_words(names[0])} - cues.nouns
    if len(names) == 1 and (is_whole or own_words <= set(map(stem, words[start:end]))):
        return Thing(spoken(names[0]), start, end, names)
    if len(names) > 1 and (before in ("each", "every") or (noun.endswith("s") and stem(noun) != noun)):
        return Thing(label, start, end, names, "all")
    following = words[end + 1] if end + 1 < len(words) else "."
    is_compound = end in outline.other_words and end + 1 not in outline.other_words
    is_qualified = stem(noun) in cues.nouns or following in (*_ARTICLES, "of")
    if is_compound and not is_qualified and not cues.predicates(words[end]):
        return Thing(f"{label} {words[end]}", start, end + 1)  # A dish rag need not be the dish sponge.
    is_open = before in ("a", "an", "any", "some", "its", "their") or not {"of", *_RELATIVES}.isdisjoint(
        words[end : end + 1]
    )
    return Thing(
        label, start, end, names, "any" if is_open and names[1:] and stem(noun) in cues.nouns else "one"
    )


def _unnamed(outline: Outline, cues: Cues) -> Iterator[Thing]:
    """Runs of other words where a noun belongs. The domain's own words, such as "the robot", are none."""
    words, others, starts = outline.sentence.words, outline.other_words, {m.start for m in outline.mentions}
    for start in others:
        end = start
        while end in others:
            end += 1
        before, after = words[start - 1] if start else "", words[end] if end < len(words) else "."
        is_object_of_verb = start == 1 and 0 in others and after in (*_PREPOSITIONS, "to")
        is_bare_end = (
            before == "to" and not after.isalnum() and stem(words[start - 2]) not in ("have", *WISHES)
        )
        is_noun = before in (*_ARTICLES, *_PREPOSITIONS) or is_bare_end or words[:start][-2:] == ("out", "of")
        if after in _ARTICLES:  # The last word is then a preposition or a verb.
            end -= 1
        if not (is_noun or is_object_of_verb) or end == start or end in starts:
            continue
        is_own_word = stem(words[end - 1]) in cues.vocabulary or "robot" in words[start:end]
        if not (is_own_word or _is_part_of_a_mention(outline, end)):
            yield Thing(" ".join(words[start:end]), start, end)
