"""A domain's words: the phrases of its predicates, and the nouns for its kinds of object."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from nsplan.analysis.kinds import Kind, kinds
from nsplan.analysis.regularities import Regularities
from nsplan.domains import DomainFolder
from nsplan.language.phrasing import filled
from nsplan.language.reading.english import (
    BREAKS,
    COMMANDS,
    FILLERS,
    LOCATIVES,
    PRONOUNS,
    RELATIONS,
    SYNONYMS,
    stem,
    tokens,
)
from nsplan.pddl import Atom
from nsplan.pddl.formulas import OBJECT


class Pattern(NamedTuple):
    """A phrase: the argument that each slot takes, and the words before, between and after the slots."""

    predicate: str
    slots: tuple[int, ...]
    words: tuple[frozenset[str], ...]

    @property
    def weight(self) -> int:
        return sum(map(len, self.words))


class Noun(NamedTuple):
    """A noun means the objects of a kind; or, with `family`, those of them whose names look alike."""

    kind: Kind
    family: str = ""


def family(name: str) -> str:
    """What numbered names have in common: `shot#` for `shot3`."""
    return re.sub(r"[0-9]+", "#", name.lower())


def indexes(name: str) -> tuple[int, ...]:
    return tuple(int(digits[:9]) for digits in re.findall(r"[0-9]+", name))


def meaning(word: str) -> str:
    return SYNONYMS.get(stem(word), stem(word))


def name_words(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", name).lower().split()


class Vocabulary:
    def __init__(self, folder: DomainFolder) -> None:
        self.folder, self.domain = folder, folder.domain
        self.regularities = Regularities(self.domain, [example.problem for example in folder.examples])
        self.roles = self.regularities.roles
        self.families = self._families()
        self.kinds = self._kinds()
        self.nouns = self._nouns()
        self.phrases = {
            name: folder.predicate_phrases.get(name) or self._phrases_from_name(name)
            for name in self.domain.predicates
            if name not in self.domain.derived or name in folder.predicate_phrases
        }
        self.patterns = [
            p for name, texts in self.phrases.items() for t in texts if (p := self._pattern(name, t))
        ]
        # The phrases with no, one, two and more slots; among each, the wordiest first.
        ranked = sorted(self.patterns, key=lambda pattern: -pattern.weight)
        self.by_arity = [[p for p in ranked if min(len(p.slots), 3) == arity] for arity in range(4)]
        self.words = {word for pattern in self.patterns for part in pattern.words for word in part}
        self.commands = self._commands()
        self.verbs = {stem(name_words(name)[0]) for name in self.domain.actions if name_words(name)}
        self.verbs |= {word for pattern in self.commands for word in pattern.words[0]}
        self.stacks = [
            name
            for name in self.regularities.acyclic
            if self.regularities.is_stack(name)
            if any(self.roles.fits(name, [kind, kind]) for kind in self.kinds)
        ]

    def say(self, atom: Atom, variant: int = 0) -> str:
        """The fact in English."""
        phrases = self.phrases[atom.predicate]
        return filled(phrases[variant % len(phrases)], atom.args)

    def words_of(self, predicate: str) -> set[str]:
        """The telling words of a predicate's phrases."""
        return {word for p in self.patterns if p.predicate == predicate for part in p.words for word in part}

    def _commands(self) -> list[Pattern]:
        """As in "clear b" or "pick up b": a property's own word, or an action that has no other result."""
        nothing: frozenset[str] = frozenset()
        found = [
            Pattern(p.predicate, (0,), (p.words[1], nothing))
            for p in self.patterns
            if len(p.slots) == p.weight == len(p.words[-1]) == 1 and p.predicate in self.domain.fluents
        ]
        for name, action in self.domain.actions.items():
            adds = [atom for effect in action.effects for atom in effect.adds]
            verb = frozenset(map(meaning, name_words(name)[:1])) - FILLERS
            if verb and len(adds) == len(adds[0].args if adds else "?") == 1:
                found.append(Pattern(adds[0].predicate, (0,), (verb, nothing)))
        return found

    def _families(self) -> dict[str, Kind]:
        """For each family of names in the examples, what all its members are."""
        members = defaultdict(list)
        for example in self.folder.examples:
            for name, kind in kinds(example.problem).items():
                members[family(name)].append(kind)
        return {
            name: (first[0], *(trait for trait in first[1:] if self._is_typical(trait, rest)))
            for name, (first, *rest) in members.items()
            if all(other[0] == first[0] for other in rest)
        }

    def _is_typical(self, trait: str, others: list[Kind]) -> bool:
        """Where there are types, one fragile vase does not show that vases are fragile."""
        return all(trait in other for other in others) and bool(others or not self.domain.types)

    def _kinds(self) -> list[Kind]:
        """What an object can be: a type without subtypes, or what the examples or static facts suggest."""
        parents = {parent for above in self.domain.types.values() for parent in above}
        found: list[Kind] = [(name,) for name in self.domain.types if name not in parents]
        found = list(dict.fromkeys([*found, *self.families.values()]))
        return found or [(OBJECT, trait) for trait in self.roles.traits] or [(OBJECT,)]

    def _nouns(self) -> dict[str, Noun]:
        nouns = {}
        for name, kind in self.families.items():
            if (match := re.fullmatch(r"([a-z]{3,})[-_]?#", name)) and kind == (OBJECT,):
                nouns[stem(match[1])] = Noun(kind, name if self.domain.types else "")
        for name in self.domain.types:
            nouns[stem(name_words(name)[-1])] = Noun((name,))
        for name in self.domain.types:
            nouns[stem(name.lower())] = Noun((name,))
        if not self.domain.types:
            nouns |= {stem(name_words(trait)[-1]): Noun((OBJECT, trait)) for trait in self.roles.traits}
        return nouns

    def _phrases_from_name(self, predicate: str) -> tuple[str, ...]:
        words = [word for word in name_words(predicate) if word != "is"]
        text, arity = " ".join(words), len(self.domain.predicates[predicate])
        if arity == 0:
            return (text,)
        if arity == 1 and len(words) > 1 and words[-1] in LOCATIVES:
            return (f"the {' '.join(words[:-1])} is {words[-1]} ?1",)
        # In `robot-at` or `hand-empty`, one word only repeats what the argument is.
        plain = " ".join(word for word in words if stem(word) not in self.nouns) or text
        slots = [f"?{number}" for number in range(2, arity + 1)]
        verb = "" if plain.endswith("s") else "is "
        return (f"?1 {verb}{plain} {' with '.join(slots)}".strip(),)

    def _pattern(self, predicate: str, phrase: str) -> Pattern | None:
        parts = re.split(r"\?(\d+)", phrase)
        slots = tuple(int(number) - 1 for number in parts[1::2])
        if sorted(slots) != list(range(len(self.domain.predicates[predicate]))):
            return None
        words = []
        for index, part in enumerate(parts[::2]):
            found = [meaning(word) for word in tokens(part) if word not in PRONOUNS and word not in BREAKS]
            # A noun beside a slot only says what the argument is.
            if index < len(slots) and found and found[-1] in self.nouns:
                found.pop()
            if index and found and found[0] in self.nouns:
                del found[0]
            words.append(found)
        is_derived = predicate in self.domain.derived
        # A derived fact is often told from a plain one by its verb alone: "stack a on b", "put a on b".
        idle = FILLERS - COMMANDS if is_derived else FILLERS
        content = [frozenset(found) - idle for found in words]
        if not any(content) or (not slots and is_derived) or (len(slots) > 2 and not all(content[1:-1])):
            # The phrase may hang on a word that is mostly idle, such as "carry" or "has".
            content = [frozenset(found) - {"be", "the", "a", "of"} for found in words]
        return Pattern(predicate, slots, tuple(content)) if any(content) or len(slots) == 2 else None

    def is_locative(self, pattern: Pattern) -> bool:
        is_plain = len(pattern.slots) == 2 and pattern.predicate not in self.domain.derived
        return is_plain and bool(pattern.words[1]) and pattern.words[1] <= LOCATIVES

    def is_known(self, word: str) -> bool:
        """Whether the word has a job other than naming an object."""
        sense = meaning(word)
        return word in BREAKS or any(
            sense in words for words in (FILLERS, RELATIONS, self.words, self.nouns, self.verbs)
        )
