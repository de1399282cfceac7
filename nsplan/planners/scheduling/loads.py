"""How much of a resource is booked, over time."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from nsplan.planners.scheduling.network import NEVER, Resource


class Load:
    """What is held from the outset counts as held for good, until its release is booked."""

    def __init__(self, resource: Resource) -> None:
        self._capacity = resource.capacity
        self._times = [0, NEVER]
        self._levels = [sum(amount for take, _, amount in resource.holdings if take is None), 0]

    def first_fit(self, begin: int, end: int, amount: int, is_rigid: bool) -> int:
        """The earliest that a holding could begin. If it `is_rigid`, its end moves with its beginning."""
        times, levels, room = self._times, self._levels, self._capacity - amount
        index, length = bisect_right(times, begin) - 1, end - begin
        while times[index] < end:
            index += 1
            if levels[index - 1] > room:
                begin = times[index]
                end = min(NEVER, begin + length if is_rigid else max(end, begin + 1))
        return begin

    def add(self, begin: int, end: int, amount: int) -> None:
        first, last = self._cut(begin), self._cut(end)
        for index in range(first, last):
            self._levels[index] += amount
        for index in (last, first):
            if 0 < index < len(self._times) - 1 and self._levels[index] == self._levels[index - 1]:
                del self._times[index], self._levels[index]

    def _cut(self, time: int) -> int:
        index = bisect_left(self._times, time)
        if self._times[index] != time:
            self._times.insert(index, time)
            self._levels.insert(index, self._levels[index - 1])
        return index
