"""A lower bound on the cost that is left, worked out once for a task and then looked up for each state.

A zone is a set of facts of which every goal state has one. From a state that has none, some operator must
lead into the zone from outside. Zones are grown backward from the goals, as in LM-cut, and share out the
operators' costs, so their prices add up to a consistent bound.
"""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.budget import checkpoint
from nsplan.planners.search.space import GroundStateSpace, Unions, bits_of, transposed

# More would cost each state more than they save.
_MOST_ZONES = 128
# With more, growing the zones takes longer than a brief search.
_MOST_OPERATORS = 2000


def can_be_bounded(space: GroundStateSpace) -> bool:
    return space.is_plain and len(space.task.operators) <= _MOST_OPERATORS


class LowerBound(dict[int, float]):
    """For a set of zones that a state has reached, the price of the others; filled as sets turn up."""

    def __init__(self, space: GroundStateSpace, costs: Sequence[float]) -> None:
        zones = _Zones(space, costs).grown()
        self.reached = Unions(transposed([zone for zone, _ in zones], space.task.width)).of
        self._priced: dict[float, int] = {}
        for index, (_, price) in enumerate(zones):
            self._priced[price] = self._priced.get(price, 0) | 1 << index

    def __missing__(self, reached: int) -> float:
        total = 0.0
        for price, zones in self._priced.items():
            total += price * (zones & ~reached).bit_count()
        self[reached] = total
        return total


class _Zones:
    def __init__(self, space: GroundStateSpace, costs: Sequence[float]) -> None:
        self._space, self._left = space, list(costs)
        self._spent = sum(1 << index for index, cost in enumerate(costs) if not cost)
        self._reachable = 0
        self._layers: list[int] = []
        self._found: list[tuple[int, float]] = []

    def grown(self) -> list[tuple[int, float]]:
        """Each zone with its price. What the start lacks is priced first, and then what may be undone."""
        goal = self._space.task.goal.needs
        while len(self._found) < _MOST_ZONES:
            self._layers, count = self._distances(), len(self._found)
            self._grow(goal & ~self._layers[-1], until=self._space.start)
            if len(self._found) == count:
                break
        self._grow(goal, until=0)
        return self._found

    def _grow(self, goals: int, until: int) -> None:
        zones = [1 << goal for layer in self._layers for goal in bits_of(goals & layer)]
        for zone in zones:
            checkpoint()
            zone, entries = self._closed(zone, until)
            if entries and len(self._found) < _MOST_ZONES:
                self._found.append((zone, self._charge(entries)))
                zones.append(zone)

    def _closed(self, zone: int, until: int) -> tuple[int, int]:
        """The zone, widened until every way into it has some cost left, and those ways."""
        space, operators = self._space, self._space.task.operators
        while not zone & until:
            entries = space.added_by.of(zone) & ~space.needed_by.of(zone) & self._reachable
            if not (free := entries & self._spent):
                return zone, entries
            for index in bits_of(free):
                if not (needs := operators[index].needs):
                    return zone, 0
                if not needs & zone:
                    zone |= self._farthest(needs)
        return zone, 0

    def _farthest(self, facts: int) -> int:
        for layer in self._layers:
            if found := facts & layer:
                return found & -found
        return facts & -facts

    def _charge(self, entries: int) -> float:
        left, indexes = self._left, list(bits_of(entries))
        price = min(left[index] for index in indexes)
        for index in indexes:
            left[index] -= price
            if not left[index]:
                self._spent |= 1 << index
        return price

    def _distances(self) -> list[int]:
        """The facts by how many unspent operators away they are if nothing is deleted, the farthest first."""
        space = self._space
        layers: list[int] = []
        everything, operators = (1 << space.task.width) - 1, (1 << len(self._left)) - 1
        reached, known = space.start, 0
        while reached != known or not layers:
            checkpoint()
            enabled = operators & ~space.needed_by.of(everything ^ reached)
            self._reachable |= enabled
            if free := space.adds.of(enabled & self._spent) & ~reached:
                reached |= free
            else:
                layers.append(reached ^ known)
                known, reached = reached, reached | space.adds.of(enabled)
        return layers[::-1]
