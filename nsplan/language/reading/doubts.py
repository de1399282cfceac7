"""Signs that the phrases have read only a part of a sentence, or read it against its sense."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from nsplan.language.reading.cast import Item
from nsplan.language.reading.english import BREAKS, FILLERS, HANDLING, RELATIONS, stem
from nsplan.language.reading.vocabulary import Vocabulary, meaning, name_words
from nsplan.pddl import Atom

_NOT_NOW = re.compile(
    r"\b(?:needs?|has|have|waiting|yet|due|about|used|ought) to\b"
    r"|\b(?:might|may|maybe|perhaps|should|must|formerly|previously|yesterday)\b",
    re.I,
)
_CHOICES = frozenset(["or", "either", "if", "unless", "except", "instead"])


def is_not_now(text: str) -> bool:
    """Whether a sentence of the scene tells of what was, may be or is to be."""
    return bool(_NOT_NOW.search(text))


def unheard(vocabulary: Vocabulary, items: Sequence[Item], facts: Collection[Atom]) -> list[str]:
    """The words of a request that ask for something which is not among the facts read from it."""
    stated, found = {atom.predicate for atom in facts}, []
    for item in (item for item in items if isinstance(item, str)):
        if item in _CHOICES:
            found.append(item)
        elif (
            item not in BREAKS
            and meaning(item) not in FILLERS | RELATIONS | HANDLING | vocabulary.nouns.keys()
        ):
            meant = {p.predicate for p in vocabulary.patterns if any(meaning(item) in w for w in p.words)}
            for name, action in vocabulary.domain.actions.items():
                if stem(item) in map(stem, name_words(name)[:1]):
                    meant |= {
                        a.predicate for effect in action.effects for a in (*effect.adds, *effect.deletes)
                    }
            if meant & vocabulary.domain.fluents and meant.isdisjoint(stated):
                found.append(item)
    return found
