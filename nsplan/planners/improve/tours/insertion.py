"""Finds where two chores of one traveller fit most cheaply among the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nsplan.pddl import Atom
from nsplan.planners.improve.tours.chores import Chore
from nsplan.planners.improve.tours.effort import Effort
from nsplan.planners.improve.tours.roads import Roads

Levels = Mapping[Atom, str]
_WORK_PER_CHORE, _WORK_PER_GAP, _WORK_PER_LOOK = 1.5, 2.5, 0.4


class Insertion(NamedTuple):
    """`first` goes before the chore with the index `start`, and `second` before that with `end`."""

    cost: float
    first: Chore
    start: int
    second: Chore
    end: int


class _Gap(NamedTuple):
    """Between two stops of a traveller: the indexes, and what it costs to do either chore or both there."""

    indexes: range
    first: float
    second: float
    both: float


class Remainder:
    """Chores from which some were taken out. The last has no step, and says how things must end."""

    def __init__(self, chores: Sequence[Chore], places: Mapping[Atom, str], roads: Roads, effort: Effort):
        effort.spend(len(chores) * _WORK_PER_CHORE)
        self.chores, self._places, self._roads, self._effort = chores, places, roads, effort
        self._stops: defaultdict[Atom, list[tuple[int, str | None]]] = defaultdict(list)
        for index, chore in enumerate(chores):
            for traveller, place in chore.stops.items():
                self._stops[traveller].append((index, place))
        self._states = self._progressed()
        self._needs = self._regressed()
        self._levels: list[Levels] = []

    @property
    def is_whole(self) -> bool:
        """Whether nothing is missing."""
        return len(self._states) > len(self.chores)

    def count(self, levels: Levels) -> Levels | None:
        """Follow the counters from these levels to their last, unless one cannot turn."""
        for chore in self.chores:
            self._levels.append(levels)
            if chore.counter:
                if (level := chore.turns.get(levels.get(chore.counter, ""))) is None:
                    return None
                levels = {**levels, chore.counter: level}
        return levels

    def _progressed(self) -> list[int]:
        """The state before each chore, up to the first that cannot be done."""
        states = [state := 0]
        for chore in self.chores:
            if state & chore.reads != chore.wants:
                break
            states.append(state := state & ~chore.writes | chore.sets)
        return states

    def _regressed(self) -> dict[int, tuple[int, int]]:
        """By index, what the chores from there on read and want, as far back as any state would do."""
        needs, reads, wants = {}, 0, 0
        for index in reversed(range(len(self.chores))):
            chore = self.chores[index]
            if (wants ^ chore.sets) & reads & chore.writes:
                break
            reads &= ~chore.writes
            if (wants ^ chore.wants) & reads & chore.reads:
                break
            needs[index] = reads, wants = reads | chore.reads, wants & reads | chore.wants
        return needs

    def cheapest(self, first: Chore, second: Chore, below: float) -> Insertion | None:
        """The cheapest way to do both in this order, if it adds less than `below`."""
        if (own := first.cost + second.cost) >= below:
            return None
        gaps, best = self._gaps(first, second), None
        for number in sorted(range(len(gaps)), key=lambda number: gaps[number].first):
            gap = gaps[number]
            if own + gap.first >= below:
                break
            if (start := self._earliest(first, gap.indexes)) is None:
                continue
            ends = [(own + gap.both, range(start, gap.indexes.stop))]
            ends += [(own + gap.first + later.second, later.indexes) for later in gaps[number + 1 :]]
            self._effort.spend(len(ends) * _WORK_PER_LOOK)
            if found := self._best_end(first, start, second, [end for end in ends if end[0] < below]):
                best, below = found, found.cost
        return best

    def _gaps(self, first: Chore, second: Chore) -> list[_Gap]:
        ((traveller, one),), (other,) = first.stops.items(), second.stops.values()
        between, stops = self._roads.distances(traveller).between, self._stops[traveller]
        self._effort.spend((len(stops) + 1) * _WORK_PER_GAP)
        gaps, start, origin, across = [], 0, self._places[traveller], between(one, other)
        for index, target in (*stops, (len(self.chores) - 1, None)):
            there, back = between(origin, one) - (direct := between(origin, target)), between(other, target)
            costs = (
                there + between(one, target),
                between(origin, other) + back - direct,
                there + across + back,
            )
            gaps.append(_Gap(range(start, index + 1), *costs))
            start, origin = index + 1, target or origin
        return gaps

    def _earliest(self, chore: Chore, indexes: range) -> int | None:
        states = self._states[indexes.start : indexes.stop]
        return next((i for i, s in enumerate(states, indexes.start) if s & chore.reads == chore.wants), None)

    def _best_end(
        self, first: Chore, start: int, second: Chore, ends: list[tuple[float, range]]
    ) -> Insertion | None:
        """Do `first`, and go on with the others for as long as they can be done, trying `second`."""
        counter, best, index = first.counter, None, start
        level = first.turns.get(self._levels[start].get(counter, "")) if counter else ""
        state = self._states[start] & ~first.writes | first.sets
        for cost, indexes in ends:
            while index < indexes.stop and level is not None:
                if (
                    index in indexes
                    and not (best and best.cost <= cost)
                    and self._fits(second, index, state, level)
                ):
                    best = Insertion(cost, first, start, second, index)
                chore, index = self.chores[index], index + 1
                if state & chore.reads != chore.wants:
                    level = None
                elif counter and chore.counter == counter:
                    level = chore.turns.get(level)
                state = state & ~chore.writes | chore.sets
        self._effort.spend((index - start) * _WORK_PER_LOOK)
        return best

    def _fits(self, chore: Chore, index: int, state: int, level: str) -> bool:
        """Whether the chore can be done, and leaves things as the chores from `index` on need them."""
        if state & chore.reads != chore.wants or index not in self._needs:
            return False
        if chore.counter and chore.turns.get(level) != self._levels[index].get(chore.counter):
            return False
        reads, wants = self._needs[index]
        return (state & ~chore.writes | chore.sets) & reads == wants
