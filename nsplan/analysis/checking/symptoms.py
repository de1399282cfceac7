"""A finding that has not yet been placed in a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nsplan.errors import Finding
from nsplan.pddl import Atom

_MAX_LISTED = 8


class Symptom(NamedTuple):
    """What is wrong, the section that it is in, and the fact or object there to point at."""

    severity: Literal["error", "warning"]
    kind: str
    reason: str
    section: str
    about: Atom | str = ""
    atoms: tuple[Atom, ...] = ()
    fix: tuple[Atom, ...] = ()

    @property
    def message(self) -> str:
        if not self.fix:
            return self.reason
        return f"{self.reason}. Adding {' and '.join(map(str, self.fix))} to the initial state would help"

    def finding(self) -> Finding:
        """Without a position in a file."""
        return Finding(
            self.severity, self.message, kind=self.kind, atoms=self.atoms, fix=self.fix, reason=self.reason
        )


def listed(items: Sequence[object], word: str = "and") -> str:
    *others, last = map(str, items[:_MAX_LISTED])
    return f"{', '.join(others)} {word} {last}" if others else last
