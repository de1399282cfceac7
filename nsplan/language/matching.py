"""Reads a short sentence as the one fact whose phrase it clearly means, by sentence embeddings."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.language.reading.vocabulary import Vocabulary
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom

_SURE = 0.9
_MARGIN = 0.05


def sure_match(
    embed: Embedder, vocabulary: Vocabulary, sentence: str, options: Sequence[Atom]
) -> Atom | None:
    """The fact that is very close to the sentence and clearly closer than any other, if there is one."""
    wordings = [
        (atom, vocabulary.say(atom, variant))
        for atom in options
        for variant in range(len(vocabulary.phrases[atom.predicate]))
    ]
    if not wordings:
        return None
    asked, *rows = embed([sentence.rstrip("."), *(text for _, text in wordings)])
    scores: dict[Atom, float] = {}
    for (atom, _), row in zip(wordings, rows, strict=True):
        scores[atom] = max(scores.get(atom, -1.0), float(sum(a * b for a, b in zip(asked, row, strict=True))))
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    is_clear = not others or scores[best] - scores[others[0]] >= _MARGIN
    return best if scores[best] >= _SURE and is_clear else None
