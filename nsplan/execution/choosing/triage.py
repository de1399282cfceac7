"""Plans for several orders: the urgent first, and without those that cannot be had together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from nsplan.domains import DomainFolder
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.orders import Order, OrdersEnded
from nsplan.execution.choosing.replanning import Replanner
from nsplan.execution.record.ending import Ending
from nsplan.explaining.wording import wording_of
from nsplan.pddl import And, Constraint, TimedPlan
from nsplan.pddl.model.constraints import RuleKind
from nsplan.pddl.model.formulas import conjunction
from nsplan.planners.deciding import contradiction_in
from nsplan.result import Result, Status

# Each of several plans gets this long, so that one order cannot hold the others up.
_TRIAL_SECONDS = 5
# Other work may run beside the urgent orders if it delays them by no more than this.
_URGENT_SLACK = 1.05


class Triage:
    """It narrows the focus of the belief's orders to those that its plan is for.

    With `best_effort`, an impossible order waits for the others, and then has done what can be.
    """

    def __init__(self, loop: Loop, replanner: Replanner, best_effort: bool) -> None:
        self._best_effort = best_effort
        self._loop, self._belief, self._replanner = loop, loop.belief, replanner
        self._consistent: object = None

    def end_the_contradictory(self, folder: DomainFolder) -> None:
        """It raises `OrdersEnded` for an order that no search can help, whatever it would find."""
        belief, recorder, orders = self._belief, self._loop.recorder, self._belief.orders.focused
        task = belief.goal, belief.state.problem.constraints, len(belief.state.problem.objects)
        if self._best_effort or not belief.is_partial or task == self._consistent:
            return
        for order in orders:
            belief.orders.focus([order])
            problem = belief.problem(order.goal or And())
            belief.orders.focus(orders)
            wording = partial(wording_of, problem, order.request.formulation, folder)
            if conflict := contradiction_in(problem, wording, self._loop.budget):
                recorder.conflict = conflict
                raise OrdersEnded(Ending.UNREACHABLE, f"whatever is still unseen, {conflict}", [order])
        self._consistent = task

    def solve(self) -> Result:
        """It raises `OrdersEnded` for one of several orders that is proved impossible."""
        book, bans = self._belief.orders, self._belief.bans
        while True:
            result = (
                self._by_priority() if len(book.focused) > 1 else self._solve(book.focused, bool(book.kept))
            )
            # No order is to blame while a step that failed midway may yet give back what it holds.
            is_in_doubt = bans.are_tentative or self._belief.is_partial or self._belief.stranded
            if result.plan is not None or is_in_doubt:
                return result
            if book.kept:
                book.kept.clear()
            elif len(book.focused) > 1:
                self._narrow()
            else:
                return result

    def _solve(
        self, orders: Sequence[Order], is_trial: bool = True, rules: Sequence[Constraint] = ()
    ) -> Result:
        self._belief.orders.focus(orders)
        goal = self._belief.goal or And()
        return self._replanner.solve(goal, rules=rules, brief=_TRIAL_SECONDS if is_trial else None)

    def _by_priority(self) -> Result:
        book = self._belief.orders
        orders, top = book.focused, max(order.priority for order in book.focused)
        urgent = [order for order in orders if order.priority == top]
        first = self._solve(urgent)
        if first.plan is None:
            book.focus(orders)
        elif urgent != orders and self._loop.gate.overlaps and isinstance(first.plan, TimedPlan):
            goal = conjunction(order.goal or And() for order in urgent)
            deadline = Constraint(RuleKind.WITHIN, (goal,), (_URGENT_SLACK * self._end_of(first.plan) + 0.1,))
            if (whole := self._solve(orders, rules=[deadline])).plan is not None:
                return whole
            book.focus(urgent)
        return first

    def _end_of(self, plan: TimedPlan) -> float:
        """A step that is only let finish may be another order's."""
        running = [move.step for move in self._belief.moves]
        return max(
            (timing.end for step, timing in plan.timed() if step not in running), default=plan.makespan
        )

    def _narrow(self) -> None:
        """Set aside the orders that have no plan even alone; or, if each has, the least urgent and latest."""
        belief, orders, stuck = self._belief, self._belief.orders.focused, list[Order]()
        for order in reversed(orders):
            result = self._solve([order])
            if result.status == Status.UNSOLVABLE and not (belief.bans.rest_on_failures or self._best_effort):
                reason = self._loop.judge.why_unreachable(order.goal or And(), result, "")
                raise OrdersEnded(Ending.UNREACHABLE, reason, [order])
            stuck += [order] * (result.plan is None)
        if len(stuck) in (0, len(orders)):
            stuck = [min(reversed(orders), key=lambda order: order.priority)]
        for order in stuck:
            self._loop.recorder.note("defer", str(order.words))
        belief.orders.focus([order for order in orders if order not in stuck])
