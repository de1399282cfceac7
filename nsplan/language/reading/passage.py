"""A whole text, read by phrases: its objects, and what each sentence says of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from nsplan.analysis.completion import Occupancy
from nsplan.analysis.kinds import Kind
from nsplan.errors import InputError
from nsplan.language.reading.cast import MAX_OBJECTS, Cast, Item, Mention, number
from nsplan.language.reading.clauses import ClauseReader
from nsplan.language.reading.doubts import is_not_now, unheard
from nsplan.language.reading.english import (
    ABSTRACTIONS,
    ARRANGEMENTS,
    BREAKS,
    FILLERS,
    GOAL_NOUNS,
    LOCATIVES,
    RELATIONS,
    SCENE_WORDS,
    stem,
)
from nsplan.language.reading.narrowing import narrowed
from nsplan.language.reading.rearranging import rearranged
from nsplan.language.reading.sentences import Sentence
from nsplan.language.reading.statements import Reading
from nsplan.language.reading.vocabulary import Noun, Vocabulary, family, indexes, meaning
from nsplan.pddl import Atom
from nsplan.pddl.formulas import OBJECT

_SINGULARS = ("the", "a", "an", "our", "my", "your")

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
        given: Sequence[Atom] = (),
    ) -> None:
        self.vocabulary, self.sentences, self._given = vocabulary, sentences, given
        self.cast = cast = Cast(vocabulary, known)
        cast.learn_nouns([sentence.words for sentence in sentences])
        self._items = self._find_names()
        cast.assign_kinds(self._items)
        self._sole_kinds: set[Kind] = set()
        # A name that is found in one round vouches for its neighbours in the next.
        has_names = any(isinstance(item, Mention) for items in self._items for item in items)
        if self._find_plain_names(has_names):
            self._find_plain_names(has_names)
        self._infer_kinds(choose_kinds)
        self.named = {name for index in range(len(sentences)) for name in self.names(index)} | set(known)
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
        readings, scene = list[Reading](), list(self._given)
        for index, sentence in enumerate(self.sentences):
            if sentence.is_goal:
                items = narrowed(self.items(index), self.cast, scene)
                readings.append(reading := reader.read(items, True))
                reading.unheard = unheard(self.vocabulary, items, reading.facts) if reading.facts else []
            else:
                readings.append(reading := reader.read(self.items(index), False))
                if reading.facts and is_not_now(sentence.text):
                    readings[-1] = reading = Reading(is_hedged=True)
                scene += [atom for atom, is_true in reading.facts.items() if is_true]
        for index, (sentence, reading) in enumerate(zip(self.sentences, readings, strict=True)):
            if not sentence.is_goal:
                continue
            if "unmoved" in sentence.words:
                staying = reading.loose or [name for atom in reading.facts for name in atom.args[:1]]
                kept = [atom for atom in scene if atom.args[:1] and atom.args[0] in staying]
                reading.facts.update(dict.fromkeys(kept, True))
                reading.loose = [name for name in reading.loose if all(a.args[0] != name for a in kept)]
            if wanted := rearranged(self.vocabulary, sentence.words, self.items(index), scene, reading.facts):
                readings[index] = Reading({**reading.facts, **dict.fromkeys(wanted, True)})
        later = Occupancy(self.vocabulary.regularities, ())
        for sentence, reading in zip(self.sentences[::-1], readings[::-1], strict=True):
            for atom in [atom for atom, is_true in reading.facts.items() if is_true and sentence.is_goal]:
                if atom not in reading.commanded:
                    later.add(atom)
            for atom in (atom for atom in reading.commanded if sentence.is_goal and not later.admits(atom)):
                reading.facts.pop(atom, None)
        return readings

    def places_something(self, index: int) -> bool:
        """Whether the sentence says where something is, so that to get no fact from it is to miss one."""
        senses = [
            sense for word in self.sentences[index].words if (sense := meaning(word)) not in SCENE_WORDS
        ]
        return any(a == "be" and b in RELATIONS for a, b in pairwise(senses)) and self.touches_domain(index)

    def touches_domain(self, index: int) -> bool:
        """Whether the sentence has any word that could refer to the objects or their relations."""
        return any(
            isinstance(item, Mention)
            or self.cast.noun(item)
            or stem(item) in ARRANGEMENTS | self.vocabulary.words - LOCATIVES
            for item in self.items(index)
        )

    def _find_plain_names(self, has_names: bool) -> bool:
        """A plain word is a name if it stands in a phrase's slot, or comes with a noun in a list."""
        cast = self.cast
        guessed = [cast.guess_names(items) for items in self._items]
        self._add_sole_objects({noun.kind for items in guessed for _, noun in cast.introductions(items)})
        reader, accepted = ClauseReader(cast), dict[str, None]()
        for sentence, items in zip(self.sentences, guessed, strict=True):
            guesses = [item.names[0] for item in items if isinstance(item, Mention) and item.sort == "guess"]
            reading = reader.read(cast.mark_groups(items), sentence.is_goal)
            atoms = [atom for atoms in (reading.facts, *reading.options) for atom in atoms]
            used = {arg for atom in atoms for arg in atom.args}
            if has_names:
                # Among numbered names, a plain word needs its article or noun, or a sure name beside it.
                used &= {
                    *self._marked(items),
                    *(a for t in atoms if cast.kinds.keys() & set(t.args) for a in t.args),
                }
                used = {name for name in used if not re.search(r"[^su]s$", name)}
            if not sentence.is_goal:
                named = {name for name, _ in cast.introductions(items)}
                used |= named if not has_names or used & named else set()
            accepted |= {name: None for name in guesses if name in used}
        for name in accepted:
            cast.add(name)
        if accepted:
            self._items = self._find_names()
            cast.assign_kinds(self._items)
        return bool(accepted)

    def _marked(self, items: list[Item]) -> list[str]:
        """The names that open the sentence, or follow "the" or a noun."""
        return [
            item.names[0]
            for before, item in pairwise(["the", *items])
            if isinstance(item, Mention) and (before == "the" or self.cast.noun(before))
        ]

    def _add_sole_objects(self, named_kinds: set[Kind]) -> None:
        """A robot that is only ever "the robot" is an object, numbered if the examples number theirs."""
        cast = self.cast
        if anonymous := [
            noun for noun in cast.anonymous if noun.kind not in named_kinds and not cast.members(noun)
        ]:
            self.fill_counts(anonymous)
            self._sole_kinds.update(noun.kind for noun in anonymous)
        for items in self._items:
            for before, word in pairwise(items):
                if before not in _SINGULARS or not isinstance(word, str) or word.endswith("s"):
                    continue
                noun = cast.noun(word)
                if (
                    noun
                    and noun.kind != (OBJECT,)
                    and noun.kind not in named_kinds
                    and not cast.members(noun)
                ):
                    shapes = [shape for shape, kind in self.vocabulary.families.items() if kind == noun.kind]
                    if not shapes:
                        cast.kinds[word] = noun.kind
                        self._sole_kinds.add(noun.kind)
                    elif len(shapes) == shapes[0].count("#") == 1 and noun not in cast.counts:
                        self.number(shapes[0], 1, noun.kind)
                        self._sole_kinds.add(noun.kind)

    def _infer_kinds(self, choose: KindChooser | None) -> None:
        """Narrow each unknown kind by the slots that the object fills; `choose` settles what is left."""
        cast, everything = self.cast, self.vocabulary.kinds
        everything = [kind for kind in everything if kind not in self._sole_kinds] or everything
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

    def fill_counts(self, nouns: Sequence[Noun] = ()) -> list[str]:
        """Number the objects that the text only counts, and give their names."""
        added = []
        for noun in nouns or self.cast.counts:
            count, members = self.cast.counts[noun], self.cast.members(noun)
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
