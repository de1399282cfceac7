"""The unit of all facts. It sits below `pddl` because an error's findings name atoms too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Atom(NamedTuple):
    """A predicate applied to objects, or to variables, which start with `?`."""

    predicate: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"({' '.join((self.predicate, *self.args))})"

    def bind(self, binding: Mapping[str, str]) -> Atom:
        """This atom with its variables replaced."""
        return Atom(self.predicate, tuple([binding.get(arg, arg) for arg in self.args]))
