"""A timed plan whose steps overlap."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

from nsplan.execution.acting.chooser import Wait
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.execution.choosing.precedence import Entry, Precedence
from nsplan.pddl import Domain, Formula, Step, TimedPlan
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.overlaps import due_time, set_going
from nsplan.pddl.state.turns import finish, must_wait_for, pass_time


class Timetable:
    """A `Course` in which a step starts once what it depends on has happened, and its window is open.

    The plan's times count from `origin`, and it includes the steps that are running. Where starting early
    would spoil it, no step starts before its planned time.
    """

    has_detour = False

    def __init__(
        self, loop: Loop, plan: TimedPlan, goal: Formula, agents: Collection[str], origin: float
    ) -> None:
        self._loop, self._belief, self._state, self._agents = loop, loop.belief, loop.belief.state, agents
        self._goal, self.is_final = goal, goal == loop.belief.goal
        entries = [Entry(step, timing._replace(start=origin + timing.start)) for step, timing in plan.timed()]
        self._running: dict[Move, int] = {}
        for move in loop.belief.under_way:
            taken = self._running.values()
            self._running[move] = next(
                n for n, e in enumerate(entries) if e.step == move.step and n not in taken
            )
        # These are in the plan because they were running, whether or not its goal needs them.
        self._inherited = {move.step for move in self._running}
        self._lay_out(entries, ())
        self.plan: Sequence[Step] = [e.step for e in self._entries if not e.start]
        self._chosen, self._is_punctual = 0, False

    def _lay_out(self, entries: Sequence[Entry], done: Collection[int]) -> None:
        moves = {position: move for move, position in self._running.items()}
        kept = [position for position in range(len(entries)) if position not in done]
        self._entries = [entries[n]._replace(start=moves[n].start if n in moves else None) for n in kept]
        self._running = {moves[old]: new for new, old in enumerate(kept) if old in moves}
        with self._loop.budget.enforced():
            self._order = Precedence(self._state, self._entries, self._agents)
        self._done: set[int] = set()
        self._held_back: set[int] = set()
        self._failed: list[int] = []

    @property
    def next_step(self) -> Step | None:
        if self._failed:
            return self._entries[self._failed[0]].step
        if not self._order.left:
            return None
        return self._entries[min(self._order.ready, default=-1)].step

    def choose(self) -> Step | Wait | None:
        running = [self._entries[position].step for position in self._running.values()]
        if len(running) > len(self._belief.under_way):
            return None  # A step that should take no time has not ended.
        position, time = self._next(self._order.ready - self._held_back, running)
        if position is None:
            return None if time == math.inf else Wait(time)
        self._chosen = position
        return self._entries[position].step

    def _next(self, ready: Iterable[int], running: Iterable[Step]) -> tuple[int | None, float]:
        """A step that may start now; or else when one may, if it only waits for the clock."""
        state, busy = self._state, {arg for step in running for arg in step.args if arg in self._agents}
        time = math.inf
        for position in sorted(ready):
            step, timing, _ = self._entries[position]
            if busy.isdisjoint(step.args):
                is_early = self._is_punctual and timing.start > state.now + TOLERANCE
                if not (is_early or must_wait_for(state, timing.start)):
                    return position, state.now
                time = min(time, timing.start)
        return None, time

    def hold_back(self) -> None:
        self._held_back.add(self._chosen)

    def started(self, move: Move) -> None:
        self._running[move], move.planned = self._chosen, self._entries[self._chosen].timing
        self._order.start(self._chosen)

    def looked(self, ended: Move | None, is_done: bool) -> None:
        self._held_back.clear()
        if ended not in self._running:
            return
        position = self._running.pop(ended)
        if is_done:
            self._done.add(position)
            self._order.end(position)
        else:
            self._failed.append(position)

    def mend(self, surprise: Discrepancy, failed: Sequence[Step]) -> bool:
        if self._inherited.intersection(failed):
            return False
        if self._failed:
            self._lay_out(self._entries, self._done)
        elif not surprise:
            return True
        if (surprise.facts or surprise.numbers) and self._state.holds(self._goal) and self._order.left:
            return False
        cautious = self._belief.drift.cautious_domain()
        works = self.works() and (cautious is None or self.rehearse(cautious))
        if works and (surprise.facts or surprise.numbers):
            self._loop.recorder.note("ignore", "the rest of the plan still works")
        return works

    def works(self) -> bool:
        """Whether it reaches the goal from here: with each step as early as it can be, or else on time."""
        for is_punctual in (False, True):
            self._is_punctual = is_punctual
            if self.rehearse(None):
                return True
        return False

    def rehearse(self, domain: Domain | None) -> bool:
        """Go through the rest as it would be dispatched. A step takes its time; a late one ends at once."""
        state, order = self._state, self._order.copy()
        running = {move.start: position for move, position in self._running.items() if move.start}
        if self._failed or len(running) != len(state.running):
            return False
        with state.imagining() as mark:
            while order.left or running:
                self._loop.budget.check()
                if (
                    not self._go_on(order, running, domain)
                    or state.follow_rules()
                    or state.broken != mark.broken
                ):
                    return False
            if self.is_final:
                return state.will_achieve(self._goal)
            return state.holds(self._goal) and all(map(self._belief.can_wait, state.rules.unfinished()))

    def _first_to_end(self, running: dict[StepPoint, int], domain: Domain | None) -> StepPoint | None:
        """Of ends at one instant, one that takes nothing from the steps that are ending with it."""
        soonest = min(map(due_time, running), default=math.inf)
        due = [start for start in running if due_time(start) <= soonest + TOLERANCE]
        due.sort(key=lambda start: self._entries[running[start]].timing.end)
        for start in due[:-1]:
            with self._state.imagining():
                if finish(self._state, start, domain):
                    return start
        return due[-1] if due else None

    def _go_on(self, order: Precedence, running: dict[StepPoint, int], domain: Domain | None) -> bool:
        """To the next start, end or time."""
        state = self._state
        position, time = self._next(order.ready, (start.step for start in running))
        if position is not None:
            order.start(position)
            if (start := set_going(state, self._entries[position].step, domain)) and start.duration:
                running[start] = position
            else:
                order.end(position)
            return start is not None
        first = self._first_to_end(running, domain)
        if first and due_time(first) <= time:
            order.end(running.pop(first))
            return finish(state, first, domain)
        return (
            time < math.inf
            and pass_time(state, time)
            and not state.happen(state.literals_until(time + TOLERANCE))
        )
