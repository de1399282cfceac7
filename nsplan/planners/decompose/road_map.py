"""The fixed relations among objects of one type, seen as maps: the ways between places."""

from __future__ import annotations

from collections.abc import Iterable

from nsplan.pddl import Problem
from nsplan.pddl.state.database import Facts

# A direction is the position, in a link, of the place that is left.
_FORWARD, _BACKWARD = 0, 1


class RoadMap:
    """The static two-place predicates whose facts chain, as links between places do."""

    def __init__(self, problem: Problem, facts: Facts) -> None:
        self._facts, domain = facts, problem.domain
        self.predicates = [
            name
            for name, parameters in domain.predicates.items()
            if name not in domain.fluents and len(parameters) == 2 and self._is_chained(name)
        ]

    def between(self, names: Iterable[str]) -> list[str]:
        """The places on shortest ways that join these objects, in either direction."""
        names, found = list(names), list[str]()
        for predicate in self.predicates:
            places = [
                n for n in names if self._next(predicate, n, _FORWARD) or self._next(predicate, n, _BACKWARD)
            ]
            if len(places) < 2:
                continue
            for direction in (_FORWARD, _BACKWARD):
                came_from = self._search(predicate, places[0], set(places), direction)
                for place in places:
                    while came_from.get(place, place) != place:
                        place = came_from[place]
                        found.append(place)
        return found

    def next_in_line(self, name: str) -> list[str]:
        """Its neighbours where it is one of a chain, as a level is."""
        sides = [[self._next(p, name, _FORWARD), self._next(p, name, _BACKWARD)] for p in self.predicates]
        return [other for both in sides if max(map(len, both)) == 1 for side in both for other in side]

    def _is_chained(self, predicate: str) -> bool:
        """Whether one link starts where another ends."""
        return any(self._next(predicate, end, _FORWARD) for _, end in self._facts.tables[predicate])

    def _next(self, predicate: str, place: str, direction: int) -> list[str]:
        rows = self._facts.index(predicate, (direction,)).get((place,), ())
        return [row[1 - direction] for row in rows]

    def _search(self, predicate: str, start: str, targets: set[str], direction: int) -> dict[str, str]:
        """Breadth first, until every target is found. Gives each place's predecessor."""
        came_from, queue, missing = {start: start}, [start], targets - {start}
        for place in queue:
            if not missing:
                break
            for neighbour in self._next(predicate, place, direction):
                if neighbour not in came_from:
                    came_from[neighbour] = place
                    queue.append(neighbour)
                    missing.discard(neighbour)
        return came_from
