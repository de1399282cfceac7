"""Which conditions a change concerns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic, TypeVar

from nsplan.atom import Atom
from nsplan.pddl.logic.patterns import ReadPattern
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.simulator import NUMBER, Change

T = TypeVar("T")


def changed(change: Change) -> tuple[Atom, bool | None]:
    """The fact with its new truth, or the function term with None."""
    predicate, args, truth = change
    return (Atom(args[0], args[1:]), None) if predicate == NUMBER else (Atom(predicate, args), truth)


class Watchers(Generic[T]):
    """Readers by the patterns that they read. A look-up costs nothing for those that it does not concern."""

    def __init__(self, state: Evaluator) -> None:
        self._state = state  # Its problem may gain objects.
        # By name, then by the places that hold objects, then by those objects.
        self._index: dict[
            str, dict[tuple[int, ...], dict[tuple[object, ...], dict[tuple[T, ReadPattern], None]]]
        ]
        self._index = {}

    def add(self, reader: T, pattern: ReadPattern) -> None:
        self._bucket(pattern)[reader, pattern] = None

    def remove(self, reader: T, pattern: ReadPattern) -> None:
        self._bucket(pattern).pop((reader, pattern), None)

    def of(self, atom: Atom, is_number: bool) -> Iterator[tuple[T, ReadPattern]]:
        """Each reader of this fact or function term, with its pattern."""
        for places, buckets in self._index.get(atom.predicate, {}).items():
            for reader, pattern in buckets.get(tuple(atom.args[i : i + 1] for i in places), ()):
                if (pattern.needed is None) == is_number and self._fits(pattern, atom):
                    yield reader, pattern

    def _fits(self, pattern: ReadPattern, atom: Atom) -> bool:
        return all(
            isinstance(wanted, str) or arg in self._state.problem.objects_of(wanted.types)
            for wanted, arg in zip(pattern.args, atom.args, strict=False)
        )

    def _bucket(self, pattern: ReadPattern) -> dict[tuple[T, ReadPattern], None]:
        places = tuple(i for i, arg in enumerate(pattern.args) if isinstance(arg, str))
        buckets = self._index.setdefault(pattern.name, {}).setdefault(places, {})
        return buckets.setdefault(tuple(pattern.args[i : i + 1] for i in places), {})
