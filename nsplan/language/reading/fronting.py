"""Turns "in the hall, we have a and b" into "a and b are in the hall"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nsplan.language.reading.cast import Cast, Item, Mention, number
from nsplan.language.reading.english import BREAKS, DETERMINERS, FILLERS, LOCATIVES, SEQUENCERS
from nsplan.language.reading.vocabulary import meaning

# Over one letter for each item: Mention, Locative, noun, and, plus, break, filler, or x for anything else.
_PLACE = re.compile(r"L?[nf]*+M")
_CLAUSE = re.compile(
    r"[f,ab]*+(?P<places>(?:L[nf]*+M,?+)++(?:[nf]M,(?=n))?+)[fn]*+"
    r"(?P<things>M(?:[,a]++n*+M|f*+pn*+M)*+)f*+(?=,?+(?:$|b|a[f,]*+L))"
)


def unfronted(items: Sequence[Item], cast: Cast) -> list[Item]:
    letters, position, found = "".join(_letter(item, cast) for item in items), 0, list[Item]()
    while clause := _CLAUSE.match(letters, position):
        places = [items[slice(*place.span())] for place in _PLACE.finditer(letters, *clause.span("places"))]
        places = [place if place[0] in LOCATIVES else ["at", *place] for place in map(_plain, places)]
        things = [item for item in items[slice(*clause.span("things"))] if _letter(item, cast) != "f"]
        found += [";"] * bool(found) + [
            *("and" if item in ("plus", "with") else item for item in things),
            "is",
        ]
        # The narrower place comes first, as in "at the gate in the town".
        found += [item for place in sorted(places, key=lambda place: place[0] == "in") for item in place]
        position = clause.end()
    return [*found, *items[position:]]


def _plain(place: Sequence[Item]) -> list[Item]:
    return [meaning(item) if isinstance(item, str) and meaning(item) in LOCATIVES else item for item in place]


def _letter(item: Item, cast: Cast) -> str:
    if isinstance(item, Mention):
        return "x" if item.sort == "pronoun" else "M"
    sense = meaning(item)
    if cast.noun(item) or sense in DETERMINERS or number(item) is not None:
        return "n"
    if item in SEQUENCERS - {"then"}:
        return "f"
    if item in BREAKS:
        return {",": ",", "and": "a", "plus": "p", "with": "p"}.get(item, "b")
    return "L" if sense in LOCATIVES - {"to"} else "f" if sense in FILLERS else "x"
