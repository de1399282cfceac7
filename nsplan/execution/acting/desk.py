"""Where other threads leave orders for the loop, and the names of objects to withdraw."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.orders import Order
from nsplan.language.words import names_object

# The options that concern only an order's words. An order with any other waits for an episode of its own.
_OF_THE_WORDS = frozenset({"constraints", "facts", "scene"})


@dataclass
class Desk:
    orders: deque[Order] = field(default_factory=deque)
    """Those that may join the episode under way."""
    waiting: dict[Order, dict[str, Any]] = field(default_factory=dict)
    """Those that wait for an episode of their own, each with its options."""
    withdrawn: deque[str] = field(default_factory=deque)
    belief: Belief | None = None
    _withdrawn_at: dict[str, float] = field(default_factory=dict)

    def leave(self, order: Order, options: dict[str, Any], may_join: bool) -> None:
        if may_join and options.keys() <= _OF_THE_WORDS:
            self.orders.append(order)
        else:
            self.waiting[order] = options

    def withdraw(self, names: Iterable[str]) -> None:
        """A slip in a name is raised here, where it was made, if the objects are known."""
        if self.belief and self.belief.began_at is not None:
            names = self.belief.reader.names(names, "objects to withdraw")
        for name in names:
            self._withdrawn_at[str(name).lower()] = time.monotonic()
            self.withdrawn.append(name)

    def take_next(self) -> tuple[Order, dict[str, Any]] | None:
        """The order to begin an episode with, and its options."""
        if self.orders:
            order = self.orders.popleft()
            given = {"scene": order.scene, "facts": order.facts, "constraints": order.constraints}
            return order, {name: value for name, value in given.items() if value}
        urgent = max(self.waiting, key=lambda order: order.priority, default=None)
        return (urgent, self.waiting.pop(urgent)) if urgent else None

    def hand_over(self, other: Desk) -> None:
        """Move the orders that are not cancelled there, ahead of its own."""
        other.orders.extendleft(order for order in reversed(self.orders) if not order.is_cancelled)
        waiting = {order: options for order, options in self.waiting.items() if not order.is_cancelled}
        other.waiting = waiting | other.waiting
        self.orders.clear()
        self.waiting = {}

    def brings_back(self, order: Order, name: str) -> bool:
        """Whether the order names this object, and was given after it was withdrawn."""
        is_later = order.arrived >= self._withdrawn_at.get(name.lower(), -math.inf)
        return is_later and names_object(str(order.words), name)
