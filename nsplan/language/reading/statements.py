"""Matches the words around mentions to the domain's phrases, and collects the facts that they state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from nsplan.language.reading.cast import Mention
from nsplan.language.reading.chunks import CARRIERS, Chunker, Gap, Words
from nsplan.language.reading.english import (
    INVERSES,
    LOCATIVES,
    NEGATIONS,
    RELATIONS,
)
from nsplan.language.reading.vocabulary import Pattern, indexes
from nsplan.pddl import Atom

# The phrases that fit a link, and whether they run from its target instead of its subject.
Match = tuple[list[Pattern], bool]


@dataclass
class Reading:
    """`facts` maps a fact to whether it is said to be true. `loose` holds names that no fact accounts for.

    Where an object's kind is unknown, `options` holds the facts between which a clause could not choose.
    `commanded` holds those that come from a verb such as "pick up", which may be only a step on the way.
    `unheard` holds the words of a request that ask for something more.
    """

    facts: dict[Atom, bool] = field(default_factory=dict)
    loose: list[str] = field(default_factory=list)
    options: list[list[Atom]] = field(default_factory=list)
    commanded: list[Atom] = field(default_factory=list)
    unheard: list[str] = field(default_factory=list)
    is_hedged: bool = False


def _widened(words: set[str]) -> set[str]:
    """Where a phrase has other telling words, any of "in", "at", "on" and "to" will do for another."""
    return words | LOCATIVES if words & LOCATIVES else words


class Statements:
    """The facts of one sentence. `used` holds the ids of the mentions that they account for."""

    def __init__(self, chunker: Chunker, is_goal: bool, resolve: Callable[[Mention], Mention]) -> None:
        self.chunker, self.cast, self.vocabulary = chunker, chunker.cast, chunker.vocabulary
        self.is_goal, self._resolve = is_goal, resolve
        self.reading, self.used = Reading(), set[int]()
        self.last_match: Match | None = None

    def link(
        self, subjects: list[Mention], target: Mention, opening: Words, link: Words, after: Gap
    ) -> Match | None:
        """The best phrases for "subjects link target", and whether they run from the target instead."""
        target = self._resolve(target)
        content, said = self.chunker.content(link), set(link)
        if "nothing" in said:
            return None
        if any(
            p.weight > 1 and p.words[1] <= said and p.words[1] - LOCATIVES
            for p in self.vocabulary.by_arity[1]
            if p.words[1] and target.sort == "pronoun"
        ):
            return None  # As in "has nothing on it".
        options = [(opening, link, False), (opening, [INVERSES.get(word, "") for word in content[-1:]], True)]
        if "be" in said and not content:
            options.append(([], self.chunker.content(opening)[-1:], True))  # As in "on a is b".
        if not content and not self.chunker.content(after.segments[0]) and not self.chunker.content(opening):
            # As in "the hall has a ball", or "a carries b".
            options += [([], [relation], True) for verb, relation in CARRIERS.items() if verb in said]
        for before, words, is_inverse in options:
            present, closing = set(words), set(after.segments[0])
            last = set(self.chunker.content(words)[-1:])
            exact = [
                p
                for p in self.vocabulary.by_arity[2]
                if p.words[0] <= set(before) and p.words[2] <= closing
                if p.words[1] <= (_widened(present) if p.words[0] else present)
                if (p.words[1] or ("be" in present and not last))
                and not (present & RELATIONS) - LOCATIVES - p.words[1]
                if not last or last <= p.words[1] | LOCATIVES
            ]
            loose = [
                p
                for p in self.vocabulary.by_arity[2]
                if last and last <= LOCATIVES and self.vocabulary.is_locative(p)
            ]
            if is_inverse and last == {"in"}:
                loose = [p for p in loose if p.predicate not in self.vocabulary.stacks]
            for patterns in (exact, loose if not (present & RELATIONS) - LOCATIVES else []):
                fitting = [
                    p for p in patterns if any(self.fits(([p], is_inverse), s, target) for s in subjects)
                ]
                if fitting:
                    return [
                        p for p in fitting if p.weight == fitting[0].weight or patterns is loose
                    ], is_inverse
        # In "a is linked to b, and b to c", the second link leans on the first.
        last_match = self.last_match
        return (
            last_match
            if last_match and content == ["to"] and self.fits(last_match, subjects[0], target)
            else None
        )

    def _atoms(self, pattern: Pattern, mentions: Sequence[Mention]) -> Iterator[Atom]:
        lists = [mention.names for mention in mentions]
        rows: Sequence[tuple[str, ...]]
        if (
            len(lists) == 2
            and all(len(names) > 1 for names in lists)
            and "number" not in (m.sort for m in mentions)
        ):
            # "The nuts are on the hubs" pairs them off.
            rows = [(a, b) for a in lists[0] for b in lists[1] if indexes(a) == indexes(b) != ()][
                : len(lists[0])
            ]
        else:
            rows = [()]
            for names in lists:
                rows = [(*row, name) for row in rows for name in names if name not in row]
        for row in rows:
            args = tuple(name for _, name in sorted(zip(pattern.slots, row, strict=True)))
            if self.vocabulary.roles.fits(pattern.predicate, [self.cast.kinds.get(arg) for arg in args]):
                yield Atom(pattern.predicate, args)

    def fits(self, match: Match, subject: Mention, target: Mention) -> bool:
        pair = [target, subject] if match[1] else [subject, target]
        return any(next(self._atoms(pattern, pair), None) for pattern in match[0])

    def relate(self, match: Match, subject: Mention, target: Mention, words: Words) -> None:
        pair = [target, subject] if match[1] else [subject, target]
        patterns = {p.predicate: p for p in match[0] if next(self._atoms(p, pair), None)}
        if len(patterns) == 1:
            self.state(patterns.popitem()[1], pair, words)
        elif patterns:
            self.reading.options.append([atom for p in patterns.values() for atom in self._atoms(p, pair)])

    def state(self, pattern: Pattern, mentions: Sequence[Mention], words: Words) -> bool:
        if any(mention.sort == "ambiguous" for mention in mentions):
            return False
        is_true = not (NEGATIONS & set(words)).difference(*pattern.words)
        # A derived fact can be asked for, but follows from the scene rather than being part of it.
        can_hold = self.is_goal or pattern.predicate not in self.vocabulary.domain.derived
        atoms = list(self._atoms(pattern, mentions)) if can_hold else []
        self.reading.facts.update(dict.fromkeys(atoms, is_true))
        if len(mentions) == 1 and pattern.words[0] and not pattern.words[1] and "be" not in words:
            self.reading.commanded += atoms
        self.used.update(id(mention) for mention in mentions if atoms)
        return bool(atoms)

    def properties(
        self, subjects: list[Mention], opening: Words, words: Words, is_alone: bool = False
    ) -> None:
        said = set(words)
        # A word for a kind is nearly always just a noun, unless the clause is "a is a truck" and no more.
        classifies = is_alone and "be" in said and not self.chunker.content(words)
        for subject in subjects:
            covered: set[str] = set()
            for pattern in self.vocabulary.by_arity[1]:
                before, after = pattern.words
                is_new = not before | after <= covered and (
                    classifies or not after or not after <= self.cast.nouns.keys()
                )
                is_said = before <= set(opening) and not (said & RELATIONS) - LOCATIVES - after
                is_said &= after <= (_widened(said) if after - LOCATIVES else said)
                if is_new and is_said and self.state(pattern, [subject], [*opening, *words]):
                    covered |= before | after
        if len(subjects) == 2 and (content := set(self.chunker.content(words))):
            # As in "a and b are connected".
            for pattern in self.vocabulary.by_arity[2]:
                if (pattern.words[1] | pattern.words[2]) - LOCATIVES == content:
                    self.state(pattern, subjects, words)
