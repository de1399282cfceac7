"""The words by which a text can speak of each predicate. A small model may state no fact without one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from nsplan.language.vocabulary import Vocabulary
from nsplan.language.words import FUNCTION_WORDS, name_words, stem


def alike(first: str, second: str) -> bool:
    """Whether these are forms of one word, as "slice", "sliced" and "slicing" are."""
    return _root(first) == _root(second)


def _root(word: str) -> str:
    bare = re.sub(r"(?<=\w{3})(?:ing|ed|e|es|ion|(?<!s)s)$", "", word)
    return re.sub(r"(\w)\1$", r"\1", bare)


def content_words(text: str) -> list[str]:
    return [
        word for word in name_words(text) if word.isalpha() and len(word) > 2 and word not in FUNCTION_WORDS
    ]


class Cues:
    """A predicate's cues: the words of its name, its meaning, and an action with no other result."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.nouns = {stem(word) for kind in vocabulary.domain.types for word in name_words(kind)}
        self.names = {name: self._telling(name) for name in vocabulary.phrases}
        meanings = {name: self._telling(_first_clause(vocabulary, name)) for name in vocabulary.phrases}
        self.lasting = set(vocabulary.phrases).difference(
            *(invariant.positions for invariant in vocabulary.regularities.invariants if invariant.exact)
        )
        for name, atoms in vocabulary.adds.items():
            adds = {atom.predicate for atom in atoms}
            if len(adds) == 1 and adds <= self.lasting:
                meanings[min(adds)] += self._telling(name)[:1]
        # A word that several meanings share, or that names another predicate, tells nothing.
        uses = Counter(stem(w) for name in meanings for w in {*meanings[name], *self.names[name]})
        self.words = {
            name: [*self.names[name], *(word for word in meanings[name] if uses[stem(word)] == 1)]
            for name in meanings
        }
        self.vocabulary = {stem(word) for name in meanings for word in (*self.names[name], *meanings[name])}

    def predicates(self, word: str) -> list[str]:
        """Those that the word is a cue for."""
        return [name for name, cues in self.words.items() if any(alike(word, cue) for cue in cues)]

    def cued(self, words: Iterable[str]) -> set[str]:
        return {name for word in words for name in self.predicates(word)}

    def _telling(self, text: str) -> list[str]:
        return [word for word in content_words(text) if stem(word) not in self.nouns]


def _first_clause(vocabulary: Vocabulary, predicate: str) -> str:
    if predicate in vocabulary.folder.predicate_phrases:
        return " ".join(vocabulary.phrases[predicate])
    return re.split(r"[,;(]", vocabulary.meaning(predicate))[0]
