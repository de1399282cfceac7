"""Turns the things to avoid or visit, and the order of a request, into rules."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from nsplan.language.drafts import Draft, said_in
from nsplan.language.formulation import Origin
from nsplan.language.guided.cast import Cast, Kind, Role
from nsplan.language.guided.clauses import objects_in_all
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.statements import Statements
from nsplan.language.guided.things import Thing
from nsplan.language.guided.wording import Wording
from nsplan.pddl import Atom, Constraint, Formula, Not, Or
from nsplan.pddl.model.constraints import RuleKind, using_at_most
from nsplan.pddl.model.formulas import literals

_MAX_ORDERED = 4
_ORDERING = frozenset({"then", "before", "after"})


class Ways:
    """Waypoints and orders concern the whole request, so they are settled by `finish`."""

    def __init__(self, draft: Draft, whereabouts: Sequence[str], interview: Interview) -> None:
        self._draft, self._whereabouts, self._interview = draft, whereabouts, interview
        self._waypoints: dict[Formula, Origin] = {}
        self._releases: dict[Formula, Origin] = {}
        self._ordering: Origin | None = None

    def places(self, statements: Statements, thing: Thing) -> list[Atom]:
        """The facts that put a robot at the thing."""
        name = statements.stand_in.get(thing)
        return [a for a in statements.about(thing) if a.predicate in self._whereabouts and a.args[-1] == name]

    def read(self, cast: Cast, statements: Statements, facts: list[Formula]) -> tuple[list[Formula], bool]:
        """The sentence's goal, given its facts so far; and whether it says anything about the way."""
        origin, used = said_in(cast.outline.sentence, "model"), objects_in_all(facts)
        visited, facts, words = cast.playing(Role.VISIT), list(facts), cast.outline.sentence.words
        for thing in (ends := cast.playing(Role.DESTINATION)):
            if statements.stand_in.get(thing) in used or (thing.extent != "one" and facts):
                continue
            later = (*cast.playing(Role.HANDLED), *(t for t in ends if statements.stand_in.get(t) in used))
            is_left = any("then" in words[thing.end : other.start] for other in ends)
            if is_left or (facts and any(other.start > thing.start for other in later)):
                visited.append(thing)
            elif not self.places(statements, thing):
                self._doubt(origin, thing)
            elif fact := self._fact_of(thing, cast, statements):
                facts.append(fact)
        for thing in visited if facts and not ends else ():
            if not self.places(statements, thing):
                self._doubt(origin, thing)  # With no destination, what is "on the way" may be that.
        self._check_places_set_aside(cast)
        waypoints = self._waypoints_of(sorted(visited, key=lambda thing: thing.start), cast, statements)
        grouped = {name for m in cast.outline.mentions if len(m.names) > 1 for name in m.names}
        is_exception = any(thing.extent == "all" for thing in cast.playing(Role.HANDLED))
        avoided = [t for t in cast.playing(Role.AVOID) if not (is_exception and grouped.issuperset(t.names))]
        if (
            avoided
            and cast.kind in (Kind.UNTIL, Kind.ORDER)
            and self._ban_until(avoided, cast, statements, facts, waypoints)
        ):
            return facts, True
        for thing in avoided:
            self._draft.rules |= dict.fromkeys(self._bans(thing, statements), origin)
        self._waypoints |= dict.fromkeys(waypoints, origin)
        if (cast.kind is not Kind.PLAIN and not avoided) or not _ORDERING.isdisjoint(words):
            self._ordering = origin
        return facts, bool(avoided or waypoints)

    def _doubt(self, origin: Origin, thing: Thing) -> None:
        self._draft.warn("unused-words", f'"{origin.text}" may ask for more about the {thing.label}')

    def _check_places_set_aside(self, cast: Cast) -> None:
        """A place that a robot can go to is rarely named for nothing, unless something starts there."""
        draft, domain = self._draft, self._draft.task.domain
        moved = {name for thing in cast.playing(Role.HANDLED) for name in thing.names}
        starts = {
            atom.args[-1]
            for atom in draft.init
            if atom.predicate in self._whereabouts or not moved.isdisjoint(atom.args[:-1])
        }
        places = [domain.predicates[name][-1].types for name in self._whereabouts]
        for thing in cast.playing(Role.SOURCE, Role.OTHER):
            name = thing.names[0]
            is_place = len(thing.names) == 1 and any(domain.fits(draft.objects[name], t) for t in places)
            if is_place and name not in starts:
                self._doubt(said_in(cast.outline.sentence, "model"), thing)

    def _fact_of(self, thing: Thing, cast: Cast, statements: Statements) -> Formula | None:
        """What it is to reach the thing, or to have dealt with it."""
        active = {statements.stand_in.get(other) for other in cast.playing(Role.HANDLED)} | statements.implied
        active.add(statements.stand_in.get(thing))
        options = self.places(statements, thing) or [
            a for a in statements.about(thing) if active.issuperset(a.args) and a not in self._draft.init
        ]
        fact = statements.choose("on_the_way", cast.outline.sentence.text, options, thing=thing.label)
        if fact is None:
            self._draft.refuse(
                f'what "{cast.outline.sentence.text}" says of the {thing.label} was not understood'
            )
        return fact

    def _waypoints_of(self, things: list[Thing], cast: Cast, statements: Statements) -> list[Formula]:
        """Those that "or" joins make one."""
        words, alternatives = cast.outline.sentence.words, list[list[Formula]]()
        for before, thing in pairwise([*things[:1], *things]):
            if "or" not in words[before.end : thing.start]:
                alternatives.append([])
            if fact := self._fact_of(thing, cast, statements):
                alternatives[-1] += statements.spread([fact])
        return [Or(tuple(facts)) if facts[1:] else facts[0] for facts in alternatives if facts]

    def _bans(self, thing: Thing, statements: Statements) -> list[Constraint]:
        """A robot keeps out of a place. Anything else is left alone altogether, which is the safe side."""
        places = self.places(statements, thing)
        if thing.extent != "one" or not places:
            return [using_at_most(0, name) for name in thing.names]
        # One that the robot starts in can only be left for good.
        return [
            Constraint(RuleKind.AT_MOST_ONCE, (atom,))
            if atom in self._draft.init
            else Constraint(RuleKind.ALWAYS, (Not(atom),))
            for atom in places
        ]

    def _ban_until(
        self,
        avoided: list[Thing],
        cast: Cast,
        statements: Statements,
        facts: list[Formula],
        waypoints: list[Formula],
    ) -> bool:
        """Let the bans last until the sentence's waypoint, or else the fact that lifts them."""
        origin = said_in(cast.outline.sentence, "model")
        if cast.kind is Kind.ORDER and not waypoints:
            return False
        releases = waypoints or [*filter(None, [statements.choose("until", origin.text, facts)])]
        if not releases or (cast.kind is Kind.ORDER and facts):
            return False
        for banned in filter(None, (self._fact_of(thing, cast, statements) for thing in avoided)):
            rules = (Constraint(RuleKind.SOMETIME_BEFORE, (banned, release)) for release in releases)
            self._draft.rules |= dict.fromkeys(rules, origin)
        for release in releases:
            is_passing = any(
                len(a.args) < 2 or a.predicate in self._whereabouts for a, _ in literals(release)
            )
            if is_passing or release not in facts:
                self._releases[release] = origin
                facts[:] = [fact for fact in facts if fact != release]
        return True

    def finish(self) -> None:
        draft = self._draft
        if not draft.goal and (last := [*self._waypoints.items(), *self._releases.items()][-1:]):
            draft.goal.update(last)  # "Avoid the lab until you reach the ward" asks to reach it.
            self._waypoints.pop(last[0][0], None)
        ahead = [part for part in draft.goal if part not in draft.init]
        for waypoint, origin in self._waypoints.items():
            if waypoint not in draft.goal:
                draft.rules[Constraint(RuleKind.SOMETIME, (waypoint,))] = origin
                # A place can be left and reached again, but a delivery is not undone for a waypoint's sake.
                for part in [part for part in ahead if not self._is_place(part)][:1]:
                    draft.rules[Constraint(RuleKind.SOMETIME_BEFORE, (part, waypoint))] = origin
        self._put_in_order([*self._waypoints])
        if self._ordering:
            self._put_in_order(ahead)

    def _is_place(self, fact: Formula) -> bool:
        return all(atom.predicate in self._whereabouts for atom, _ in literals(fact))

    def _put_in_order(self, facts: list[Formula]) -> None:
        if len(facts) < 2:
            return
        origin = self._ordering or next(iter(self._waypoints.values()))
        if len(facts) > _MAX_ORDERED or not all(isinstance(fact, Atom) for fact in facts):
            self._draft.refuse(f'the order in "{origin.text}" is too much for a small model')
            return
        wording, task = Wording(self._draft.task.vocabulary), self._draft.task
        text = " ".join(s.text for s in task.sentences if s.text in {*self._draft.asking, origin.text})
        left = {wording.say(fact): fact for fact in facts if isinstance(fact, Atom)}
        ordered = []
        while left:
            answer = self._interview.choose("first", list(left), text=text, options="; ".join(left))
            ordered.append(left.pop(answer.option or next(iter(left))))
        for earlier, later in pairwise(ordered):
            # Where the robot ends is last anyway, and it may have to pass there before.
            is_end = later in self._draft.goal and self._is_place(later)
            if not is_end and later not in self._draft.init:
                self._draft.rules[Constraint(RuleKind.SOMETIME_BEFORE, (later, earlier))] = origin
            if earlier in self._draft.goal and self._is_place(earlier):
                del self._draft.goal[earlier]
                self._draft.rules[Constraint(RuleKind.SOMETIME, (earlier,))] = origin
