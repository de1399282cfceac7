"""The parts that things play in a sentence, and what its prepositions settle about them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from nsplan.language.guided.clauses import Outline
from nsplan.language.guided.things import Thing
from nsplan.pddl import Atom

AT, TO, FROM = ("in", "on", "at"), ("to", "into", "onto"), ("from", "off", "out")
_FILLERS = frozenset({"the", "a", "an", "all", "one", "up", "down", "back", "over", "top", "of"})


class Role(StrEnum):
    HANDLED = "handled"
    DESTINATION = "destination"
    VISIT = "visit"
    AVOID = "avoid"
    SOURCE = "source"
    OTHER = "other"


class Kind(StrEnum):
    """What a sentence does beside naming a goal. Only the first three can be read by closed questions."""

    PLAIN = "plain"
    ORDER = "order"
    UNTIL = "until"
    CONDITION = "condition"
    LIMIT = "limit"
    CORRECTION = "correction"


@dataclass(frozen=True)
class Cast:
    outline: Outline
    kind: Kind
    parts: Sequence[tuple[Thing, Role]]

    def playing(self, *roles: Role) -> list[Thing]:
        return [thing for thing, role in self.parts if role in roles]

    def destinations_of(self, thing: Thing) -> list[Thing]:
        """The next ones after it, or after the last "it" that may stand for it."""
        words, ends = self.outline.sentence.words, self.playing(Role.DESTINATION)
        first = min((end.start for end in ends if end.start > thing.start), default=0)
        limit = min((t.start for t in self.playing(Role.HANDLED) if t.start > first), default=len(words))
        following = [end for end in ends if thing.start < end.start < limit]
        pronoun = max((at for at in range(first, limit) if words[at] in ("it", "them")), default=0)
        return [end for end in following if end.start > pronoun] or following

    def is_kept_from_a_place(self, thing: Thing) -> bool:
        """As the mop is in "do not take the mop to the ward"."""
        words = self.outline.sentence.words
        return not self.destinations_of(thing) and any(
            _preposition(words, thing, other)
            for other in self.playing(Role.AVOID)
            if other.start >= thing.end
        )


def by_prepositions(
    parts: Sequence[tuple[Thing, Role]], words: Sequence[str], facts: Iterable[Atom]
) -> list[tuple[Thing, Role]]:
    """A small model is unsure of the place in "a on b", where a preposition leaves just two readings.

    That place is where the thing is, if it is there or goes on elsewhere, and otherwise where it goes.
    """
    found, related = list(parts[:1]), {atom.args[:2] for atom in facts}
    for number, (thing, role) in enumerate(parts[1:], 1):
        before, role_before = found[-1]
        preposition = _preposition(words, before, thing) if role_before is Role.HANDLED else ""
        goes_on = [later for _, later in parts[number + 1 : number + 2]] == [Role.DESTINATION]
        is_there = any((one, other) in related for one in before.names for other in thing.names)
        if preposition in FROM:
            role = Role.SOURCE if is_there and role is not Role.AVOID else role
        elif preposition in AT and goes_on and is_there and role is not Role.DESTINATION:
            role = Role.SOURCE
        elif (
            preposition and role is not Role.AVOID and not (preposition in AT and (goes_on or is_there))
        ) or (role is Role.VISIT and number == len(parts) - 1 and "then" in words[before.end : thing.start]):
            role = Role.DESTINATION
        found.append((thing, role))
    return found


def _preposition(words: Sequence[str], first: Thing, second: Thing) -> str:
    """The one that alone joins the two things, if any."""
    between = [word for word in words[first.end : second.start] if word not in _FILLERS]
    return between[0] if len(between) == 1 and between[0] in (*AT, *TO, *FROM) else ""
