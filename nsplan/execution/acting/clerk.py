"""Takes orders in while the loop runs, and gives each its own outcome."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace

from nsplan.errors import InputError
from nsplan.execution.acting.chooser import Chooser
from nsplan.execution.acting.desk import Desk
from nsplan.execution.acting.judge import Judge
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.observer import Observer
from nsplan.execution.belief.orders import Order, Request
from nsplan.execution.belief.requests import NotUnderstood, WordReader
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.episode import Episode
from nsplan.execution.record.recorder import Recorder
from nsplan.language.orders import Dropped
from nsplan.pddl import And
from nsplan.pddl.model.constraints import using_at_most


def deliver(order: Order, episode: Episode) -> None:
    """Tell whoever waits for the order."""
    if order.on_end:
        order.on_end(episode)
    if future := order.take_future():
        future.set_result(episode)


def own_episode(order: Order, episode: Episode) -> Episode:
    """The episode so far, as it went for this order."""
    ending, formulation = order.ending or episode, order.request.formulation
    violations = episode.violations if ending.status == Ending.VIOLATED else ()
    return replace(
        episode,
        status=ending.status,
        reason=order.qualified(ending),
        formulation=formulation,
        violations=violations,
    )


def _date(order: Order, last_round: tuple[float, float] | None, this_round: tuple[float, float]) -> None:
    """Between two rounds, as the wall clock has it. Each is a time on that clock and one on the belief's."""
    if order.since is None:
        (wall, then), (wall_now, now) = last_round or this_round, this_round
        share = (order.arrived - wall) / (wall_now - wall or 1)
        order.since = then + (now - then) * min(max(share, 0), 1)


class Clerk:
    """Its methods that take a chooser tell it when the goal has changed."""

    def __init__(
        self,
        belief: Belief,
        judge: Judge,
        observer: Observer,
        recorder: Recorder,
        reader: WordReader | None,
        desk: Desk,
    ) -> None:
        self._belief, self._judge, self._observer, self._recorder = belief, judge, observer, recorder
        self._reader, self._desk, desk.belief = reader, desk, belief
        self._last_round: tuple[float, float] | None = None

    @property
    def has_news(self) -> bool:
        """Whether something has come that no step should start before."""
        belief, desk = self._belief, self._desk
        has_come = belief.orders.inbox or belief.to_withdraw or desk.orders or desk.withdrawn
        return bool(has_come) or any(order.is_cancelled for order in belief.orders.open)

    def empty_desk(self, is_simulated: bool = False) -> None:
        this_round = time.monotonic(), self._belief.state.now
        last_round, self._last_round = None if is_simulated else self._last_round, this_round
        for order in list(self._desk.waiting):
            _date(order, last_round, this_round)
        while self._desk.orders:
            _date(order := self._desk.orders.popleft(), last_round, this_round)
            self._belief.orders.receive(order)
            self._record()
        self._take_withdrawals()

    def _take_withdrawals(self) -> None:
        while self._desk.withdrawn:
            self._belief.to_withdraw += self._belief.reader.names(
                [self._desk.withdrawn.popleft()], "objects to withdraw"
            )

    def attend(self, chooser: Chooser) -> None:
        """Read what has come, and close the orders that were cancelled."""
        book = self._belief.orders
        if cancelled := [order for order in book.open if order.is_cancelled]:
            self.close(cancelled, EpisodeEnded(Ending.CANCELLED, "the order was cancelled"), chooser)
        self._withdraw(chooser)
        while book.inbox:
            self._take(book.inbox[0], chooser)
            self._withdraw(chooser)

    def accept(self, order: Order, request: Request) -> None:
        belief = self._belief
        order.is_vetted = bool(self._reader and self._reader.may_ask)
        order.is_confirmed = not order.is_vetted
        belief.accept(order, request)
        self._take_withdrawals()
        belief.to_withdraw = [name for name in belief.to_withdraw if not self._desk.brings_back(order, name)]
        for name in [name for name in belief.withdrawn if self._desk.brings_back(order, name)]:
            belief.state.withdraw_rules([using_at_most(0, name)], belief.withdrawn.pop(name))
        for name in belief.withdrawn:
            belief.orders.leave_out(order, name)
        if request.facts or request.values:
            self._observer.record_state()
        self._record()

    def _take(self, order: Order, chooser: Chooser) -> None:
        book = self._belief.orders
        self._record()
        try:
            request, dropped = self._read(order)
        except (EpisodeEnded, InputError) as refusal:
            self._refuse(order, refusal, chooser)
            return
        book.inbox.remove(order)
        book.focus(book.open)
        replaced = [book.open[position] for position in dropped.orders]
        own = [old for old in replaced if not (old.future or old.on_end)]
        for old in own if order.is_from_world and request else ():
            book.supersede(old, order)
            if request and not (request.formulation and request.formulation.is_by_model):
                order.displaced += old.displaced or [old]
        self.close(replaced, EpisodeEnded(Ending.CANCELLED, f'it was replaced by "{order.words}"'), None)
        if request:
            self.accept(order, request)
        self._belief.to_withdraw += dropped.objects
        if request is None:
            self.close([order], EpisodeEnded(Ending.SUCCESS, "the work that it names was dropped"), chooser)
        elif len(book.open) > 1 and (broken := book.broken_by(order)):
            self.close([order], EpisodeEnded(Ending.UNREACHABLE, f"{broken[0]} is broken already"), chooser)
        else:
            chooser.turn_to(order.words)

    def _read(self, order: Order) -> tuple[Request | None, Dropped]:
        """What it asks for, unless it only calls work off; and what it drops."""
        if order.is_cancelled:
            raise EpisodeEnded(Ending.CANCELLED, "the order was cancelled")
        if self._reader is None:
            return Request(None), Dropped(range(len(self._belief.orders.open)))
        try:
            request = self._reader.request(order.words, order.scene, order.facts, order.constraints)
        except NotUnderstood as failure:
            dropped = self._reader.dropped_by(order, None) if failure.formulation else Dropped()
            if not (dropped.orders or dropped.objects):
                raise
            self._belief.add_rules(rule for rule in failure.rules if rule.is_standing)
            return None, dropped
        return request, self._reader.dropped_by(order, request)

    def _refuse(self, order: Order, refusal: EpisodeEnded | InputError, chooser: Chooser) -> None:
        """The others go on, under whatever bans could be read."""
        self._belief.orders.inbox.remove(order)
        if isinstance(refusal, NotUnderstood):
            order.request = Request(None, formulation=refusal.formulation)
            self._belief.add_rules(rule for rule in refusal.rules if rule.is_standing)
        ending = (
            refusal
            if isinstance(refusal, EpisodeEnded)
            else EpisodeEnded(Ending.NOT_UNDERSTOOD, str(refusal))
        )
        self.close([order], ending, chooser if getattr(refusal, "rules", ()) else None)

    def _withdraw(self, chooser: Chooser) -> None:
        belief, book = self._belief, self._belief.orders
        names, belief.to_withdraw = belief.to_withdraw, []
        for name in dict.fromkeys(name for name in names if name not in belief.withdrawn):
            self._recorder.note("withdraw", name)
            book.focus(book.open)
            belief.withdrawn[name] = belief.state.now
            belief.state.rules.excuse(name)
            belief.add_rules([using_at_most(0, name)])
            for order in book.open:
                book.leave_out(order, name)
            self.close([], None, chooser)

    def settle(self, chooser: Chooser) -> None:
        """Close the orders that are over before the others: emptied, late or met."""
        book, settled = self._belief.orders, None
        while settled != book.focused:  # Closing one brings back any that waited, and they may be over too.
            settled = book.focused
            self._settle_focused(chooser)

    def _settle_focused(self, chooser: Chooser) -> None:
        book = self._belief.orders
        for order in book.focused:
            if order.left_out and order.goal == And():
                self.close([order], EpisodeEnded(Ending.CANCELLED, "nothing is left of the order"), chooser)
            elif not book.are_several:
                return
            elif (broken := book.broken_by(order)) and all(rule.meaning.is_owed for rule in broken):
                self._recorder.violate(str(broken[0]))
                self.close([order], EpisodeEnded(Ending.VIOLATED, f"{broken[0]} was missed"), chooser)
            elif len(book.open) < 2:
                return
            elif not self._belief.state.broken and (ending := self._judge.success_of(order)):
                is_plan_as_good = len({other.priority for other in book.open if other is not order}) == 1
                self.close(
                    [order], ending, None if is_plan_as_good and book.focused == book.open else chooser
                )

    def close(self, orders: Iterable[Order], ending: EpisodeEnded | None, chooser: Chooser | None) -> None:
        book = self._belief.orders
        for order in list(orders):
            assert ending
            had_objectives = bool(order.objectives)
            book.close(order, ending)
            if had_objectives:
                self._belief.reprice()
            if not order.is_confirmed:
                self._belief.unsay(order)
                book.accepted.remove(order)
            if not order.is_superseded:
                self._recorder.note("order", f'"{order.words}": {ending.status}: {order.qualified(ending)}')
            self._record()
            deliver(order, replace(own_episode(order, self._recorder.episode()), _bookmark=None))
        if chooser:
            book.focus(book.open)
            chooser.turn_to(None)

    def go_on_after(self, ending: EpisodeEnded, chooser: Chooser) -> bool:
        """For a chooser that has finished with the focused orders: whether others are left."""
        book, orders = self._belief.orders, self._belief.orders.focused
        if ending.status != Ending.SUCCESS and len(orders) == 1 and orders[0].displaced:
            book.restore_displaced(orders[0])
            self.close(orders, ending, chooser)
        elif ending.status != Ending.SUCCESS and len(book.focused) > 1:
            book.focus([max(book.focused, key=lambda order: order.priority)])  # Each fails for itself.
            chooser.turn_to(None)
        elif book.focused != book.open or self.has_news:
            self.close(book.focused, ending, chooser)
        else:
            return False
        return True

    def conclusion(self, ending: EpisodeEnded | None) -> EpisodeEnded:
        """How the episode ends, if the open orders end so. It answers for those with no turn of their own."""
        book = self._belief.orders
        for order in book.open if len(book.every) > 1 else ():
            order.ending = ending
        self._record()
        own = [o for o in book.every if not (o.on_end or o.is_superseded)] or book.every
        outcomes = [
            (order, found) for order in own if (found := ending if order in book.open else order.ending)
        ]
        if not outcomes:
            assert ending
            return ending
        order, last = next((pair for pair in outcomes if pair[1].status != Ending.SUCCESS), outcomes[-1])
        self._recorder.formulation = order.request.formulation or self._recorder.formulation
        is_one_of_many = len(own) > 1 and last.status != Ending.SUCCESS
        return EpisodeEnded(last.status, f'"{order.words}": ' * is_one_of_many + order.qualified(last))

    def _record(self) -> None:
        if len(every := self._belief.orders.every) > 1:
            for number, order in enumerate(every):
                self._recorder.order(number, str(order.words), order.ending)
