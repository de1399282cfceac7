"""Matches a sentence, word for word, as a row of clauses that each follow one of the domain's phrases."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from nsplan.budget import checkpoint
from nsplan.language.exact.objects import Objects, Reference, Words, past
from nsplan.language.vocabulary import Vocabulary
from nsplan.language.words import (
    CAUSATIVES,
    CONVEYING,
    FUNCTION_WORDS,
    WISHES,
    indexes,
    name_words,
    number,
    stem,
    tokens,
)
from nsplan.pddl import Atom, Parameter
from nsplan.pddl.model.formulas import OBJECT
from nsplan.pddl.model.step_patterns import StepPattern

# A phrase's parts: word stems, and the positions of arguments.
Parts = tuple[str | int, ...]
Mood = Literal["statement", "wish", "command"]

_SEPARATORS = ((",", "and"), (";", "and"), ("and",), (",",), (";",))
_MODALS = (("should",), ("must",), ("have", "to"), ("need", "to"))
_DESTINATIONS = {"in": ("into", "to"), "on": ("onto",), "at": ("to",)}
_INTRODUCTION = re.compile(r"there (?:is|are) (?:(an?|[0-9]+|one|two|three|four|five|six) )?|the (only )?")


class Form(NamedTuple):
    """One way to say a predicate. A command that follows another may leave out the verb."""

    predicate: str
    parts: Parts
    mood: Mood
    has_verb: bool = True


class Clause(NamedTuple):
    """`types` has what the clause allows for each object in it. `total` is a stated number of one type.

    A command about "a mug" has one fact, which is to hold for some value of its `variables`.
    One in an action's phrase has `steps` in place of facts.
    """

    end: int
    mood: Mood
    facts: tuple[Atom, ...]
    types: Mapping[str, frozenset[str]]
    has_group: bool = False
    total: tuple[str, int] | None = None
    variables: tuple[Parameter, ...] = ()
    steps: tuple[StepPattern, ...] = ()


# A row of clauses: the last, and the row before it.
_Way = tuple[Clause, "_Way"] | None


class Grammar:
    def __init__(
        self, vocabulary: Vocabulary, learned: Sequence[Form] = (), reads_steps: bool = False
    ) -> None:
        self.vocabulary, self.domain = vocabulary, vocabulary.domain
        phrases = [(name, phrase) for name, texts in vocabulary.phrases.items() for phrase in texts]
        self._forms = [form for name, phrase in phrases for form in self._forms_of(name, phrase)]
        self._forms += [*self._commands(), *learned]
        self._step_forms = list(self._forms_of_steps()) if reads_steps else []
        self._fitting = cache(self._fitting_types)

    def parses(self, words: Words, objects: Objects) -> list[list[Clause]]:
        """The readings that use every word: none, one, or two to show that there are several.

        A phrase may itself have "a drink" in it, so the words are taken for a variable only if need be.
        The actions' phrases come last.
        """
        parses = self._parses(words, objects) or self._parses(words, objects, allows_variables=True)
        if parses or not self._step_forms:
            return parses
        return self._parses(words, objects, allows_steps=True)

    def _parses(
        self, words: Words, objects: Objects, allows_variables: bool = False, allows_steps: bool = False
    ) -> list[list[Clause]]:
        # For each position, up to two ways to get there.
        ways: dict[int, list[_Way]] = {0: [None]}
        for start in range(len(words)):
            if start not in ways:
                continue
            checkpoint()
            words = _with_antecedent(words, start, ways[start])
            clauses = self._clauses(words, start, objects)
            if allows_steps:
                taken = {clause.end for clause, _ in clauses}
                clauses += ((c, True) for c in self._steps(words, start, objects) if c.end not in taken)
            for clause, has_verb in clauses:
                step = next((s for s in _SEPARATORS if words[clause.end : clause.end + len(s)] == s), ())
                if (step or clause.end == len(words)) and (allows_variables or not clause.variables):
                    before = [w for w in ways[start] if has_verb or (w and w[0].mood == "command")]
                    onward = ways.setdefault(clause.end + len(step), [])
                    onward += [(clause, way) for way in before][: 2 - len(onward)]
        return [_unwound(way) for way in ways.get(len(words), []) if way]

    def _clauses(self, words: Words, start: int, objects: Objects) -> list[tuple[Clause, bool]]:
        found: dict[object, tuple[Clause, bool]] = {}
        for form in self._forms:
            for end, slots, is_wish in self._match(form.parts, words, start, objects, form.mood != "command"):
                if clause := self._clause(form, end, slots, is_wish, objects):
                    found.setdefault((end, frozenset(clause.facts), clause.mood), (clause, form.has_verb))
        return [*found.values(), *((clause, True) for clause in _introductions(words, start, objects))]

    def _steps(self, words: Words, start: int, objects: Objects) -> list[Clause]:
        found: dict[object, Clause] = {}
        for action, parts in self._step_forms:
            parameters = self.domain.actions[action].parameters
            for end, slots, _ in self._match(parts, words, start, objects, may_wish=False):
                types = {
                    name: objects.narrowed(
                        objects.narrowed(objects.possible_types(name), parameters[at].types), [reference.kind]
                    )
                    for at, reference in slots.items()
                    for name in reference.names
                }
                if _is_sensible(list(slots.values())) and all(t and n[0] != "?" for n, t in types.items()):
                    terms = (slots[at].names if at in slots else (p.name,) for at, p in enumerate(parameters))
                    steps = tuple(StepPattern(action, args) for args in product(*terms))
                    has_group = any(reference.is_group for reference in slots.values())
                    found.setdefault((end, steps), Clause(end, "command", (), types, has_group, steps=steps))
        return list(found.values())

    def _match(
        self, parts: Parts, words: Words, at: int, objects: Objects, may_wish: bool, after_slot: bool = False
    ) -> Iterator[tuple[int, dict[int, Reference], bool]]:
        """Where the parts end, what fills their slots, and whether a modal verb made them a wish."""
        if not parts:
            yield at, {}, False
        elif isinstance(slot := parts[0], int):
            for reference in (
                *objects.lists(words, at),
                *objects.any_one(words, at),
                *_by_number(words, at, objects),
            ):
                rest = self._match(parts[1:], words, reference.end, objects, may_wish, after_slot=True)
                for end, slots, is_wish in rest:
                    yield end, {**slots, slot: reference}, is_wish
        else:
            at = past("the", words, at)
            ahead = tuple(map(stem, words[at : at + 4]))
            is_verb = may_wish and (after_slot or parts[0] in ("be", "have"))
            modal = next((m for m in _MODALS if is_verb and ahead[: len(m)] == m), ())
            for verb in [(parts[0],), ("end", "up")] if modal and parts[0] == "be" else [(parts[0],)]:
                if ahead[len(modal) : len(modal) + len(verb)] == verb:
                    rest = self._match(parts[1:], words, at + len(modal) + len(verb), objects, may_wish)
                    yield from ((end, slots, is_wish or bool(modal)) for end, slots, is_wish in rest)

    def _clause(
        self, form: Form, end: int, slots: dict[int, Reference], is_wish: bool, objects: Objects
    ) -> Clause | None:
        """The clause, unless it is ill-typed or makes no sense."""
        references = [slots[position] for position in sorted(slots)]
        sizes = [len(reference.names) for reference in references]
        has_group = any(reference.is_group for reference in references)
        if not _is_sensible(references):
            return None
        types, variables = {}, []
        for position, reference in enumerate(references):
            fitting = self._fitting(form.predicate, position)
            if reference.names[0].startswith("?"):
                # In a statement, "a mug" may be every mug. Beside several things, it may be one or one each.
                allowed = self.domain.predicates[form.predicate][position].types
                is_clear = form.mood == "command" and max(sizes) == 1 and not has_group
                if not (is_clear and reference.kind in fitting and self.domain.fits(reference.kind, allowed)):
                    return None
                variables.append(Parameter(reference.names[0], (reference.kind,)))
                continue
            for name in reference.names:
                types[name] = objects.narrowed(objects.possible_types(name) & fitting, [reference.kind])
        if not all(types.values()):
            return None
        facts = tuple(Atom(form.predicate, args) for args in product(*(r.names for r in references)))
        return Clause(end, "wish" if is_wish else form.mood, facts, types, has_group, None, tuple(variables))

    def _fitting_types(self, predicate: str, position: int) -> frozenset[str]:
        """The types that make sense in this place."""
        if not self.domain.types:
            return frozenset([OBJECT])
        fits, before = self.vocabulary.regularities.roles.fits, [None] * position
        return frozenset(kind for kind in self.domain.ancestors if fits(predicate, [*before, (kind,)]))

    def _forms_of(self, predicate: str, phrase: str) -> Iterator[Form]:
        parts = self._parts(phrase)
        slots = sorted(part for part in parts if isinstance(part, int))
        if slots != list(range(len(self.domain.predicates[predicate]))) or len(slots) == len(parts):
            return
        yield Form(predicate, parts, "statement" if _has_subject(phrase, parts) else "command")
        if parts[1:2] != ("be",) or len(parts) < 3:
            return
        subject, relation, rest = parts[0], parts[2], parts[3:]
        if len(parts) == 5 and rest == ("to", 1):
            yield Form(predicate, (0, "and", 1, "be", relation), "statement")
        if relation in _DESTINATIONS and isinstance(subject, int):
            for verb in WISHES:
                yield Form(predicate, ("i", stem(verb), subject, relation, *rest), "command")
            for word in (relation, *_DESTINATIONS[str(relation)]):
                yield Form(predicate, (subject, word, *rest), "command", has_verb=False)
                for verb in self._verbs(predicate):
                    if word != relation or verb not in CONVEYING:
                        yield Form(predicate, (stem(verb), subject, word, *rest), "command")

    def _forms_of_steps(self) -> Iterator[tuple[str, Parts]]:
        for action, phrases in self.vocabulary.folder.action_phrases.items():
            for phrase in phrases:
                slots = re.findall(r"\?\d+", phrase)
                parts = self._parts(phrase)
                if parts and len(set(slots)) == len(slots) and not _has_subject(phrase, parts):
                    yield action, parts

    def _commands(self) -> Iterator[Form]:
        """As in "water the fern": an action whose one result is a lasting property of one object."""
        passing = {
            name for invariant in self.vocabulary.regularities.invariants for name in invariant.positions
        }
        for name, adds in self.vocabulary.adds.items():
            if len(adds) == 1 and len(adds[0].args) == 1 and adds[0].predicate not in passing:
                yield Form(adds[0].predicate, (*map(stem, name_words(name)), 0), "command")

    def _verbs(self, predicate: str) -> list[str]:
        """Verbs of placing, and the names of the actions that make the predicate true."""
        adds = self.vocabulary.adds
        makers = [name.lower() for name in adds if any(atom.predicate == predicate for atom in adds[name])]
        return [*CAUSATIVES, *makers]

    def _parts(self, phrase: str) -> Parts:
        """A type's name before a slot is left out, since any reference may have one."""
        nouns = {stem(name_words(kind)[-1]) for kind in self.domain.types}
        parts: list[str | int] = []
        for index, piece in enumerate(re.split(r"\?(\d+)", phrase)):
            if index % 2:
                if parts and parts[-1] in nouns:
                    parts.pop()
                parts.append(int(piece) - 1)
            else:
                parts += [stem(word) for word in tokens(piece) if word != "the"]
        return tuple(parts)


def _has_subject(phrase: str, parts: Parts) -> bool:
    first = phrase.lower().split()[0]
    return first[0] == "?" or first in FUNCTION_WORDS or isinstance(parts[0], int) or "be" in parts


def _is_sensible(references: Sequence[Reference]) -> bool:
    """Not if they are about nothing, name an object twice, or relate many to many."""
    names = [name for reference in references for name in reference.names]
    sizes = [len(reference.names) for reference in references]
    return 0 not in sizes and len(set(names)) == len(names) and sum(size > 1 for size in sizes) <= 1


def _by_number(words: Words, at: int, objects: Objects) -> Iterator[Reference]:
    """A bare number stands for an object with that number, as a height of 3 does for `n3`."""
    if at < len(words) and words[at].isdigit():
        yield from (Reference(at + 1, (n,)) for n in objects.types if indexes(n) == (number(words[at]),))


def _introductions(words: Words, start: int, objects: Objects) -> Iterator[Clause]:
    """As in "there are 2 rooms: hall and den", "the rooms are hall and den" and "there is a robot"."""
    if not (lead := _INTRODUCTION.match(" ".join(words[start : start + 4]))):
        return
    at = start + len(lead[0].split())
    if (noun := objects.noun(words, at)) is None:
        return
    size = 1 if lead[1] in ("a", "an") or lead[2] else number(lead[1] or "")
    is_existential, link = words[start] == "there", words[noun.end : noun.end + 1]
    if is_existential and size == 1:
        listed = [Reference(noun.end, objects.members(noun.kind) or (words[noun.end - 1],), is_group=True)]
    else:
        listed = [Reference(noun.end, ())] if is_existential and size is not None else []
    if link in ([(":",), (",",)] if is_existential else [("is",), ("are",)]):
        listed += objects.lists(words, noun.end + 1)
    elif is_existential:
        listed += objects.lists(words, noun.end)
    for reference in listed:
        types = {n: objects.narrowed(objects.possible_types(n), [noun.kind]) for n in reference.names}
        if all(types.values()) and reference.kind in (OBJECT, noun.kind):
            count = None if size is None else (noun.kind, size)
            yield Clause(reference.end, "statement", (), types, reference.is_group, count)


def _with_antecedent(words: Words, start: int, ways: list[_Way]) -> Words:
    """In "wash the cup and put it in the rack", "it" can only be the one object of the command before."""
    before = ways[0][0] if len(ways) == 1 and ways[0] else None
    has_one_object = before and before.mood == "command" and len(before.types) == 1 and not before.variables
    if before and has_one_object and words[start + 1 : start + 2] == ("it",):
        return (*words[: start + 1], min(before.types).lower(), *words[start + 2 :])
    return words


def _unwound(way: _Way) -> list[Clause]:
    clauses = []
    while way:
        clause, way = way
        clauses.append(clause)
    return clauses[::-1]
