"""Orders a plan's steps so that a free slot goes to the robot that reaches it first."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from nsplan.pddl import Step
from nsplan.worlds.warehouse.site import Warehouse


def first_come_first_served(site: Warehouse, plan: Sequence[Step]) -> list[Step]:
    """The steps of a valid plan without waits, in the order in which robots that never dawdle take them.

    Each robot, and each box, keeps its own order. A box jumps the queue for a slot only if a robot is on its
    way to take it out again, so the earliest step that is left can always be taken soon: nothing deadlocks.
    """
    floor = _Floor(site, plan)
    ready, order = dict.fromkeys(floor.to_do, 0), list[Step]()
    if site.first:
        ready = {robot: 0 if robot == site.first else 1 for robot in ready}
    tick = 0
    while len(order) < len(plan):
        idle = [robot for robot, to_do in floor.to_do.items() if to_do and ready[robot] <= tick]
        for robot in sorted(idle, key=lambda robot: (ready[robot], floor.to_do[robot][0])):
            if floor.can_take(number := floor.to_do[robot][0], tick):
                ready[robot] = floor.take(number, tick)
                order.append(plan[number])
        tick += 1
    return order


class _Floor:
    """Which steps are left, by their numbers, and when each slot was last handled."""

    def __init__(self, site: Warehouse, plan: Sequence[Step]) -> None:
        self.site, self.plan = site, plan
        self.to_do = defaultdict[str, deque[int]](deque)
        self._handling = defaultdict[str, deque[int]](deque)
        self._placements = defaultdict[str, list[int]](list)
        for number, (name, args) in enumerate(plan):
            self.to_do[args[0]].append(number)
            if name != "goto":
                self._handling[args[1]].append(number)
            if name == "place":
                self._placements[args[2]].append(number)
        self._occupied = {route.slots[0] for route in site.routes.values()}
        self._busy_until = defaultdict[str, int](int)

    def can_take(self, number: int, tick: int) -> bool:
        name, args = self.plan[number]
        if name == "goto":
            return True
        box, slot = args[1:3]
        if self._handling[box][0] != number or self._busy_until[slot] > tick:
            return False
        if name == "pick":
            return True
        is_next = self._placements[slot][0] == number
        return slot not in self._occupied and (is_next or self._is_collected_at_once(box, number))

    def take(self, number: int, tick: int) -> int:
        """Do the step, and return the tick at which it ends."""
        name, args = self.plan[number]
        self.to_do[args[0]].popleft()
        if name == "goto":
            return tick + 1
        box, slot = args[1:3]
        self._handling[box].popleft()
        if name == "pick":
            self._occupied.remove(slot)
        else:
            self._occupied.add(slot)
            self._placements[slot].remove(number)
        needs_wait = name == "place" and slot in self.site.shared
        self._busy_until[slot] = tick + (2 if needs_wait else 1)
        return self._busy_until[slot]

    def _is_collected_at_once(self, box: str, placement: int) -> bool:
        if len(self._handling[box]) == 1:
            return False
        pick = self._handling[box][1]
        to_do = self.to_do[self.plan[pick].args[0]]
        return pick == next(n for n in to_do if n != placement and self.plan[n].name != "goto")
