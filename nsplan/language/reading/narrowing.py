"""Narrows a group by what the scene says: "the cups in the sink", "the clean cups", "all cups except c2"."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from nsplan.language.reading.cast import Cast, Item, Mention
from nsplan.language.reading.english import COMMANDS, DETERMINERS, LOCATIVES, MODALS, stem
from nsplan.language.reading.vocabulary import meaning
from nsplan.pddl import Atom

_RELATIVES = ("that", "which", "is", "are")


def narrowed(items: Sequence[Item], cast: Cast, scene: Collection[Atom]) -> list[Item]:
    """A request's items, with each restriction folded into the group that it restricts."""
    found = list(items)
    for index, item in enumerate(found):
        if group := _described(found, index, cast, scene):
            found[index - 1 : index + 1] = "the", (item := group)
        if isinstance(item, Mention) and item.sort in ("group", "ambiguous"):
            names, end = (
                _excepted(found, index, cast) or _placed(found, index, cast, scene) or ((), index + 1)
            )
            if names and (item.sort == "group" or len(names) == 1):
                found[index:end] = [replace(item, names=names, sort="group")]
    return found


def _described(items: Sequence[Item], index: int, cast: Cast, scene: Collection[Atom]) -> Mention | None:
    before, adjective, item, after = (
        items[n] if 0 <= n < len(items) else "" for n in range(index - 2, index + 2)
    )
    if isinstance(item, Mention) and item.sort != "group":
        return None
    word = item if isinstance(item, str) else item.word
    if not isinstance(adjective, str) or not (noun := cast.noun(word)):
        return None
    # In "clean cups", with no determiner, the first word may be a command.
    if not adjective.endswith("ed") and not (isinstance(before, str) and stem(before) in DETERMINERS):
        return None
    phrases = cast.vocabulary.by_arity[1]
    properties = {
        p.predicate for p in phrases if p.words == (frozenset[str](), frozenset([meaning(adjective)]))
    }
    having = {atom.args[0] for atom in scene if atom.predicate in properties}
    names = tuple(name for name in cast.members(noun) if name in having)
    is_plural = word.endswith("s") or before in ("each", "every")
    is_only = before == "the" and len(names) == 1 and not isinstance(after, Mention)
    return Mention(names, "group", word) if names and (is_plural or is_only) else None


def _skip(items: Sequence[Item], position: int, cast: Cast, words: Collection[str]) -> int:
    while position < len(items) and isinstance(item := items[position], str):
        if item not in words and stem(item) not in DETERMINERS and not cast.noun(item):
            break
        position += 1
    return position


def _excepted(items: Sequence[Item], index: int, cast: Cast) -> tuple[tuple[str, ...], int] | None:
    start = index + 1 + (items[index + 1 : index + 2] == [","])
    if items[start : start + 1] not in (["except"], ["but"]) or not isinstance(
        group := items[index], Mention
    ):
        return None
    names, end = set[str](), start + 1
    while (position := _skip(items, end, cast, ("for", ",", "and"))) < len(items):
        if not isinstance(other := items[position], Mention) or not set(other.names) < set(group.names):
            break
        names, end = names | set(other.names), position + 1
    return (tuple(name for name in group.names if name not in names), end) if names else None


def _placed(
    items: Sequence[Item], index: int, cast: Cast, scene: Collection[Atom]
) -> tuple[tuple[str, ...], int] | None:
    start = next((n for n in range(index + 1, len(items)) if items[n] not in _RELATIVES), len(items))
    if start + 1 >= len(items) or not isinstance(link := items[start], str) or link not in LOCATIVES - {"to"}:
        return None
    position = _skip(items, start + 1, cast, ())
    group, place = items[index], items[position] if position < len(items) else ""
    if not isinstance(place, Mention) or not isinstance(group, Mention):
        return None
    before = {stem(item) for item in items[:index] if isinstance(item, str)}
    following = items[position + 1] if position + 1 < len(items) else ""
    goes_on = isinstance(following, str) and (
        following in ("to", "into", "onto") or stem(following) in MODALS
    )
    has_own_verb = not before.isdisjoint(cast.vocabulary.verbs - COMMANDS) and before.isdisjoint(COMMANDS)
    # In "put the cups in the sink", the place is where they are to go.
    if not (items[index + 1] in _RELATIVES[:2] or goes_on or has_own_verb):
        return None
    there = {atom.args[0] for atom in scene if atom.args[1:] == place.names}
    return tuple(name for name in group.names if name in there), position + 1
