"""A state that can be told from others, and listed, without a walk over its facts."""

from __future__ import annotations

from collections.abc import Container, Iterable

from nsplan.atom import Atom
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.database import Facts, Row
from nsplan.pddl.state.state import State


class _TrackedFacts(Facts):
    """Also keeps the facts that are not derived as one set, with a hash."""

    def __init__(self, atoms: Iterable[Atom], derived: Container[str]) -> None:
        super().__init__()
        self._derived = derived
        self.true: set[Atom] = set()
        self.hash = 0
        for atom in atoms:
            self.add(*atom)

    def add(self, predicate: str, args: Row) -> bool:
        return super().add(predicate, args) and self._flip(Atom(predicate, args))

    def remove(self, predicate: str, args: Row) -> bool:
        return super().remove(predicate, args) and self._flip(Atom(predicate, args))

    def _flip(self, atom: Atom) -> bool:
        if atom.predicate not in self._derived:
            self.true ^= {atom}
            self.hash ^= hash(str(atom))  # The hashes of tuples cancel out more often.
        return True


class TrackedState(State):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.facts = self._tracked = _TrackedFacts(problem.sorted_init, problem.domain.derived)
        self._numbers_hash = 0

    def state(self) -> frozenset[Atom]:
        return frozenset(self._tracked.true)

    @property
    def facts_fingerprint(self) -> int:
        """Equal for equal facts."""
        return self._tracked.hash

    @property
    def fingerprint(self) -> tuple[int, int, int]:
        """Equal for equal facts and numbers, where the rules have come equally far."""
        return (
            self._tracked.hash,
            self._numbers_hash,
            self.rules.fingerprint + 3 * self.preferences.fingerprint,
        )

    def _store(self, term: Atom, value: float | None) -> None:
        self._numbers_hash ^= hash(f"{term}{self.values.get(term)}") ^ hash(f"{term}{value}")
        super()._store(term, value)
