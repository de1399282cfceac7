"""Orders the uses of one variable. If it keeps coming back to one value, it is a lock.

Each excursion from that value finds it as it did before, whichever came first. So they may go in any order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, pairwise, product
from statistics import fmean
from typing import NamedTuple

from nsplan.planners.scheduling.network import Holding, Network, Resource, task_of
from nsplan.planners.scheduling.trace import Access, Trace


class _Use(NamedTuple):
    access: Access
    changes: bool
    value: Hashable


class _Excursion(NamedTuple):
    uses: list[_Use]
    holding: Holding


def order_uses(trace: Trace, history: Sequence[Access], initial: Hashable) -> None:
    """Keep what each access finds, and the last value, with as few orderings as that needs."""
    network, uses = trace.network, list(_uses(history, initial))
    if _is_changed_midway(network, uses):
        keep_order(network, history)
        return
    if any(use.access.writes and (not use.changes or use.access.delta is not None) for use in uses):
        network.keep_apart(access.first for access in history if access.first == access.last)
    commonest = Counter([initial, *(use.value for use in uses if use.changes)]).most_common(2)
    options = [_split(uses, initial, rest) for rest, count in commonest if count > 1]
    best = max(options, key=lambda option: _kinship(trace, option[0]), default=None)
    if best is None or not _share(network, *best):
        _chain(network, uses)


def keep_order(network: Network, history: Sequence[Access]) -> None:
    """Every write stays on its side of every other access."""
    ends = [Access(p, p, writes=a.writes) for a in history for p in dict.fromkeys((a.first, a.last))]
    ends.sort(key=lambda access: (network.ranks[access.first], access.writes != access.first & 1))
    _chain(network, [_Use(access, access.writes, None) for access in ends])


def _uses(history: Sequence[Access], value: Hashable) -> Iterator[_Use]:
    for access in history:
        before, value = value, access.value if access.writes else value
        yield _Use(access, value != before, value)


def _is_changed_midway(network: Network, uses: list[_Use]) -> bool:
    """Whether it changes under an `over all` condition that reads it."""
    protected_until = -1
    for access, changes, _ in uses:
        if changes and network.ranks[access.first] < protected_until:
            return True
        if access.first != access.last:
            protected_until = max(protected_until, network.ranks[access.last])
    return False


def _chain(network: Network, uses: Sequence[_Use]) -> None:
    """Causal links: readers stay between the changes around them. Sums that read nothing commute."""

    def kind(use: _Use) -> Hashable:
        if not use.changes:
            return "read"
        return "sum" if use.access.delta is not None and not use.access.reads else use.access.first

    groups = [[use.access for use in group] for _, group in groupby(uses, kind)]
    for before, after in pairwise(groups):
        for earlier, later in product(before, after):
            network.order(earlier.last, later.first)


def _split(uses: list[_Use], value: Hashable, rest: Hashable) -> tuple[list[_Excursion], list[Access]]:
    """The excursions from the value `rest`, and the accesses between them."""
    excursions, readers = list[_Excursion](), list[Access]()
    away, take = list[_Use](), None
    for use in uses:
        if value == rest == use.value:
            readers.append(use.access)
            continue
        if value == rest:
            take = use.access.first
        away.append(use)
        if (value := use.value) == rest:
            excursions.append(_Excursion(away, Holding(take, use.access.last)))
            away = []
    return [*excursions, _Excursion(away, Holding(take, None))] if away else excursions, readers


def _kinship(trace: Trace, excursions: list[_Excursion]) -> float:
    """At a lock's true resting value, what takes it and what gives it back are one piece of work."""
    ends = [(take, release) for _, (take, release, _) in excursions]
    return fmean([trace.kinship(a, b) for a, b in ends if a is not None and b is not None] or [-1])


def _share(network: Network, excursions: list[_Excursion], readers: list[Access]) -> bool:
    """Add the lock, which readers may hold together. False if there is no choice, or no lock after all."""
    holdings, shared = _holdings(excursions, readers)
    capacity = max(len(shared), 1)
    holdings = [holding._replace(amount=capacity) for holding in holdings]
    closed = [holding for holding in holdings if None not in (holding.take, holding.release)]
    if (
        not closed
        or len(closed + shared) < 2
        or not network.is_feasible(Resource(capacity, holdings + shared))
    ):
        return False
    network.share(Resource(capacity, closed + shared))
    for uses, (take, release, _) in excursions:
        _chain(network, uses)
        for access, _, _ in uses:
            if take is not None:
                network.order(take, access.first)
            if release is not None:
                network.order(access.last, release)
    first, last = holdings[0], holdings[-1]
    for take, release, _ in closed + shared:
        if first.take is None and first.release is not None and take is not None:
            network.order(first.release, take)
        if last.release is None and last.take is not None and release is not None:
            network.order(release, last.take)
    return True


def _holdings(excursions: list[_Excursion], readers: list[Access]) -> tuple[list[Holding], list[Holding]]:
    """One for each excursion, and one for each other step that reads. A step never waits for itself."""
    spans: dict[int, tuple[int, int]] = {}
    for access in readers:
        first, last = spans.get(task_of(access.first), (access.first, access.last))
        spans[task_of(access.first)] = min(first, access.first), max(last, access.last)
    holdings = []
    for _, (take, release, _) in excursions:
        if take is not None and spans.get(task_of(take), (take, take))[0] < take:
            take = spans.pop(task_of(take))[0]
        if release is not None and spans.get(task_of(release), (release, release))[1] > release:
            release = spans.pop(task_of(release))[1]
        holdings.append(Holding(take, release))
    return holdings, [Holding(*span) for span in spans.values()]
