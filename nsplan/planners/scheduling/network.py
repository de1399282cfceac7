"""A scheduling problem: tasks, the lags between their starts, their time windows and their resources."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nsplan.pddl.state.durations import SEPARATION

# Times are whole ticks, so that sums are exact.
TICKS = 10**9
GAP = round(SEPARATION * TICKS)
NEVER = 10**30

# Twice a task's number for its start, and one more for its end.
Point = int
# The first and the last time of a stretch.
Window = tuple[int, int]


def ticks(time: float) -> int:
    return round(time * TICKS)


def task_of(point: Point) -> int:
    return point >> 1


class Holding(NamedTuple):
    """A use of a resource. With no `take` it is held from the outset, and with no `release` for good."""

    take: Point | None
    release: Point | None
    amount: int = 1


@dataclass(eq=False)
class Resource:
    """What is released can be taken a `GAP` later. One that `is_brief` only keeps points apart."""

    capacity: int
    holdings: list[Holding]
    is_brief: bool = False

    def handovers(self, when: Callable[[Point], int]) -> list[tuple[Point, Point]] | None:
        """Releases and takes that, if kept in order, keep the capacity. None if `when` does not keep it."""
        spare = self.capacity - sum(amount for take, _, amount in self.holdings if take is None)
        if spare < 0:
            return None
        takes = [(when(take), False, take, amount) for take, _, amount in self.holdings if take is not None]
        releases = [(when(point), True, point, n) for _, point, n in self.holdings if point is not None]
        free, found = deque[tuple[Point | None, int]]([(None, spare)] if spare else []), []
        for _, is_release, point, amount in sorted(takes + releases):
            if is_release:
                free.append((point, amount))
            while amount > 0 and not is_release:
                if not free:
                    return None
                source, available = free.popleft()
                if available > amount:
                    free.appendleft((source, available - amount))
                if source is not None:
                    found.append((source, point))
                amount -= available
        return found


@dataclass
class Network:
    """The first `steps` tasks are steps. The others take no time, and mark when a rule is met."""

    steps: int
    durations: list[int]
    ranks: list[int]
    """For each point, the place of its instant in the plan as it was found."""
    lags: dict[tuple[int, int], int] = field(default_factory=dict)
    """How long after one task's start another may start, at the least."""
    windows: dict[int, list[Window]] = field(default_factory=dict)
    """When a task may start, if that is limited."""
    resources: list[Resource] = field(default_factory=list)

    def offset(self, point: Point) -> int:
        return self.durations[point >> 1] if point & 1 else 0

    def time(self, point: Point, starts: Sequence[int]) -> int:
        return starts[point >> 1] + self.offset(point)

    def makespan(self, starts: Sequence[int]) -> int:
        return max(starts[task] + self.durations[task] for task in range(self.steps))

    def score(self, starts: Sequence[int]) -> tuple[int, int]:
        """By how much the tasks miss their last windows in all, and the makespan."""
        lateness = sum(max(0, starts[task] - spans[-1][1]) for task, spans in self.windows.items())
        return lateness, self.makespan(starts)

    @property
    def has_choice(self) -> bool:
        return any(not resource.is_brief for resource in self.resources)

    def without_deadlines(self) -> Network:
        """Each task's last window stays open."""
        windows = {task: [*spans[:-1], (spans[-1][0], NEVER)] for task, spans in self.windows.items()}
        return replace(self, windows=windows)

    def order(self, earlier: Point, later: Point, gap: int | None = None) -> None:
        """By default the points stay a `GAP` apart, unless they were at one instant."""
        if (pair := (task_of(earlier), task_of(later)))[0] == pair[1]:
            return
        if gap is None:
            gap = GAP if self.ranks[earlier] != self.ranks[later] else 0
        lag = self.offset(earlier) + gap - self.offset(later)
        self.lags[pair] = max(lag, self.lags.get(pair, lag))

    def confine(self, point: Point, allowed: Iterable[Window]) -> None:
        """The point falls in one of these windows, which are in order."""
        task, offset = task_of(point), self.offset(point)
        shifted = [(first - offset, last if last == NEVER else last - offset) for first, last in allowed]
        both = [(max(a, c), min(b, d)) for a, b in self.windows.get(task, [(0, NEVER)]) for c, d in shifted]
        self.windows[task] = [(first, last) for first, last in both if first <= last]

    def opening(self, task: int, earliest: int) -> int:
        """The task's first possible start from then on, or `NEVER`."""
        if task not in self.windows:
            return earliest
        return next((max(first, earliest) for first, last in self.windows[task] if earliest <= last), NEVER)

    def keep_apart(self, points: Iterable[Point]) -> None:
        distinct = dict.fromkeys(p if self.offset(p) >= GAP else 2 * task_of(p) for p in points)
        if len(distinct) > 1:
            self.resources.append(Resource(1, [Holding(point, point) for point in distinct], is_brief=True))

    def is_feasible(self, resource: Resource) -> bool:
        """Whether the plan as it was found keeps the capacity."""
        return resource.handovers(self.ranks.__getitem__) is not None

    def share(self, resource: Resource) -> None:
        for take, release, _ in resource.holdings:
            if take is not None and release is not None:
                self.order(take, release)
        if sum(holding.amount for holding in resource.holdings) > resource.capacity:
            self.resources.append(resource)

    def settled(self, resources: Iterable[Resource], when: Callable[[Point], int]) -> Network:
        """With lags in place of these resources, which keep the order that `when` gives on each."""
        fixed = dict.fromkeys(resource for resource in resources if not resource.is_brief)
        others = [resource for resource in self.resources if resource not in fixed]
        network = replace(self, lags=dict(self.lags), resources=others)
        for resource in fixed:
            for release, take in resource.handovers(when) or ():
                network.order(release, take, GAP)
        return network
