"""Local search on a list of chores: a few that belong together are taken out, and put back more cheaply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from nsplan.pddl import Atom, Step
from nsplan.planners.improve.tours.chores import Chore, Chores
from nsplan.planners.improve.tours.effort import Effort
from nsplan.planners.improve.tours.insertion import Insertion, Remainder
from nsplan.planners.improve.tours.roads import Roads

# A chore alone; taking a thing and leaving it; and the same with a change of traveller on the way.
_ERRAND_LENGTHS = (2, 4, 1)
# A smaller relative saving is floating-point noise.
_LEAST_SAVING = 1e-9
_ENCOURAGEMENT = 1.25
_WORK_PER_LOOK, _WORK_PER_PLACE = 0.1, 3


class Tour:
    """Holds the best order so far. Travel between the chores is implied, and takes the cheapest way."""

    def __init__(self, order: list[Chore], chores: Chores, roads: Roads, effort: Effort) -> None:
        self.order, self._chores, self._roads, self._effort = order, chores, roads, effort
        whole = Remainder(order, chores.places, roads, effort)
        self._last_levels = whole.count(chores.levels)
        self.is_sound = whole.is_whole and self._last_levels is not None
        for traveller in dict.fromkeys(traveller for chore in order for traveller in chore.stops):
            roads.distances(traveller)  # Or `steps` could take far more than the effort.

    def improve(self, patience: float) -> None:
        """Ends when no errand can be done more cheaply, or with `OutOfEffort`.

        It also ends after `patience` work without a gain. Each gain adds a quarter to that.
        """
        is_better, at_last_gain = True, self._effort.spent
        while is_better:
            is_better = False
            for chore in self.order[:-1]:
                index = next((i for i, other in enumerate(self.order) if other is chore), None)
                if index is not None and any(map(self._redo, self._errands(index))):
                    is_better, at_last_gain, patience = True, self._effort.spent, patience * _ENCOURAGEMENT
                elif self._effort.spent - at_last_gain > patience:
                    return

    def steps(self) -> list[Step]:
        places, levels, steps = dict(self._chores.places), dict(self._chores.levels), []
        for chore in self.order:
            for traveller, place in chore.stops.items():
                steps += self._roads.way(traveller, places[traveller], place)
                places[traveller] = place
            if chore.counter:
                steps.append(self._chores.at_level(chore, levels[chore.counter]))
                levels[chore.counter] = chore.turns[levels[chore.counter]]
            elif chore.step:
                steps.append(chore.step)
        return steps

    def _errands(self, index: int) -> Iterator[list[int]]:
        """Chains of chores from this one on, in which each uses up what the one before it made."""
        chain = [index]
        for later in range(index + 1, len(self.order) - 1):
            if self.order[later].reads & self.order[later].writes & self.order[chain[-1]].writes:
                chain.append(later)
                if len(chain) == max(_ERRAND_LENGTHS):
                    break
        self._effort.spend(len(self.order) * _WORK_PER_LOOK)
        return (chain[:length] for length in _ERRAND_LENGTHS if length <= len(chain))

    def _redo(self, errand: list[int]) -> bool:
        return self._put_back(errand) or (len(errand) == 2 and self._meet_elsewhere(*errand))

    def _meet_elsewhere(self, one: int, other: int) -> bool:
        """Where one traveller leaves something for another, try the places on either's way."""
        pair = self.order[one], self.order[other]
        stops = {**pair[0].stops, **pair[1].stops}
        if not (len(stops) == 2 and len(pair[0].stops) == len(pair[1].stops) == len({*stops.values()}) == 1):
            return False
        (giver, here), (taker, _) = stops.items()
        ways = [
            (self._roads.distances(t), self._stops_around(t, [i])) for t, i in ((giver, one), (taker, other))
        ]

        def travel(place: str) -> float:
            return sum(
                distances.between(way[0][1], place) + sum(distances.between(place, p) for _, p in way[2:])
                for distances, way in ways
            )

        shared = [place for place in ways[0][0][here] if place in ways[1][0][here]]
        self._effort.spend(len(shared) * _WORK_PER_PLACE)
        place = min(shared, key=travel)
        first, second = (self._chores.renamed(chore, {here: place}) for chore in pair)
        before = travel(here) + pair[0].cost + pair[1].cost
        if not (first and second) or travel(place) + first.cost + second.cost >= before * (1 - _LEAST_SAVING):
            return False
        order = list(self.order)
        order[one], order[other] = first, second
        whole = Remainder(order, self._chores.places, self._roads, self._effort)
        is_sound = whole.is_whole and whole.count(self._chores.levels) == self._last_levels
        if is_better := is_sound and {**first.stops, **second.stops} == dict.fromkeys(stops, place):
            self.order = order
        return is_better

    def _put_back(self, errand: list[int]) -> bool:
        taken = [self.order[index] for index in errand]
        first, last = taken[0], taken[-1] if len(taken) > 1 else Chore(None, taken[0].stops)
        if len(first.stops) != 1 or len(last.stops) != 1 or (first.counter is None) != (last.counter is None):
            return False
        saving = (self._travel_saved(errand) + sum(chore.cost for chore in taken)) * (1 - _LEAST_SAVING)
        if saving <= first.cost + last.cost:
            return False
        order = [chore for index, chore in enumerate(self.order) if index not in errand]
        rest = Remainder(order, self._chores.places, self._roads, self._effort)
        if rest.count(self._chores.levels) != self._last_levels:
            return False
        if not rest.is_whole:
            if (best := self._cheapest(rest, first, last, saving)) is None:
                return False
            order[best.end : best.end] = [best.second] if best.second.step else []
            order.insert(best.start, best.first)
        self.order = order
        return True

    def _cheapest(self, rest: Remainder, first: Chore, last: Chore, below: float) -> Insertion | None:
        (own,), (other,), best = first.stops, last.stops, None
        for traveller in self._chores.places:
            if traveller.predicate == own.predicate == other.predicate:
                one = self._chores.handed_over(first, own, traveller)
                two = one and self._chores.handed_over(last, other, traveller)
                if one and two and one.counter == two.counter and (found := rest.cheapest(one, two, below)):
                    best, below = found, found.cost * (1 - _LEAST_SAVING)
        return best

    def _travel_saved(self, errand: Sequence[int]) -> float:
        saved = 0.0
        for traveller in dict.fromkeys(name for index in errand for name in self.order[index].stops):
            stops = self._stops_around(traveller, errand)
            between = self._roads.distances(traveller).between
            saved += sum(between(a, b) for a, b in pairwise(place for _, place in stops))
            saved -= sum(between(a, b) for a, b in pairwise(p for index, p in stops if index not in errand))
        return saved

    def _stops_around(self, traveller: Atom, errand: Sequence[int]) -> list[tuple[int, str]]:
        """The traveller's stops, from the last before the errand to the first after it."""
        start, end = errand[0], errand[-1] + 1
        self._effort.spend(_WORK_PER_PLACE + (end - start) * _WORK_PER_LOOK)

        def stops(indexes: Iterable[int]) -> Iterator[tuple[int, str]]:
            return ((i, self.order[i].stops[traveller]) for i in indexes if traveller in self.order[i].stops)

        before = next(stops(reversed(range(start))), (-1, self._chores.places[traveller]))
        return [before, *stops(range(start, end)), *islice(stops(range(end, len(self.order))), 1)]
