"""Asks what part each thing has in a sentence, and which object it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from nsplan.language.drafts import Ambiguity, Draft, Refusal, first_few
from nsplan.language.guided.cast import Cast, Kind, Role, by_prepositions
from nsplan.language.guided.clauses import Outline
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.facts import MAX_OPTIONS
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.things import Thing, things_in
from nsplan.language.guided.wording import spoken
from nsplan.language.unseen import is_stand_in
from nsplan.language.words import name_words, stem

_KIND = "kind of request"
_MAX_THINGS = 12
# Below this, the closest object is merely the least bad. Chosen on the development tasks of the benchmark.
_POSSIBLE = 0.2


class Caster:
    def __init__(self, draft: Draft, cues: Cues, interview: Interview) -> None:
        self._draft, self._cues, self._interview = draft, cues, interview
        self._domain, self._objects = draft.task.domain, draft.objects
        vocabulary = draft.task.vocabulary
        self.predicates = [name for name in vocabulary.phrases if name in self._domain.fluents]
        self.whereabouts = [
            name
            for invariant in vocabulary.regularities.invariants
            for name, key in invariant.parts
            if len(invariant.parts) == 1 and len(self._domain.predicates[name]) == len(key) + 1
            if not key or self._is_of_a_robot(name, key[0])
        ]
        """The predicates that say where a robot is."""

    def _is_of_a_robot(self, predicate: str, position: int) -> bool:
        """The only robot takes part in every action. One of several is named, like any other thing."""
        types, actions = self._domain.predicates[predicate][position].types, self._domain.actions.values()
        is_alone = len(self._fitting([types])) == 1
        return is_alone and all(any(p.types == types for p in action.parameters) for action in actions)

    @cached_property
    def _handled(self) -> list[str]:
        """The objects that a request can have something done to."""
        signatures = [self._domain.predicates[n] for n in self.predicates if n not in self.whereabouts]
        robots = [self._domain.predicates[n] for n in self.whereabouts if self._domain.predicates[n][1:]]
        return self._fitting([signature[0].types for signature in (*signatures, *robots) if signature])

    @cached_property
    def _places(self) -> list[str]:
        signatures = [(name, self._domain.predicates[name]) for name in self.predicates]
        return self._fitting([s[-1].types for name, s in signatures if s[1:] or name in self.whereabouts])

    def _fitting(self, types: list[tuple[str, ...]]) -> list[str]:
        return [n for n, kind in self._objects.items() if any(self._domain.fits(kind, t) for t in types)]

    def cast(self, outline: Outline) -> Cast:
        things, text = things_in(outline, self._objects, self._cues), outline.sentence.text
        if "everything" in (words := outline.sentence.words):
            start = words.index("everything")
            everything = Thing("everything", start, start + 1, tuple(self._handled), "all")
            things = sorted([*things, everything], key=lambda thing: thing.start)
        if len(things) > _MAX_THINGS:
            raise Refusal(f'"{text}" speaks of more than {_MAX_THINGS} things, too many for a small model')
        form: dict[str, Sequence[str]] = {thing.label: self._roles_of(thing) for thing in things}
        answers = self._interview.pick("roles", {**form, _KIND: list(Kind)}, text=text)
        if not all(answers.values()):
            raise Refusal(f'the model did not say what "{text}" asks of each thing')
        parts = by_prepositions([(t, Role(answers[t.label])) for t in things], words, self._draft.init)
        identified = []
        for thing, role in parts:
            if thing.names or role not in (Role.SOURCE, Role.OTHER):
                found = self._identified(thing, role, outline, parts)
                # In "with a stop at the lab", only the lab is visited.
                is_a_way_of_speaking = role is Role.VISIT and any(t.names and r is role for t, r in parts)
                if found:
                    identified.append((found, role))
                elif not is_a_way_of_speaking:
                    raise Ambiguity(f'In "{text}", which object is the {thing.label}?', text, thing.label)
        return Cast(outline, Kind(answers[_KIND]), identified)

    def _roles_of(self, thing: Thing) -> list[Role]:
        is_handled = bool(self._handled) and (not thing.names or thing.names[0] in self._handled)
        return [role for role in Role if role is not Role.HANDLED or is_handled]

    def _identified(
        self, thing: Thing, role: Role, outline: Outline, parts: Sequence[tuple[Thing, Role]]
    ) -> Thing | None:
        if role in (Role.SOURCE, Role.OTHER) or len(thing.names) == 1:
            return thing
        names = self._of_its_kind(thing, self._narrowed(thing, outline, parts))
        if thing.extent != "one" or len(names) == 1:
            return replace(thing, names=names)
        text, seen = outline.sentence.text, tuple(name for name in names if not is_stand_in(name))
        if len(seen) < len(names) and len({self._objects[name] for name in names}) == 1:
            # Of a kind that may have unseen members, "the mug" is the one in view, or else any.
            is_the_one = len(seen) == 1 and _is_bare(thing, outline, self._cues)
            return replace(thing, names=seen) if is_the_one else replace(thing, names=names, extent="any")
        if names and _is_bare(thing, outline, self._cues):
            raise _which(thing.label, names, text)
        fitting = {Role.HANDLED: self._handled, Role.DESTINATION: self._places}.get(role, self._objects)
        # The model chooses among kinds: numbers do not tell it which cabinet "a cupboard" is.
        options: dict[str, list[str]] = {}
        for name in [n for n in names if n in fitting] or fitting:
            options.setdefault(spoken(name).rstrip("0123456789 ") or name, []).append(name)
        if not 0 < len(options) < MAX_OPTIONS:
            return None
        words = _with_adjectives(thing, outline) if names else thing.label
        name = self._interview.choose("which", list(options), options=", ".join(options), words=words).option
        is_meant = name and (names or self._interview.believes("means", words=words, name=name) > _POSSIBLE)
        if not is_meant:
            return None
        found = replace(thing, names=tuple(options[name]))
        is_open = (
            any(map(is_stand_in, found.names)) or "the" not in outline.sentence.words[: thing.start][-3:]
        )
        if found.names[1:] and not is_open:
            raise _which(thing.label, found.names, text)
        return replace(found, extent="any") if found.names[1:] else found

    def _of_its_kind(self, thing: Thing, names: tuple[str, ...]) -> tuple[str, ...]:
        """Every type has stand-ins, but "the desk" is not a desk lamp that nobody has seen."""
        if not any(map(is_stand_in, names)):
            return names
        said = tuple(map(stem, thing.label.split()))
        own = {kind for kind in self._domain.types if tuple(map(stem, name_words(kind))) == said}
        kinds = own or {self._objects[name] for name in names if not is_stand_in(name)}
        if thing.extent != "one" and not own:
            return names
        return tuple(name for name in names if self._domain.fits(self._objects[name], [*kinds])) or names

    def _narrowed(
        self, thing: Thing, outline: Outline, parts: Sequence[tuple[Thing, Role]]
    ) -> tuple[str, ...]:
        """Less the exceptions; and of "the cups on the tray", only those that are there."""
        singled_out = {other.names[0] for other, _ in parts if len(other.names) == 1}
        names = tuple(name for name in thing.names if name not in singled_out)
        after, role = next(
            ((other, role) for other, role in parts if other.start >= thing.end), (thing, None)
        )
        if names and role in (Role.SOURCE, Role.OTHER) and set(after.names).isdisjoint(thing.names):
            there = {atom.args[0] for atom in self._draft.init if set(atom.args[1:]) & set(after.names)}
            if thing.extent == "all" and role is Role.SOURCE and there.isdisjoint(names):
                raise Refusal(f'which {thing.label} "{outline.sentence.text}" means was not understood')
            if after.start - thing.end <= len(("that", "are", "on", "the")):
                return tuple(name for name in names if name in there) or names
        return names


def _which(words: str, names: Sequence[str], text: str) -> Ambiguity:
    options = dict.fromkeys(name.rpartition("-")[0] if is_stand_in(name) else name for name in names)
    return Ambiguity(f'In "{text}", which {words} do you mean: {first_few([*options], ", ")}?', text, words)


def _with_adjectives(thing: Thing, outline: Outline) -> str:
    """With "bar of pink" before "soap", too."""
    words, start = outline.sentence.words, thing.start
    while start > 1 and (start - 1 in outline.other_words or words[start - 1] == "of"):
        start -= 1
    return " ".join(words[start : thing.end])


def _is_bare(thing: Thing, outline: Outline, cues: Cues) -> bool:
    """Whether it is "the mug", with nothing to tell it by."""
    words = outline.sentence.words
    heads = ([word for word in name_words(name) if word.isalpha()][-1:] for name in thing.names)
    is_noun = stem(thing.label) in cues.nouns or all(head == [thing.label] for head in heads)
    return is_noun and words[thing.start - 1 : thing.start] == ("the",)
