"""What function words show of a sentence, before a model is asked: its mood and its objects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from nsplan.language.mentions import Mention, Mentions
from nsplan.language.sentences import Sentence
from nsplan.language.words import FUNCTION_WORDS, name_words, stem
from nsplan.pddl import Domain, Formula
from nsplan.pddl.model.formulas import objects_in

Mood = Literal["description", "request", "both", ""]

_WISH = re.compile(
    r"\b(?:should|must|needs?|wants?|please|pls|(?:has|have) to|(?:would|i'd) like|(?:could|would|can) you)\b"
)
_STATE = re.compile(r"(?<!that )(?<!which )\b(?:is|are|has|\w+'s)\b(?! to\b)")
_LABELLED = re.compile(r"\w+ A\b")  # "Ward A" is no verb with an article.
_REPORT = re.compile(r"(?:i|we) (?:\w+ed|left|put|have|had)\b|(?:i|we)'ve\b")
_DETERMINERS = ("the", "a", "an", "all", "both", "every", "each", "everything", "it", "them", "that", "me")
_PRONOUNS = frozenset(
    {"it", "its", "there", "them", "they", "both", "that", "those", "these", "he", "she", "him", "her"}
    | {"one", "each", "latter", "former", "all", "everything"}
)


@dataclass(frozen=True)
class Outline:
    """`other_words` are those, by position, that are neither part of a mention nor function words."""

    sentence: Sentence
    mentions: list[Mention]
    other_words: dict[int, str]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for mention in self.mentions for name in mention.names))

    @property
    def refers_back(self) -> bool:
        return not _PRONOUNS.isdisjoint(word.removesuffix("'s") for word in self.sentence.words)

    @property
    def verbs(self) -> list[int]:
        """Where the clauses of a request open."""
        words = self.sentence.words
        return [position for position in self.other_words if not position or is_command(words, position)]

    def idle(self, facts: Iterable[Formula]) -> list[str]:
        """The objects that are named in full, and are in none of the facts."""
        used = objects_in_all(facts)
        return [m.names[0] for m in self.mentions if m.is_whole and m.names[0] not in used]


def objects_in_all(facts: Iterable[Formula]) -> set[str]:
    return {name for fact in facts for name in objects_in(fact)}


def is_command(words: Sequence[str], position: int = 0) -> bool:
    """Whether a clause opens here with a word and its object, as "wash the" does."""
    opens = not position or words[position - 1] in (",", ";", ":", "and", "then", "to", "please", "you", "so")
    has_object = position + 1 < len(words) and words[position + 1] in _DETERMINERS
    return opens and has_object and words[position].isalpha() and words[position] not in FUNCTION_WORDS


def mood_of(sentence: Sentence) -> Mood:
    """Empty if the form of the sentence does not tell."""
    if sentence.source != "text":
        return "request" if sentence.source == "request" else "description"
    text = " ".join(sentence.words)
    if is_command(sentence.words) and not _LABELLED.match(sentence.text):
        return "request"
    if wish := _WISH.search(text):
        return "both" if _STATE.search(text[: wish.start()]) else "request"
    return "description" if _STATE.search(text) or _REPORT.match(text) else ""


class Outliner:
    def __init__(self, domain: Domain, objects: Mapping[str, str]) -> None:
        self._mentions = Mentions(objects)
        self._by_noun = {
            stem(name_words(kind)[-1]): tuple(name for name in objects if domain.fits(objects[name], [kind]))
            for kind in domain.types
        }

    def outline(self, sentence: Sentence) -> Outline:
        words = sentence.words
        found = _merged(list(self._mentions.find(words)), words)
        taken = {position for mention in found for position in range(mention.start, mention.end)}
        for position, word in enumerate(words):
            is_noun = position > 0 and not is_command(words, position) and self._by_noun.get(stem(word))
            if is_noun and not _is_beside(position, found):
                found.append(Mention(position, position + 1, self._by_noun[stem(word)], False))
                taken.add(position)
        others = {
            position: word
            for position, word in enumerate(words)
            if position not in taken and word[0].isalpha() and word not in FUNCTION_WORDS and "'" not in word
        }
        return Outline(sentence, sorted(found), others)


def _is_beside(position: int, mentions: list[Mention]) -> bool:
    return any(mention.start - 1 <= position <= mention.end for mention in mentions)


def _merged(mentions: list[Mention], words: Sequence[str]) -> list[Mention]:
    """Parts of one name ("bar of soap") make one mention; of "sink counter" the last noun counts."""
    merged: list[Mention] = []
    for mention in mentions:
        last = merged[-1] if merged else None
        if last and not last.is_whole and words[last.end : mention.start] in ((), ("of",)):
            shared = tuple(name for name in last.names if name in mention.names)
            if shared or last.end == mention.start:
                merged[-1] = Mention(last.start, mention.end, shared or mention.names, mention.is_whole)
                continue
        merged.append(mention)
    return merged
