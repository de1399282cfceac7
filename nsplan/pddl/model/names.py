"""Looks names up in any letter case, and suggests the nearest one for a name that is unknown."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable

# A text full of unknown names must still be read in linear time, so suggestions have a budget.
_MAX_COMPARISONS = 20_000
_NEIGHBOURS = 50
# A longer name is cut, as comparing two names takes quadratic time.
MAX_NAME_LENGTH = 80
# A wrong suggestion does little harm, so this is below the default of difflib.
_MIN_SIMILARITY = 0.5
# With no name to suggest, a message lists them all if there are no more than this.
_MAX_LISTED = 20


class Names:
    """The declared names of one kind, such as "predicate"."""

    def __init__(self, kind: str, names: Iterable[str] = ()) -> None:
        self.kind = kind
        self.spellings = {name.lower(): name for name in names}
        self._hints: dict[str, str] = {}
        self._comparisons = 0
        self._sorted: tuple[list[str], list[str]] = [], []

    def declare(self, name: str) -> str:
        """Add the name, and give the spelling that it was first declared with."""
        return self.spellings.setdefault(name.lower(), str(name))

    def find(self, name: str) -> str | None:
        return self.spellings.get(name.lower())

    def unknown(self, name: str) -> str:
        """A message for a name that `find` did not find."""
        name = name[:MAX_NAME_LENGTH]
        if name not in self._hints:
            self._hints[name] = self._hint(name.lower())
        return f"unknown {self.kind} '{name}'{self._hints[name]}"

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        if self._comparisons > _MAX_COMPARISONS:
            return ""
        candidates = self._candidates(name)
        self._comparisons += len(candidates)
        if close := get_close_matches(name, candidates, n=1, cutoff=_MIN_SIMILARITY):
            return f"; did you mean '{self.spellings[close[0]]}'?"
        if 0 < len(self.spellings) <= _MAX_LISTED:
            return f"; the {self.kind}s are {', '.join(self.spellings.values())}"
        return ""

    def _candidates(self, name: str) -> list[str]:
        """Of many names, those that start or end most like this one: a slip seldom spoils both ends."""
        if len(self.spellings) <= 4 * _NEIGHBOURS:
            return list(self.spellings)
        if len(self._sorted[0]) != len(self.spellings):
            self._sorted = sorted(self.spellings), sorted(known[::-1] for known in self.spellings)
        forwards, backwards = self._sorted
        return [*_around(name, forwards), *(known[::-1] for known in _around(name[::-1], backwards))]


def _around(name: str, names: list[str]) -> list[str]:
    place = bisect(names, name)
    return names[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
