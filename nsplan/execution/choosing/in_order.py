"""A plan whose steps run in turn; or, if they take no time, at once where their agents and causes allow."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, takewhile

from nsplan.execution.acting.chooser import Wait
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.execution.choosing.dispatch import Dispatch
from nsplan.execution.choosing.monitor import PlanMonitor
from nsplan.execution.choosing.repair import PlanRepairer
from nsplan.pddl import Formula, Step, TimedPlan, Timing
from nsplan.pddl.state.turns import must_wait_for

# Where the order of steps has to be rehearsed, a step may overtake this many.
_MAX_OVERTAKEN = 200


class InOrder:
    """A `Course` that is mended only when no step runs."""

    def __init__(self, loop: Loop, plan: Sequence[Step], goal: Formula, agents: tuple[str, ...]) -> None:
        self._loop, self._belief, self._agents = loop, loop.belief, agents
        self._monitor = PlanMonitor(loop.belief, loop.gate, plan, goal, loop.budget)
        self._repairer = PlanRepairer(loop.belief, loop.recorder, loop.budget)
        self.plan, self.is_final = plan, self._monitor.is_final
        self._dispatch: Dispatch | None = None
        # Each running step's position in the plan, and that of the last one chosen. A detour's has none.
        self._running: dict[Move, int | None] = {}
        self._chosen: int | None = None
        self._must_wait: set[int | None] = set()

    @property
    def next_step(self) -> Step | None:
        return self._monitor.next_step

    @property
    def has_detour(self) -> bool:
        return bool(self._monitor.detour)

    def works(self) -> bool:
        return self._monitor.works()

    def choose(self) -> Step | Wait | None:
        if self._running:
            return self._beside_the_running()
        monitor = self._monitor
        self._chosen = None if monitor.detour else monitor.index.cursor
        if self._chosen is not None and must_wait_for(
            self._belief.state, start := monitor.start_of(self._chosen)
        ):
            return Wait(start)
        if self._loop.slots.count > 1 and self._dispatch is None and not monitor.detour:
            steps = {position: monitor.plan[position] for position in monitor.index}
            with self._loop.budget.enforced():
                self._dispatch = Dispatch(
                    self._belief.problem(monitor.goal, monitor.is_final), steps, self._agents
                )
        return monitor.next_step

    def _beside_the_running(self) -> Step | None:
        monitor, state = self._monitor, self._belief.state
        if not self._dispatch or monitor.detour:
            return None
        for position in sorted(self._dispatch.ready.difference(self._running.values(), self._must_wait)):
            if not must_wait_for(state, monitor.start_of(position)) and self._may_overtake(position):
                self._chosen = position
                return monitor.plan[position]
            self._must_wait.add(position)
        return None

    def _may_overtake(self, position: int) -> bool:
        """The order of dependencies knows neither the clock nor the feasibility check."""
        if not (self._loop.gate.feasibility or self._belief.state.does_time_matter):
            return True
        running = [place for place in self._running.values() if place is not None]
        earlier = (place for place in takewhile(position.__gt__, self._monitor.index) if place not in running)
        overtaken = list(islice(earlier, _MAX_OVERTAKEN + 1))
        return len(overtaken) <= _MAX_OVERTAKEN and self._monitor.works_in_order(
            [*running, position, *overtaken]
        )

    def hold_back(self) -> None:
        self._must_wait.add(self._chosen)

    def started(self, move: Move) -> None:
        self._running[move] = self._chosen
        if self._chosen is not None and isinstance(self.plan, TimedPlan):
            move.planned = Timing(self._monitor.start_of(self._chosen))

    def looked(self, ended: Move | None, is_done: bool) -> None:
        self._must_wait.clear()
        if ended not in self._running:
            return
        position = self._running.pop(ended)
        if is_done:
            self._monitor.advance(position, ended.expected.facts)
            if self._dispatch and position is not None:
                self._dispatch.cross_off(position)

    def mend(self, surprise: Discrepancy, failed: Sequence[Step]) -> bool:
        monitor, state = self._monitor, self._belief.state
        left = len(monitor.index), len(monitor.index.over)
        if surprise:
            works = self._repairer.repair(monitor, surprise)
        elif failed:
            # A failed step has cost time, or one of a rule's steps, which the rest of the plan may not have.
            works = not (state.does_time_matter or state.rules.has_counts) or monitor.works()
        else:
            works = not monitor.is_due_for_rehearsal or monitor.works()
        if surprise.facts or left != (len(monitor.index), len(monitor.index.over)):
            self._dispatch = None
        return works
