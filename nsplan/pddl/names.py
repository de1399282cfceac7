"""Looks names up in any letter case, and suggests the nearest one for a name that is unknown."""

from __future__ import annotations

from collections.abc import Iterable

# A text full of unknown names must still be read in linear time, so suggestions have a budget.
_MAX_COMPARISONS = 100_000


class Names:
    """The declared names of one kind, such as "predicate"."""

    def __init__(self, kind: str, names: Iterable[str] = ()) -> None:
        self.kind = kind
        self.spellings = {name.lower(): name for name in names}
        self._hints: dict[str, str] = {}
        self._comparisons = 0

    def declare(self, name: str) -> str:
        """Add the name, and give the spelling that it was first declared with."""
        return self.spellings.setdefault(name.lower(), str(name))

    def find(self, name: str) -> str | None:
        return self.spellings.get(name.lower())

    def unknown(self, name: str) -> str:
        """A message for a name that `find` did not find."""
        name = name[:80]
        if name not in self._hints:
            self._hints[name] = self._hint(name.lower())
        return f"unknown {self.kind} '{name}'{self._hints[name]}"

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        self._comparisons += len(self.spellings)
        if self._comparisons > max(_MAX_COMPARISONS, len(self.spellings)):
            return ""
        if close := get_close_matches(name, self.spellings, n=1, cutoff=0.5):
            return f"; did you mean '{self.spellings[close[0]]}'?"
        if 0 < len(self.spellings) <= 20:
            return f"; the {self.kind}s are {', '.join(self.spellings.values())}"
        return ""
