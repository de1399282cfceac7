"""What the lags and windows imply for each task, and a makespan that no schedule can beat."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.planners.scheduling.network import GAP, NEVER, Network, Point, Resource, task_of

# An earlier task, a later one, and the least time between their starts.
Lag = tuple[int, int, int]


class Bounds(NamedTuple):
    heads: list[int]
    """Each task's earliest start."""
    tails: list[int]
    """The least time from its start to the end of the plan."""
    latest: list[int]
    """Its latest start, or `NEVER`."""
    makespan: int


def pushed(network: Network, tasks: Sequence[int], lags: Sequence[Lag], starts: list[int]) -> bool:
    """Put the tasks off until the lags and windows are kept. False if they cannot be."""
    confined = [task for task in tasks if task in network.windows]
    for _ in range(len(tasks) + sum(len(network.windows[task]) for task in confined) * len(tasks) + 1):
        for task in confined:
            starts[task] = network.opening(task, starts[task])
        if not _relaxed(lags, starts) or any(starts[task] >= NEVER for task in confined):
            return all(starts[task] < NEVER // 2 for task in tasks)
        checkpoint()
    return False


def _relaxed(lags: Iterable[Lag], starts: list[int]) -> bool:
    moved = False
    for earlier, later, lag in lags:
        if starts[earlier] + lag > starts[later]:
            starts[later], moved = starts[earlier] + lag, True
    return moved


def bounds_of(network: Network) -> Bounds | None:
    """None if no schedule keeps the lags and windows."""
    tasks, lags = range(len(network.durations)), sorted((*pair, lag) for pair, lag in network.lags.items())
    if not pushed(network, tasks, lags, heads := [0] * len(tasks)):
        return None
    backward = [(later, earlier, lag) for earlier, later, lag in reversed(lags)]
    tails = [network.durations[task] if task < network.steps else -GAP for task in tasks]
    urgency = [-network.windows[task][-1][1] if task in network.windows else -NEVER for task in tasks]
    while _relaxed(backward, tails) | _relaxed(backward, urgency):
        checkpoint()
    latest = [NEVER if -time > NEVER // 2 else -time for time in urgency]
    bounds = Bounds(heads, tails, latest, network.makespan(heads))
    onward = defaultdict[int, list[tuple[int, int]]](list)
    for earlier, later, lag in lags:
        onward[earlier].append((later, lag))
    busiest = max((_busy(network, bounds, r, onward) for r in network.resources if not r.is_brief), default=0)
    return bounds._replace(makespan=max(bounds.makespan, busiest))


def _busy(
    network: Network, bounds: Bounds, resource: Resource, onward: dict[int, list[tuple[int, int]]]
) -> int:
    """The wait for its first use, all of its work, and what must follow its last use."""
    closed = [(a, b, amount) for a, b, amount in resource.holdings if a is not None and b is not None]
    if not closed:
        return 0
    lengths = sorted(_least_span(network, a, b, onward) + GAP for a, b, _ in closed)
    work = sum((_least_span(network, a, b, onward) + GAP) * amount for a, b, amount in closed)
    # Some unit serves at least its share of the holdings, one after another.
    turns = -(-len(closed) // max(1, resource.capacity // min(amount for _, _, amount in closed)))
    head = min(network.time(take, bounds.heads) for take, _, _ in closed)
    tail = min(bounds.tails[task_of(release)] - network.offset(release) for _, release, _ in closed)
    return head + max(work // resource.capacity, sum(lengths[:turns])) - GAP + tail


def _least_span(
    network: Network, take: Point, release: Point, onward: dict[int, list[tuple[int, int]]]
) -> int:
    """By the chains of lags that run forward through the plan as it was found."""
    first, last = task_of(take), task_of(release)
    distance, waiting = {first: 0}, [first]
    while waiting and (task := heapq.heappop(waiting)) != last:
        for later, lag in onward[task]:
            if task < later <= last:
                if later not in distance:
                    heapq.heappush(waiting, later)
                distance[later] = max(distance[task] + lag, distance.get(later, -NEVER))
    return max(0, distance.get(last, -NEVER) + network.offset(release) - network.offset(take))
