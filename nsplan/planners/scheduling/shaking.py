"""Shortens a schedule by packing it against its end and then against its start, with a little noise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from random import Random

from nsplan.planners.scheduling.listing import Lister
from nsplan.planners.scheduling.network import GAP, Holding, Network, Point

# The first rounds gain most without noise.
_CALM_ROUNDS = 2
# The noise in a round, in mean durations of a piece of work, is one of these.
_NOISES = (0.5, 1, 2)
# A schedule this much longer than the last is still worked on, to get out of a rut.
_TOLERATED = 1.005


def shaken(network: Network, starts: list[int]) -> Iterator[list[int]]:
    """The best schedule after each round, for ever, and the same on every run. It may miss deadlines."""
    forward = Lister(network.without_deadlines())
    backward = Lister(_mirrored(network, network.makespan(starts) + GAP).without_deadlines())
    random, durations = Random(0), network.durations
    best, mean = starts, sum(durations) / len(forward.pieces)

    def packed(lister: Lister, other_way: Sequence[int], noise: float) -> list[int] | None:
        ends = (start + duration for start, duration in zip(other_way, durations, strict=True))
        return lister.schedule([(round(random.gauss(0, noise)) - end, 0) for end in ends])

    for number in count():
        against_end = packed(backward, starts, random.choice(_NOISES) * mean * (number >= _CALM_ROUNDS))
        if against_end and (found := packed(forward, against_end, 0)):
            (lateness, makespan), (was_late, took) = network.score(found), network.score(starts)
            if (lateness, makespan) <= (was_late * _TOLERATED, took * _TOLERATED):
                starts = found
                best = min(best, found, key=network.score)
        yield best


def _mirrored(network: Network, end: int) -> Network:
    """The same problem with time running back from `end`."""

    def flipped(point: Point | None) -> Point | None:
        return None if point is None else point ^ 1

    lengths = network.durations
    windows = {
        task: [
            (max(0, end - lengths[task] - last), end - lengths[task] - first) for first, last in spans[::-1]
        ]
        for task, spans in network.windows.items()
    }
    return Network(
        network.steps,
        lengths,
        [-network.ranks[point ^ 1] for point in range(len(network.ranks))],
        {(b, a): lag + lengths[b] - lengths[a] for (a, b), lag in network.lags.items()},
        windows,
        [
            replace(resource, holdings=[Holding(flipped(b), flipped(a), n) for a, b, n in resource.holdings])
            for resource in network.resources
        ],
    )
