"""A whole text, read by phrases: its objects, and what each sentence says of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from nsplan.analysis.kinds import Kind
from nsplan.errors import InputError
from nsplan.language.reading.cast import MAX_OBJECTS, Cast, Item, Mention, number
from nsplan.language.reading.clauses import ClauseReader, Reading
from nsplan.language.reading.english import (
    ABSTRACTIONS,
    BREAKS,
    FILLERS,
    GOAL_NOUNS,
    LOCATIVES,
    REVERSALS,
    stem,
)
from nsplan.language.reading.sentences import Sentence
from nsplan.language.reading.vocabulary import Vocabulary, family, indexes
from nsplan.pddl import Atom

# Given names with the kinds that each may have, picks a kind for those that it can.
KindChooser = Callable[[Mapping[str, Sequence[Kind]]], Mapping[str, Kind]]


class Passage:
    """Finds the objects when it is made; `read` then gives the facts."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        sentences: Sequence[Sentence],
        known: Mapping[str, Kind],
        choose_kinds: KindChooser | None = None,
    ) -> None:
        self.vocabulary, self.sentences = vocabulary, sentences
        self.cast = cast = Cast(vocabulary, known)
        cast.learn_nouns([sentence.words for sentence in sentences])
        self._items = self._find_names()
        cast.assign_kinds(self._items)
        self._find_plain_names()
        self._infer_kinds(choose_kinds)
        self.named = set(cast.kinds)
        if len(cast.kinds) > MAX_OBJECTS:
            raise InputError(f"the task has more objects than the limit of {MAX_OBJECTS}")

    def _find_names(self) -> list[list[Item]]:
        return [self.cast.find_names(sentence.words, sentence.is_goal) for sentence in self.sentences]

    def template(self, index: int) -> tuple[str, ...]:
        """The sentence's wording: its distinct words other than names, numbers and what joins a list."""
        words = (item for item in self._items[index] if isinstance(item, str) and number(item) is None)
        return tuple(dict.fromkeys(stem(word) for word in words if word not in (",", ";", "and")))

    def items(self, index: int) -> list[Item]:
        return self.cast.mark_groups(self._items[index])

    def numbers(self, index: int) -> list[int]:
        return [value for item in self._items[index] if (value := number(item)) is not None]

    def names(self, index: int) -> list[str]:
        """The objects that the sentence names one by one."""
        return list(
            dict.fromkeys(n for item in self._items[index] if isinstance(item, Mention) for n in item.names)
        )

    def is_introduction(self, index: int) -> bool:
        """Whether the sentence only lists or counts objects, or announces the goal."""
        sentence, items = self.sentences[index], self._items[index]
        if sentence.is_goal:
            words = {stem(item) for item in items if isinstance(item, str) and not self.cast.noun(item)}
            return (
                not self.names(index)
                and bool(words & GOAL_NOUNS)
                and words <= FILLERS | BREAKS | ABSTRACTIONS | LOCATIVES
            )
        counts = any(number(item) is not None for item in items) and any(map(self.cast.noun, items))
        return counts or bool(self.names(index)) or sentence.text.endswith(":")

    def read(self) -> list[Reading]:
        reader = ClauseReader(self.cast)
        readings = [reader.read(self.items(i), sentence.is_goal) for i, sentence in enumerate(self.sentences)]
        scene = [
            atom
            for sentence, reading in zip(self.sentences, readings, strict=True)
            for atom, is_true in reading.facts.items()
            if is_true and not sentence.is_goal and atom.predicate in self.vocabulary.stacks
        ]
        for index, (sentence, reading) in enumerate(zip(self.sentences, readings, strict=True)):
            if sentence.is_goal and not self.names(index) and REVERSALS & set(map(stem, sentence.words)):
                towers = {a.args[0] for a in scene} - {a.args[1] for a in scene}
                if len(towers) == 1 or {"towers", "stacks", "piles", "each", "every"} & set(sentence.words):
                    reading.facts.update({Atom(atom.predicate, atom.args[::-1]): True for atom in scene})
        return readings

    def _find_plain_names(self) -> None:
        """A plain word is a name if it stands in a phrase's slot, or comes with a noun in a list."""
        cast, reader = self.cast, ClauseReader(self.cast)
        has_names = any(isinstance(item, Mention) for items in self._items for item in items)
        guessed = [cast.guess_names(items) for items in self._items]
        accepted: dict[str, None] = {}
        for sentence, items in zip(self.sentences, guessed, strict=True):
            guesses = {
                item.names[0]: item for item in items if isinstance(item, Mention) and item.sort == "guess"
            }
            if not guesses:
                continue
            reading = reader.read(items, sentence.is_goal)
            used = {arg for atoms in (reading.facts, *reading.options) for atom in atoms for arg in atom.args}
            if not has_names and not sentence.is_goal:
                used |= {name for name, _ in cast.introductions(items)}
            # Among numbered names, a plain word must follow "the" or open the sentence to count as one.
            marked = {
                i.names[0]
                for before, i in pairwise(["the", *items])
                if before == "the" and isinstance(i, Mention)
            }
            accepted |= {
                name: None
                for name in guesses
                if name in used and (not has_names or (name in marked and not re.search(r"[^su]s$", name)))
            }
        for name in accepted:
            cast.add(name)
        if accepted:
            self._items = self._find_names()
            cast.assign_kinds(self._items)
        for items in self._items:
            for before, item, after in zip(["", *items], items, [*items[1:], ""], strict=False):
                is_sole = (
                    before in ("the", "a", "an") and isinstance(item, str) and not isinstance(after, Mention)
                )
                if (
                    is_sole
                    and (noun := cast.noun(item))
                    and not cast.members(noun)
                    and not str(item).endswith("s")
                ):
                    self._add_sole(str(item), noun.kind)

    def _add_sole(self, word: str, kind: Kind) -> None:
        """A robot that is only ever "the robot" is an object; the examples' conventions may name it instead."""
        if kind not in self.vocabulary.families.values() and None not in self.cast.kinds.values():
            self.cast.kinds[word] = kind

    def _infer_kinds(self, choose: KindChooser | None) -> None:
        """Narrow each unknown kind by the slots that the object fills; `choose` settles what is left."""
        cast, domain = self.cast, self.vocabulary.domain
        parents = {parent for above in domain.types.values() for parent in above}
        everything: list[Kind] = [(name,) for name in domain.types if name not in parents]
        everything += [
            kind for kind in dict.fromkeys(self.vocabulary.families.values()) if kind not in everything
        ]
        everything = (
            everything or [("object", trait) for trait in self.vocabulary.roles.traits] or [("object",)]
        )
        possible = {name: everything for name, kind in cast.kinds.items() if kind is None}
        for _ in range(3):
            if not possible:
                return
            for reading in self.read():
                for options in (*([atom] for atom in reading.facts), *reading.options):
                    for name in set(options[0].args) & possible.keys():
                        fitting = [
                            k for k in possible[name] if any(self._fits(atom, name, k) for atom in options)
                        ]
                        possible[name] = fitting or possible[name]
            for name in [name for name, kinds in possible.items() if len(kinds) == 1]:
                cast.kinds[name] = possible.pop(name)[0]
        alike = defaultdict(list)
        for name in possible:
            alike[family(name)].append(name)
        chosen = (
            choose({names[0]: possible[names[0]] for names in alike.values()}) if choose and alike else {}
        )
        for names in alike.values():
            for name in names:
                cast.kinds[name] = chosen.get(names[0])

    def _fits(self, atom: Atom, name: str, kind: Kind) -> bool:
        kinds = [kind if arg == name else self.cast.kinds.get(arg) for arg in atom.args]
        return self.vocabulary.roles.fits(atom.predicate, kinds)

    def fill_counts(self) -> list[str]:
        """Number the objects that the text only counts, and give their names."""
        added = []
        for noun, count in self.cast.counts.items():
            members = self.cast.members(noun)
            shapes = {family(name) for name in members} or [
                shape
                for shape, kind in self.vocabulary.families.items()
                if kind == noun.kind and noun.family in ("", shape)
            ]
            if not shapes and noun.kind[0] != "object":
                shapes = [f"{noun.kind[0].lower()}#"]
            if len(members) < count and len(shapes) == 1 and (shape := next(iter(shapes))).count("#") == 1:
                added += self.number(shape, count, self.cast.kinds[members[0]] if members else noun.kind)
        return added

    def number(self, shape: str, count: int, kind: Kind | None) -> list[str]:
        """Add the lowest missing members of a family until it has this many."""
        usual = [name for e in self.vocabulary.folder.examples for name in e.problem.objects]
        present = {indexes(name)[0] for name in self.cast.kinds if family(name) == shape}
        first = min([1, *present, *(indexes(name)[0] for name in usual if family(name) == shape)])
        free = [index for index in range(first, first + min(count, MAX_OBJECTS)) if index not in present]
        names = [re.sub("#", str(index), shape) for index in free[: max(0, count - len(present))]]
        self.cast.kinds.update(dict.fromkeys(names, kind))
        return names
