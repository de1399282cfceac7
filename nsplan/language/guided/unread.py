"""The words of a sentence that nothing in a small model's reading answers to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from nsplan.language.guided.cast import AT, FROM, TO, Cast, Role
from nsplan.language.guided.statements import Statements
from nsplan.language.words import number
from nsplan.pddl import Formula, Not

# Closed questions have no way to hold a condition or a count.
_UNREADABLE = ("if", "unless", "twice", "times", "most", "least")
# The prepositions that put a thing elsewhere than at its destination.
_BESIDE = ("under", "underneath", "below", "beneath", "behind", "beside", "near", "next", "outside")
_LONGEST_LEAD = len(("next", "to", "the", "big"))
_JOINTS = (",", ";", ".", "!", "?", "and", "but")


def is_negation(word: str) -> bool:
    return word in ("not", "no", "nor", "never", "without", "except", "nothing") or word.endswith("n't")


def unread_words(
    cast: Cast, facts: list[Formula], statements: Statements, meant: Collection[int]
) -> Iterator[str]:
    yield from _logical_words(cast, facts)
    outline, words = cast.outline, cast.outline.sentence.words
    said = " ".join(map(statements.say, facts)).split()
    for end in cast.playing(Role.DESTINATION):
        lead = words[max((t.end for t, _ in cast.parts if t.end <= end.start), default=0) : end.start]
        yield from (word for word in lead[-_LONGEST_LEAD:] if word in _BESIDE and word not in said)
        directions = [word for word in lead if word in (*AT, *TO, *FROM)]
        yield from (word for word in directions[-1:] if word in FROM and cast.playing(Role.HANDLED))
    # "The dirty cups" and "the cups that leak" are not all of them.
    for group in (thing for thing in cast.playing(Role.HANDLED) if thing.extent != "one"):
        is_wished = group.extent == "any" and group.start - 1 in meant
        if group.start - 1 in outline.other_words and group.start - 1 not in outline.verbs and not is_wished:
            yield words[group.start - 1]
        if not cast.playing(Role.SOURCE):
            yield from {"that", "which", "with"}.intersection(words[group.end : group.end + 1])


def _logical_words(cast: Cast, facts: list[Formula]) -> Iterator[str]:
    outline = cast.outline
    named = {position for m in outline.mentions for position in range(m.start, m.end)}
    grouped = {name for thing in cast.playing(Role.HANDLED) if thing.extent == "all" for name in thing.names}
    has_exception = bool(grouped) and any(len(t.names) == 1 for t in cast.playing(Role.OTHER))
    denials = has_exception + len(cast.playing(Role.AVOID)) + sum(isinstance(fact, Not) for fact in facts)
    yield from [word for word in outline.sentence.words if is_negation(word)][denials:]
    on_the_way = cast.playing(Role.VISIT, Role.AVOID)
    for position, word in enumerate(outline.sentence.words):
        is_between = any(one.end <= position < other.start for one, other in pairwise(on_the_way))
        is_count = word in _UNREADABLE or (word != "one" and number(word) is not None)
        if (word == "or" and not is_between) or (is_count and position not in named):
            yield word


def bare_clauses(cast: Cast, meant: Iterable[int]) -> Iterator[str]:
    """The clauses of two or more telling words, of which none gave a thing or a property."""
    words, others = cast.outline.sentence.words, cast.outline.other_words
    used = {*meant, *(thing.start for thing, _ in cast.parts), *(m.start for m in cast.outline.mentions)}
    joints = [-1, *(at for at, word in enumerate(words) if word in _JOINTS), len(words)]
    for clause in (range(start + 1, end) for start, end in pairwise(joints)) if cast.parts else ():
        if used.isdisjoint(clause) and sum(position in others for position in clause) > 1:
            yield " ".join(words[clause.start : clause.stop])
