"""Orders to one robot: one after another, or while others are under way."""

from __future__ import annotations

import math
import threading
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from nsplan.errors import InputError, require_text
from nsplan.events import Meter, Usage
from nsplan.execution.acting.clerk import deliver, own_episode
from nsplan.execution.acting.desk import Desk
from nsplan.execution.belief.orders import Order, Orders
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.robot.waiting import in_thread
from nsplan.execution.robot.world import World
from nsplan.execution.running import RunOptions
from nsplan.execution.turns import Turns
from nsplan.pddl import Atom, Constraint
from nsplan.solving import listed_rules

# After these, nothing may move until the user speaks again.
_HALTS = (Ending.STOPPED, Ending.INTERRUPTED, Ending.TIMEOUT)
# The order whose episode this code is called from, in the loop's thread or in one that it has started.
_calling: ContextVar[Order | None] = ContextVar("calling", default=None)


class Conversation:
    """Remembers the requests, what was done, and the rules that stand. It takes the arguments of `run`.

    One belief about the world lasts through all turns, even one that ends in an exception. A ban or an
    `always` rule from the user's words stays in `rules` until it is removed from that list. A step that was
    banned for failing may be tried again in the next request.
    """

    def __init__(self, world: World, **options: Any) -> None:
        self.world, self._desk = world, Desk()
        self._turns = Turns(options, self._desk)
        self._lock, self._meter = threading.Lock(), Meter()
        self._is_busy = False
        self._first: Order | None = None
        self._halted = Desk()
        """The orders that a halt has ended before their turn came. `resume` brings them back."""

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

    @property
    def usage(self) -> Usage:
        """The model calls and tokens of all turns. Orders that overlap share an episode, and count once."""
        return self._meter.usage

    def say(self, request: str, **options: Any) -> Episode:
        """Carry out a request, which may refer to earlier ones. `options` hold for this one only.

        After a turn that ended in a question, an answer goes on with that turn's request. If other
        orders are under way, this is `submit` and then a wait. If not, the robot is driven from this
        thread, until any orders that come meanwhile have ended too.
        """
        if (caller := _calling.get()) and caller is self._first:
            raise InputError("say would wait for the loop that is calling it; use submit")
        with self._lock:
            was_busy, self._is_busy = self._is_busy, True
        if was_busy:
            future = self.submit(request, **options)
            try:
                return future.result()
            finally:
                future.cancel()  # After Ctrl-C, the robot must not go on with it.
        try:
            return self._drive(Order(request), options)
        finally:
            self._go_on()

    def submit(self, request: str, *, priority: float = 0, **options: Any) -> Future[Episode]:
        """Add an order to those under way, and return at once. Any thread may call it.

        An order that cannot be had together with a more urgent or earlier one waits, and is tried again when
        another has ended. With `best_effort`, an impossible one waits too, and then has done what can be.
        Among several orders, a correction given to `confirm` only declines.

        Args:
            request: What should be done, in words or PDDL. A deadline counts from now.
            priority: Orders of a higher one are finished first.
            **options: As in `say`. An order with any but `constraints`, `facts` and `scene` waits for the
                others to end, and orders that come while it runs share those options.

        Returns:
            A future of the episode so far, with this order's status. Cancelling it cancels the order.
            A malformed option may come back as its `InputError`.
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
        order.on_end = partial(self._turns.add, order)
        with self._lock:
            was_busy, self._is_busy = self._is_busy, True
            self._desk.leave(order, options, may_join=was_busy)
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

    def _drive(self, first: Order, options: dict[str, Any]) -> Episode:
        """One episode. However it ends, each order that it has taken is told."""
        self._first, token = first, _calling.set(first)
        if options.get("resume"):
            with self._lock:
                self._halted.hand_over(self._desk)
        try:
            if first.future and (stopped := self._turns.still_stopped(options)):
                return self._join_the_stopped(first, options, stopped)
            first.on_end = None
            with self._meter.running():
                return self._take_turn(first, options)
        finally:
            self._first = None
            _calling.reset(token)

    def _join_the_stopped(self, order: Order, options: dict[str, Any], stopped: Episode) -> Episode:
        """An episode of its own would leave nothing of the stopped one to resume."""
        self._halted.leave(order, options, may_join=True)
        deliver(order, own := replace(own_episode(order, stopped), _bookmark=None))
        return own

    def _take_turn(self, first: Order, options: dict[str, Any]) -> Episode:
        try:
            episode = self._turns.take(self.world, str(first.words), options, first)
        except BaseException as error:
            book = self._turns.orders if hasattr(error, "episode") else None
            has_begun = bool(options.get("resume") or (book and book.accepted))
            for order in self._unanswered(first, book, has_begun or not isinstance(error, InputError)):
                if future := order.take_future():
                    future.set_exception(error)
            raise
        book = self._turns.orders
        is_halted = episode.status in _HALTS or bool(book and book.is_a_ban_broken)
        for order in self._unanswered(first, book, is_halted):
            own = episode if order is first and not order.ending else own_episode(order, episode)
            deliver(order, own if order is first else replace(own, _bookmark=None))
        return episode

    def _unanswered(self, first: Order, book: Orders | None, is_halted: bool) -> list[Order]:
        """The orders that share the episode's end. An unread one gets another, unless this one halted."""
        orders = [first, *(book.open if book else ())]
        unread = [order for order in (book.inbox if book else ()) if order.on_end]
        with self._lock:
            if book:
                self._halted = Desk()  # Another request has taken their place.
            if is_halted:
                orders += [*unread, *self._desk.orders, *self._desk.waiting]
                self._desk.hand_over(self._halted)
            elif book:
                book.inbox = [order for order in book.inbox if order not in unread]
                self._desk.orders.extendleft(reversed(unread))
        return [order for order in dict.fromkeys(orders) if order.future or order.on_end]

    def _go_on(self) -> None:
        """Have a thread drive the robot for the next order, if there is one."""
        with self._lock:
            following = self._desk.take_next()
            self._is_busy = following is not None
        if following:
            in_thread(partial(self._drive, *following)).add_done_callback(lambda _: self._go_on())
