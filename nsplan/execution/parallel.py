"""Several robots at once: each step starts when those that it depends on have ended."""

from __future__ import annotations

from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

from nsplan.analysis.schedules.scheduling import schedule
from nsplan.errors import Stop
from nsplan.execution.ending import stop_reason
from nsplan.execution.loop import Executive
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.outcomes import Outcome
from nsplan.execution.prediction import Changes, Prediction, predict
from nsplan.execution.resuming import UnobservedMove
from nsplan.execution.waiting import in_thread
from nsplan.pddl import Atom, Step
from nsplan.pddl.model.steps import precondition
from nsplan.pddl.plans.validator import validate


class _Dispatched(NamedTuple):
    number: int
    step: Step
    effects: Changes


class ParallelExecutive(Executive):
    """After a failure or a surprise nothing more starts; the running steps end, and a new plan is made."""

    _has_warned = False

    def _act(self, monitor: PlanMonitor, step: Step, expected: Prediction) -> None:
        if self.simulator.problem.features:
            if not self._has_warned:
                self._has_warned = True
                self.recorder.note("warning", "with rules, numbers or time, steps run one at a time")
            super()._act(monitor, step, expected)
            return
        problem, steps = self.belief.problem(monitor.goal), [later for later, _ in monitor.ahead()]
        with self.budget.enforced():
            graph = schedule(problem, steps, self.settings.agents).graph if validate(problem, steps) else None
        if graph is None:
            super()._act(monitor, step, expected)
            return
        self._running: dict[Future[Outcome], _Dispatched] = {}
        self._has_progressed = False
        try:
            self._run_in_order(steps, TopologicalSorter(graph.pred))
        except BaseException:
            self._halt()
            raise
        self._monitor = None
        if self._has_progressed:
            self._count_visit()

    def _run_in_order(self, steps: list[Step], order: TopologicalSorter[int]) -> None:
        order.prepare()
        is_as_planned = True
        while True:
            for number in sorted(order.get_ready()):
                if is_as_planned:
                    is_as_planned = self._dispatch(number, steps[number])
            if not self._running:
                return
            ended, _ = wait(self._running, return_when=FIRST_COMPLETED)
            future = min(ended, key=lambda future: self._running[future].number)
            outcome = future.result()
            dispatched = self._running.pop(future)
            if not self._collect(dispatched, outcome):
                is_as_planned = False
            order.done(dispatched.number)

    def _dispatch(self, number: int, step: Step) -> bool:
        """Start a step in a thread, if it may start."""
        if self._is_at_step_limit(len(self.recorder.steps) + len(self._running)):
            return False
        if not self.simulator.holds(precondition(self.simulator.problem, step)):
            return False
        # The loop has already shown the first step to the veto.
        if number > 0 and self._is_vetoed(step):
            return False
        effects = predict(self.belief.trajectory, step).facts
        self.actor.announce(step)
        self.recorder.note("dispatch", str(step))
        self.budget.check()
        future = in_thread(partial(self.actor.take_unrecorded, step, self.observer.can_see(effects)))
        future.add_done_callback(self._pass_on_stop)
        self._running[future] = _Dispatched(number, step, effects)
        return True

    def _pass_on_stop(self, future: Future[Outcome]) -> None:
        if isinstance(error := future.exception(), Stop):
            self.budget.stop(stop_reason(error))

    def _collect(self, ended: _Dispatched, outcome: Outcome) -> bool:
        """Take in a step that has ended, and say whether all is still as planned."""
        step, effects, objects = ended.step, ended.effects, self.belief.objects
        self.actor.record(step, outcome)
        self._note_step(step, outcome)
        changes = self.tracker.observe_after(Prediction(effects), outcome.ok)
        # An earlier observation may have shown the effects already, so the belief is asked, not the changes.
        has_effects = all(self.simulator.holds(atom) == truth for atom, truth in effects.items())
        is_done = has_effects and (outcome.ok or bool(effects))
        if is_done:
            self.tabu.succeeded(step)
            self._has_progressed = True
        else:
            self._count_failure(step, outcome)
        foreseen: set[Atom] = set(effects).union(*(other.effects for other in self._running.values()))
        unexpected = {atom: truth for atom, truth in changes.items() if atom not in foreseen}
        discrepancy = self.tracker.discrepancy(unexpected, objects)
        if discrepancy.facts:
            self.recorder.note("notice", str(discrepancy))
        self._take_new_goal()
        is_surprised = discrepancy.facts or discrepancy.has_new_objects
        return is_done and not is_surprised and self._monitor is not None

    def _halt(self) -> None:
        """Cancel what can be cancelled, wait for the rest, and keep what a resumed episode must know."""
        self.budget.cancel()
        earlier = self.state.unobserved
        effects = dict(earlier.expected.facts) if earlier and earlier.is_ok else {}
        for future, dispatched in self._running.items():
            outcome = Outcome(False, "interrupted") if future.exception() else future.result()
            self.actor.record(dispatched.step, outcome)
            if outcome.ok:
                effects |= dispatched.effects
        self.state.unobserved = UnobservedMove(Prediction(effects), is_ok=True)
