"""Orders to one robot: one after another, or while others are under way."""

from __future__ import annotations

import math
import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from nsplan.errors import InputError, require_text
from nsplan.execution.acting.clerk import Desk, deliver, own_episode
from nsplan.execution.belief.orders import Order
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.robot.waiting import in_thread
from nsplan.execution.robot.world import World
from nsplan.execution.running import RunOptions
from nsplan.execution.turns import Turns
from nsplan.pddl import Atom, Constraint
from nsplan.solving import listed_rules

# The options that concern only an order's words. An order with any other waits for an episode of its own.
_OF_THE_WORDS = frozenset({"constraints", "facts", "scene"})
# After these, nothing may move until the user speaks again.
_HALTS = (Ending.STOPPED, Ending.INTERRUPTED, Ending.VIOLATED, Ending.TIMEOUT)


class Conversation:
    """Remembers the requests, what was done, and the rules that stand. It takes the arguments of `run`.

    One belief about the world lasts through all turns, even one that ends in an exception. A ban or an
    `always` rule from the user's words stays in `rules` until it is removed from that list.
    """

    def __init__(self, world: World, **options: Any) -> None:
        self.world, self._desk = world, Desk()
        self._turns = Turns(options, self._desk)
        self._lock = threading.Lock()
        self._is_busy = False
        self._driver: int | None = None
        self._waiting: deque[tuple[Order, dict[str, Any]]] = deque()

    @property
    def rules(self) -> list[str | Constraint]:
        """The rules that stand for every request."""
        return self._turns.rules

    @rules.setter
    def rules(self, rules: list[str | Constraint]) -> None:
        self._turns.rules = rules

    @property
    def turns(self) -> list[tuple[str, Episode]]:
        """Each request with its episode, in order of ending."""
        return self._turns.past

    def say(self, request: str, **options: Any) -> Episode:
        """Carry out a request, which may refer to earlier ones. `options` hold for this one only.

        After a turn that ended in a question, an answer goes on with that turn's request. If other
        orders are under way, this is `submit` and then a wait. If not, the robot is driven from this
        thread, until any orders that come meanwhile have ended too.
        """
        if self._driver == threading.get_ident():
            raise InputError("say would wait for the loop that is calling it; use submit")
        with self._lock:
            was_busy, self._is_busy = self._is_busy, True
        if was_busy:
            return self.submit(request, **options).result()
        try:
            return self._drive(request, options, None)
        finally:
            self._go_on()

    def submit(self, request: str, *, priority: float = 0, **options: Any) -> Future[Episode]:
        """Add an order to those under way, and return at once. Any thread may call it.

        Args:
            request: What should be done, in words or PDDL. A deadline counts from now.
            priority: Orders of a higher one are finished first.
            **options: As in `say`. An order with any but `constraints`, `facts` and `scene` waits for the
                others to end.

        Returns:
            A future of the episode so far, with this order's status. Cancelling it cancels the order.
        """
        require_text(request, "request")
        if not isinstance(priority, int | float) or not math.isfinite(priority):
            raise InputError(f"priority is a number, not {priority!r}")
        if unknown := sorted(options.keys() - RunOptions.__annotations__.keys() - {"scene", "domain"}):
            raise TypeError(f"unexpected keyword argument {', '.join(map(repr, unknown))}")
        future: Future[Episode] = Future()
        facts, rules = options.get("facts", ()), tuple(listed_rules(options.get("constraints", ())))
        facts = (facts,) if isinstance(facts, str | Atom) else tuple(facts)
        order = Order(request, priority, future, None, options.get("scene"), facts, rules)
        with self._lock:
            was_busy, self._is_busy = self._is_busy, True
            if was_busy and options.keys() <= _OF_THE_WORDS:
                order.on_end = partial(self._turns.add, order)
                self._desk.orders.append(order)
            else:
                self._waiting.append((order, options))
        if not was_busy:
            self._go_on()
        return future

    def withdraw(self, *objects: str) -> None:
        """Take objects out of the work, until an order names them. Any thread may call it.

        No further step names them, and no order asks more of them. A step that is running may finish.

        Raises:
            InputError: If the world has been observed, and has no such object.
        """
        self._desk.withdraw(objects)

    def resume(self, **options: Any) -> Episode:
        """Go on with the last request, and any orders beside it, after a stop or an exception.

        It stays one turn. The options that it was said with hold again, but for `stop`, unless these
        replace them.
        """
        request, options = self._turns.to_resume(options)
        return self.say(request, **options)

    def _drive(self, request: str, options: dict[str, Any], order: Order | None) -> Episode:
        """One episode. However it ends, each order that it has taken is told."""
        self._driver = threading.get_ident()
        try:
            episode = self._turns.take(self.world, request, options, order)
        except BaseException as error:
            for each in self._unanswered(order, is_halted=True):
                future, each.future = each.future, None
                if future and future.set_running_or_notify_cancel():
                    future.set_exception(error)
            raise
        finally:
            self._driver = None
        for each in self._unanswered(order, episode.status in _HALTS):
            own = episode if each is order and not each.ending else own_episode(each, episode)
            deliver(each, own if each is order else replace(own, _bookmark=None))
        return episode

    def _unanswered(self, first: Order | None, is_halted: bool) -> list[Order]:
        """The orders that share the episode's end. An unread one gets another, unless this one halted."""
        book = self._turns.orders
        orders = [*([first] if first else ()), *(book.open if book else ())]
        with self._lock:
            unread = [order for order in (book.inbox if book else ()) if order.future]
            if is_halted:
                orders += [*unread, *self._desk.orders, *(order for order, _ in self._waiting)]
                self._desk.orders.clear()
                self._waiting.clear()
            else:
                self._desk.orders.extendleft(reversed(unread))
        return [order for order in dict.fromkeys(orders) if order.future or order.on_end]

    def _go_on(self) -> None:
        """Have a thread drive the robot for the next order, if there is one."""
        with self._lock:
            if self._desk.orders:
                order = self._desk.orders.popleft()
                given = {"scene": order.scene, "facts": order.facts, "constraints": order.constraints}
                order.on_end, order.since = None, None
                self._waiting.appendleft((order, {name: value for name, value in given.items() if value}))
            self._is_busy = bool(self._waiting)
            if not self._is_busy:
                return
            order, options = self._waiting.popleft()
        in_thread(partial(self._drive, str(order.words), options, order)).add_done_callback(
            lambda _: self._go_on()
        )
