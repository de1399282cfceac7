"""Reads a request by the parts that its things play: a goal, and the bans, waypoints and order on the way."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from nsplan.analysis.structure.completion import Occupancy
from nsplan.language.drafts import Draft, Refusal, said_in
from nsplan.language.guided.cast import Cast, Kind, Role
from nsplan.language.guided.clauses import Outline
from nsplan.language.guided.cues import Cues, alike, content_words
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.properties import Properties
from nsplan.language.guided.roles import Caster
from nsplan.language.guided.statements import Statements
from nsplan.language.guided.things import Thing
from nsplan.language.guided.unread import bare_clauses, is_negation, unread_words
from nsplan.language.guided.ways import Ways
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom, Formula, Not
from nsplan.pddl.model.formulas import objects_in

_UNDOING = frozenset({"off", "out", "from", "away"})


class Impossible(Refusal):
    """The model's answers make no sense together, so others may be the right ones."""


class RequestReader:
    def __init__(self, draft: Draft, cues: Cues, interview: Interview, embedder: Embedder | None) -> None:
        self._draft, self._interview, self._domain = draft, interview, draft.task.domain
        self._caster = Caster(draft, cues, interview)
        self._properties = Properties(self._domain, self._caster.predicates, cues, interview, embedder)
        self._ways = Ways(draft, self._caster.whereabouts, interview)
        self._handled: list[Thing] = []

    def read(self, outlines: Sequence[Outline]) -> None:
        for outline in outlines:
            is_the_request = len(outlines) == 1 and not self._draft.goal
            if outline.mentions or is_the_request or not self._is_remark(outline.sentence.text):
                self._read(self._caster.cast(outline))
        self._ways.finish()
        occupancy = Occupancy(self._draft.task.vocabulary.regularities, ())
        for part, origin in self._draft.goal.items():
            if isinstance(part, Atom):
                if not occupancy.admits(part) and origin.reader == "model":
                    raise Impossible(f'"{origin.text}" was read as {part}, against the rest of the goal')
                occupancy.add(part)

    def _read(self, cast: Cast) -> None:
        outline, text = cast.outline, cast.outline.sentence.text
        if cast.kind not in (Kind.PLAIN, Kind.ORDER, Kind.UNTIL):
            self._draft.refuse(f'"{text}" has a {cast.kind}, which a small model cannot read')
            return
        if not cast.playing(Role.HANDLED) and not {"it", "them"}.isdisjoint(outline.sentence.words):
            earlier = [(thing, Role.HANDLED) for thing in self._handled]
            cast = Cast(outline, cast.kind, [*earlier, *cast.parts])
        self._handled = cast.playing(Role.HANDLED) or self._handled
        things = cast.playing(Role.HANDLED, Role.DESTINATION, Role.VISIT, Role.AVOID, Role.SOURCE)
        statements = Statements(self._draft, self._caster.predicates, things, self._interview)
        meant, lost = self._properties.read(cast)
        properties = self._property_facts(cast, statements, meant)
        lost += (outline.other_words[at] for at in meant if not any(_is_of(f, meant[at]) for f in properties))
        is_enough = self._properties.is_all_that_is_asked(cast, meant)
        facts = [*self._chosen_facts(cast, statements, is_enough), *properties]
        facts, has_rule = self._ways.read(cast, statements, facts)
        if cast.playing(Role.HANDLED) and not cast.playing(Role.DESTINATION):
            self._require_no_place_left_out(cast, facts)
        goal = statements.spread(facts)
        if not goal and not has_rule:
            raise Impossible(f'what "{text}" asks for was not understood')
        self._draft.goal |= dict.fromkeys(goal, said_in(outline.sentence, "model"))
        reading = f'"{text}" was read as {" ".join(map(str, goal)) or "a rule"}'
        for word in [
            *lost,
            *unread_words(cast, facts, statements, meant),
            *self._unread_clauses(cast, meant),
        ][:1]:
            self._draft.refuse(f"{reading}, without '{word}'")
        if not cast.parts:
            self._draft.warn("model-read", f"{reading}, though it names no object")

    def _require_no_place_left_out(self, cast: Cast, facts: list[Formula]) -> None:
        """Where something is to be moved and goes nowhere, a place that was set aside is where it goes."""
        words, text = cast.outline.sentence.words, cast.outline.sentence.text
        is_put = any(words[position] in ("put", "place", "move", "bring") for position in cast.outline.verbs)
        is_related = any(len(objects_in(fact)) > 1 for fact in facts)
        if not is_related and (cast.playing(Role.OTHER) or (is_put and cast.playing(Role.SOURCE))):
            raise Impossible(f'where "{text}" wants things to be was not understood')

    def _unread_clauses(self, cast: Cast, meant: Iterable[int]) -> list[str]:
        return [clause for clause in bare_clauses(cast, meant) if not self._is_remark(clause)]

    def _is_remark(self, text: str) -> bool:
        return self._interview.choose("remark", ("remark", "instruction"), text=text).option == "remark"

    def _property_facts(self, cast: Cast, statements: Statements, meant: dict[int, str]) -> list[Formula]:
        """Each goes to the nearest thing that can have it, and to those that "and" joins to that."""
        words, facts = cast.outline.sentence.words, list[Formula]()
        for position, predicate in meant.items():
            able = [
                (thing, atom)
                for thing in cast.playing(Role.HANDLED) or cast.playing(Role.DESTINATION)
                for atom in statements.about(thing)
                if atom.predicate == predicate
            ]
            is_verb = position in cast.outline.verbs and words[position + 1] not in ("it", "them")
            later = [pair for pair in able if pair[0].end > position]
            is_ahead = later and (is_verb or later[0][0].start - position <= len(("of", "the", "big")))
            chosen = later if is_ahead else [pair for pair in able if pair not in later][::-1] or later
            is_negated = any(map(is_negation, words[max(position - 1, 0) : position]))
            for (before, _), (thing, atom) in pairwise([*chosen[:1], *chosen]):
                between = words[min(before.end, thing.end) : max(before.start, thing.start)]
                if not set(between) <= {"and", ",", "the", "a"}:
                    break
                facts.append(Not(atom) if is_negated else atom)
        return list(dict.fromkeys(facts))

    def _chosen_facts(self, cast: Cast, statements: Statements, are_properties_enough: bool) -> list[Formula]:
        text, facts = cast.outline.sentence.text, list[Formula]()
        destinations = [t for t in cast.playing(Role.DESTINATION) if t in statements.stand_in]
        subjects = cast.playing(Role.HANDLED) or [
            t for t in destinations if not self._ways.places(statements, t)
        ]
        subjects = [thing for thing in subjects if not cast.is_kept_from_a_place(thing)]
        # Of the places where one thing is named, the last that gives it a destination counts.
        ranked = sorted(subjects, key=lambda thing: bool(cast.destinations_of(thing)))
        for thing in sorted({statements.stand_in.get(t): t for t in ranked}.values(), key=lambda t: t.start):
            if options := self._options(thing, cast, statements, are_properties_enough):
                if (fact := statements.choose("goal", text, options, thing=thing.label)) is None:
                    raise Impossible(f'what "{text}" asks of the {thing.label} was not understood')
                facts.append(fact)
                self._check_is_said(fact, options, cast)
            elif not are_properties_enough:
                raise Impossible(f'what "{text}" asks of the {thing.label} was not understood')
        if not cast.parts:
            states = [atom for atom in statements.atoms if atom not in self._draft.init]
            facts += filter(None, [statements.choose("goal", text, states, thing="robot")])
        return list(dict.fromkeys(facts))

    def _check_is_said(self, fact: Formula, options: list[Formula], cast: Cast) -> None:
        """A small model prefers "stacked at" to "at", so the richer statement needs a word for it."""
        derived, sentence = self._domain.derived, cast.outline.sentence
        if isinstance(fact, Atom) and fact.predicate in derived:
            plain = (a for a in options if isinstance(a, Atom) and a.predicate not in derived)
            own = content_words(" ".join(self._draft.task.vocabulary.phrases[fact.predicate]))
            is_said = any(alike(word, cue) for word in sentence.words for cue in own)
            if not is_said and any(atom.args == fact.args for atom in plain):
                self._draft.warn("model-read", f'"{sentence.text}" may ask for less than was read')

    def _options(self, thing: Thing, cast: Cast, statements: Statements, has_property: bool) -> list[Formula]:
        """Its relations to the destinations if there are any, and otherwise the states of its own."""

        def names(*roles: Role) -> set[str | None]:
            return {statements.stand_in.get(other) for other in cast.playing(*roles)}

        own, derived = statements.stand_in.get(thing), self._domain.derived
        atoms = [a for a in statements.about(thing) if a.predicate not in self._properties.names]
        active = names(Role.HANDLED, Role.DESTINATION) | statements.implied
        atoms = [atom for atom in atoms if active.issuperset(atom.args)]
        own_ends = cast.destinations_of(thing)
        ends = {statements.stand_in.get(end) for end in own_ends or cast.playing(Role.DESTINATION)} - {own}
        relations = [a for a in atoms if not ends.isdisjoint(a.args)]
        relations = [a for a in relations if Atom(a.predicate, a.args[::-1]) not in atoms or a.args[0] == own]
        mutual = [a for a in atoms if a.args[0] == own and len(names(Role.HANDLED) & set(a.args)) > 1]
        states = [a for a in atoms if set(a.args) - statements.implied == {own} and a not in self._draft.init]
        summaries = [a for a in states if a.predicate in derived]
        if thing.extent == "all":
            summaries += (a for a in statements.atoms if not a.args and a.predicate in derived)
        if relations:
            is_vague = any(other.extent != "one" for other in cast.playing(Role.DESTINATION))
            further = [
                *(summaries if is_vague else ()),
                *(states if cast.kind is not Kind.PLAIN and not own_ends else ()),
            ]
            return [*relations, *(() if own_ends else mutual), *further]
        if has_property:
            return []
        words, sources = cast.outline.sentence.words, names(Role.SOURCE) | active
        held = [a for a in statements.about(thing) if a in self._draft.init and sources.issuperset(a.args)]
        is_undoing = any(word in _UNDOING or is_negation(word) for word in words) and not cast.playing(
            Role.AVOID
        )
        left = [atom for atom in held if not names(Role.SOURCE).isdisjoint(atom.args)]
        return [*mutual, *states, *summaries, *map(Not, (left or held) if is_undoing else ())]


def _is_of(fact: Formula, predicate: str) -> bool:
    atom = fact.part if isinstance(fact, Not) else fact
    return isinstance(atom, Atom) and atom.predicate == predicate
