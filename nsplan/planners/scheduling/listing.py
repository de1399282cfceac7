"""A quick scheduler: one piece of work after another goes into the earliest gaps that fit it.

A piece has both the step that takes a resource and the step that gives it back, so nothing can deadlock.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import networkx as nx

from nsplan.budget import checkpoint
from nsplan.planners.scheduling.bounds import Bounds, pushed
from nsplan.planners.scheduling.loads import Load
from nsplan.planners.scheduling.network import GAP, NEVER, Holding, Network, Point, Resource, task_of

# A piece whose steps still push each other after this many tries for each step in all does not fit.
_TRIES = 20


def quick_schedules(network: Network, bounds: Bounds) -> Iterator[list[int]]:
    """Start times by a few rules of priority. Resources keep the order that they had where those fail."""
    tasks = range(len(network.durations))
    priorities = [
        [(network.ranks[2 * task], 0) for task in tasks],
        [(bounds.latest[task], -bounds.tails[task]) for task in tasks],
        [(bounds.latest[task], bounds.heads[task] - bounds.tails[task]) for task in tasks],
    ]
    if network.windows:
        priorities.append([(bounds.latest[task], network.ranks[2 * task]) for task in tasks])
    open_ended = [r for r in network.resources if any(None in holding[:2] for holding in r.holdings)]
    for fixed in dict.fromkeys([(), tuple(open_ended), tuple(network.resources)]):
        settled = network.settled(fixed, network.ranks.__getitem__)
        lister, found = Lister(settled), False
        for starts in filter(
            None, map(lister.schedule, priorities if settled.has_choice else priorities[-1:])
        ):
            found = True
            yield starts
        if found:
            return


def in_order(network: Network, when: Callable[[Point], int], staggered: bool = False) -> list[int] | None:
    """The earliest starts that keep this order on each resource. If `staggered`, no two points coincide."""
    ordered = network.settled(network.resources, when)
    if staggered:
        ordered.keep_apart(range(2 * network.steps))
    return Lister(ordered).schedule([(when(2 * task), 0) for task in range(len(network.durations))])


class Lister:
    def __init__(self, network: Network) -> None:
        self._network = network
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(len(network.durations)))
        graph.add_edges_from(network.lags)
        for take, release, _ in (holding for resource in network.resources for holding in resource.holdings):
            if take is not None and release is not None:
                graph.add_edge(task_of(release), task_of(take))
        self.pieces = sorted(sorted(piece) for piece in nx.strongly_connected_components(graph))
        self._piece_of = {task: index for index, piece in enumerate(self.pieces) for task in piece}
        self._holdings: list[list[tuple[Resource, Holding]]] = [[] for _ in self.pieces]
        inner = Network(network.steps, network.durations, network.ranks, dict(network.lags))
        for resource in network.resources:
            self._deal(resource, inner)
        self._inside: list[list[tuple[int, int, int]]] = [[] for _ in self.pieces]
        self._onward: list[list[tuple[int, int, int]]] = [[] for _ in self.pieces]
        for (earlier, later), lag in sorted(inner.lags.items(), key=lambda e: inner.ranks[2 * e[0][0]]):
            piece = self._piece_of[earlier]
            (self._inside if piece == self._piece_of[later] else self._onward)[piece].append(
                (earlier, later, lag)
            )

    def _deal(self, resource: Resource, inner: Network) -> None:
        """Give each piece its holdings. Among themselves they keep the order that they had."""
        own = defaultdict[int, list[Holding]](list)
        for holding in resource.holdings:
            if (point := holding.release if holding.take is None else holding.take) is not None:
                own[self._piece_of[task_of(point)]].append(holding)
        for piece, holdings in own.items():
            self._holdings[piece] += [(resource, holding) for holding in holdings]
            if len(holdings) > 1 and not resource.is_brief:
                for release, take in (
                    Resource(resource.capacity, holdings).handovers(inner.ranks.__getitem__) or ()
                ):
                    inner.order(release, take, GAP)

    def schedule(self, priority: Sequence[tuple[int, int]]) -> list[int] | None:
        """The lowest goes first. None if some piece finds no place."""
        starts, loads = [0] * len(self._network.durations), {r: Load(r) for r in self._network.resources}
        keys = [(min(priority[task] for task in piece), index) for index, piece in enumerate(self.pieces)]
        awaited = [0] * len(keys)
        for _, later, _ in (lag for lags in self._onward for lag in lags):
            awaited[self._piece_of[later]] += 1
        ready, blocked = sorted(key for key in keys if not awaited[key[1]]), list[int]()
        while ready:
            _, piece = heapq.heappop(ready)
            if not self._place(piece, starts, loads):
                blocked.append(piece)
                continue
            for earlier, later, lag in self._onward[piece]:
                starts[later] = max(starts[later], starts[earlier] + lag)
                awaited[other := self._piece_of[later]] -= 1
                if not awaited[other]:
                    heapq.heappush(ready, keys[other])
            while blocked and any(holding.take is None for _, holding in self._holdings[piece]):
                heapq.heappush(ready, keys[blocked.pop()])
        return None if blocked else starts

    def _place(self, piece: int, starts: list[int], loads: dict[Resource, Load]) -> bool:
        """Put its steps off until all that they hold fits."""
        tasks = self.pieces[piece]
        before = [starts[task] for task in tasks]
        for _ in range(_TRIES * len(starts)):
            checkpoint()
            if not pushed(self._network, tasks, self._inside[piece], starts):
                break
            if self._book(piece, starts, loads):
                return True
        for task, start in zip(tasks, before, strict=True):
            starts[task] = start
        return False

    def _book(self, piece: int, starts: list[int], loads: dict[Resource, Load]) -> bool:
        """Book all of its holdings, or else none, and put off the steps whose holdings did not fit."""
        network, booked, delays = self._network, [], []
        for resource, (take, release, amount) in sorted(
            self._holdings[piece], key=lambda h: h[1].take is not None
        ):
            load, end = loads[resource], NEVER if release is None else network.time(release, starts) + GAP
            if take is None:
                booking = end, NEVER, -amount
            else:
                begin = network.time(take, starts)
                is_rigid = release is not None and task_of(take) == task_of(release)
                if (free := load.first_fit(begin, end, amount, is_rigid)) > begin:
                    delays.append((task_of(take), free if free == NEVER else free - network.offset(take)))
                    continue
                booking = begin, end, amount
            load.add(*booking)
            booked.append((load, booking))
        for load, (begin, end, amount) in booked if delays else ():
            load.add(begin, end, -amount)
        for task, start in delays:
            starts[task] = max(starts[task], start)
        return not delays
