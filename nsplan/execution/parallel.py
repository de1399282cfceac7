"""Several robots at once: each step starts when those that it depends on have ended."""

from __future__ import annotations

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from copy import copy
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

from nsplan.analysis.scheduling import schedule
from nsplan.errors import Stop
from nsplan.execution.loop import Executive
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.outcomes import Outcome
from nsplan.execution.prediction import Changes, Prediction, predict
from nsplan.execution.waiting import in_thread
from nsplan.execution.world import take_within
from nsplan.pddl import Atom, Step
from nsplan.pddl.steps import precondition
from nsplan.pddl.validator import validate


class _Dispatched(NamedTuple):
    number: int
    step: Step
    effects: Changes


class ParallelExecutive(Executive):
    """After a failure or a surprise nothing more starts; the running steps end, and a new plan is made."""

    _has_warned = False

    def _act(self, course: PlanMonitor, step: Step, expected: Prediction) -> None:
        if self.simulator.problem.features:
            if not self._has_warned:
                self._has_warned = True
                self.recorder.note("warning", "with rules, numbers or time, steps run one at a time")
            super()._act(course, step, expected)
            return
        problem, steps = self.belief.problem(course.goal), _rest(course)
        with self.budget.enforced():
            graph = schedule(problem, steps, self.policy.agents).graph if validate(problem, steps) else None
        if graph is None:
            super()._act(course, step, expected)
            return
        self._running: dict[Future[Outcome], _Dispatched] = {}
        try:
            self._dispatch(steps, TopologicalSorter(graph.pred))
        except BaseException:
            self._halt()
            raise
        self._course = None
        self._count_visit(self._has_moved)

    def _dispatch(self, steps: list[Step], order: TopologicalSorter[int]) -> None:
        order.prepare()
        self._has_moved, is_on_course = False, True
        while True:
            for number in sorted(order.get_ready()):
                is_on_course = is_on_course and self._launch(number, steps[number])
            if not self._running:
                return
            ended, _ = wait(self._running, return_when=FIRST_COMPLETED)
            future = min(ended, key=lambda future: self._running[future].number)
            outcome = future.result()
            running = self._running.pop(future)
            is_on_course = self._land(running, outcome) and is_on_course
            order.done(running.number)

    def _launch(self, number: int, step: Step) -> bool:
        started = len(self.recorder.steps) + len(self._running)
        if self._max_steps is not None and started >= self._max_steps:
            return False
        # The loop has already shown the first step to the veto.
        if not self.simulator.holds(precondition(self.simulator.problem, step)) or (
            number and self._is_vetoed(step)
        ):
            return False
        effects = predict(self.belief.trajectory, step).facts
        self._announce(step)
        self.recorder.note("dispatch", str(step))
        self.budget.check()
        world, is_observed = self.observer.world, self.observer.can_see(effects)
        work = partial(take_within, world, step, self.budget, is_observed, self.policy.step_timeout)
        future = in_thread(work)
        future.add_done_callback(self._pass_on_stop)
        self._running[future] = _Dispatched(number, step, effects)
        return True

    def _pass_on_stop(self, future: Future[Outcome]) -> None:
        if isinstance(error := future.exception(), Stop):
            self.budget.stop(str(error) or "Stop was raised")

    def _land(self, ended: _Dispatched, outcome: Outcome) -> bool:
        """Take in a step that has ended, and say whether all is still as planned."""
        step, effects, objects = ended.step, ended.effects, self.belief.objects
        self.recorder.begin(step)
        self.recorder.finish(outcome)
        self.recorder.note("step", f"{step}{'' if outcome.ok else ' failed'} {outcome.message}".strip())
        changes = self._look_after(Prediction(effects), outcome.ok)
        # An earlier look may have shown the effects already, so the belief is asked, not the changes.
        has_effects = all(self.simulator.holds(atom) == truth for atom, truth in effects.items())
        if is_done := has_effects and (outcome.ok or bool(effects)):
            self.bans.succeeded(step)
            self._has_moved = True
        else:
            if outcome.ok:
                self.recorder.finish(replace(outcome, ok=False, message="its effects were not observed"))
            if self.bans.failed(step, outcome.retry):
                self.recorder.note("ban", self.bans.against(step))
        foreseen: set[Atom] = set(effects).union(*(other.effects for other in self._running.values()))
        if surprises := {atom: truth for atom, truth in changes.items() if atom not in foreseen}:
            self._notice(surprises)
        self._follow_user()
        return is_done and not surprises and objects is self.belief.objects and self._course is not None

    def _halt(self) -> None:
        """Cancel what can be cancelled, wait for the rest, and keep what a resumed episode must know."""
        self.budget.cancel()
        earlier, is_ok = self.memory.unobserved or (Prediction({}), False)
        effects = dict(earlier.facts) if is_ok else {}
        for future, running in self._running.items():
            outcome = Outcome(False, "interrupted") if future.exception() else future.result()
            self.recorder.begin(running.step)
            self.recorder.finish(outcome)
            if outcome.ok:
                effects |= running.effects
        self.memory.unobserved = Prediction(effects), True


def _rest(course: PlanMonitor) -> list[Step]:
    ahead, steps = copy(course), []
    ahead.detour, ahead.disturbed = deque(course.detour), set()
    while (step := ahead.next_step) is not None:
        steps.append(step)
        ahead.advance(())
    return steps
