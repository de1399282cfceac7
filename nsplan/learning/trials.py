"""Steps tried in a world, within a budget, and what came of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.execution.acting.chooser import Report
from nsplan.execution.acting.gate import Gate
from nsplan.execution.acting.loop import Loop
from nsplan.execution.acting.slots import Slots
from nsplan.execution.belief.bans import Bans
from nsplan.execution.belief.belief import Belief
from nsplan.execution.choosing.listed import ListedSteps
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.outcomes import Unconfirmed
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.world import World
from nsplan.pddl import Atom, Domain, Formula, Problem, Step
from nsplan.pddl.state.simulator import Simulator

State = frozenset[Atom]


class OutOfSteps(Exception):
    """The budget of steps is spent."""


class Trial:
    """A step, and the states around it. `after` is None if the step failed."""

    def __init__(self, before: Problem, step: Step, after: State | None) -> None:
        self.step, self.before, self.after = step, before.init, after
        names = [parameter.name for parameter in before.domain.actions[step.name].parameters]
        self.binding = dict(zip(names, step.args, strict=True))
        self._problem, self._simulator = before, Simulator(before)

    def held(self, condition: Formula) -> bool:
        """Whether a condition on the action's parameters was true before the step."""
        return self._simulator.holds(condition, self.binding)

    def predicted(self, domain: Domain) -> State | None:
        simulator = Simulator(replace(self._problem, domain=domain))
        return simulator.state() if simulator.apply(self.step) else None


class Laboratory:
    """Keeps one world at a time, and the trials that were not put down to bad luck."""

    def __init__(self, problem: Problem, make_world: Callable[[], World], max_steps: int) -> None:
        self.trials: list[Trial] = []
        self.steps_taken = self.accidents = 0
        self._problem, self._make_world, self._max_steps = problem, make_world, max_steps
        self._open()
        self.start = self.now

    def restart(self) -> None:
        """Get a world in the initial state."""
        if self.now.init != self.start.init:
            self._open()
            if differing := sorted(self.now.init ^ self.start.init):
                raise InputError(f"make_world must give a fresh world each time, but {differing[0]} differs")

    def follow(self, plan: Iterable[Step], domain: Domain) -> bool:
        """Take steps up to the first that fails or surprises, and say whether there was none."""
        for step in plan:
            trial = self._try(step)
            if trial.after is not None and trial.after != trial.predicted(domain):
                if self._repeats(trial):
                    self.trials.append(trial)
                else:
                    self.accidents += 1
                return False
            self.trials.append(trial)
            if trial.after is None:
                return False
        return True

    def _repeats(self, trial: Trial) -> bool:
        """Whether the same steps have the same result in a fresh world."""
        path = self._path
        self._open()
        return all(self._try(step).after is not None for step in path) and self.now.init == trial.after

    def _try(self, step: Step) -> Trial:
        """A step that fails gets a second chance."""
        before = self.now
        if not self._take(step):
            before = self.now
            if not self._take(step):
                return Trial(before, step, None)
            self.accidents += 1
        self._path.append(step)
        return Trial(before, step, self.now.init)

    def _take(self, step: Step) -> bool:
        if self.steps_taken >= self._max_steps:
            raise OutOfSteps
        self.steps_taken += 1
        self._loop.belief.bans = Bans()  # A step that failed is tried again, to find out why.
        self._loop.run(listed := ListedSteps([step]))
        self._take_stock()
        # A step that the world's own feasibility check refuses has failed, and nothing has moved.
        return any(map(_has_worked, listed.reports))

    def _open(self) -> None:
        robot, belief = Robot(self._make_world()), Belief(self._problem)
        robot.require_simulation("refine_domain tries steps that the domain forbids")
        budget, recorder = Budget(), Recorder(None, None)
        gate = Gate(belief, budget, recorder.note, feasible=robot.feasible, doubts_domain=True)
        self._loop = Loop(robot, belief, gate, Slots(robot, budget), recorder, budget)
        self._path: list[Step] = []
        robot.prepare(self._problem.domain)
        self._loop.rounds.catch_up()
        self._take_stock()

    def _take_stock(self) -> None:
        seen = self._loop.observer.latest
        if (
            (seen.facts is None and seen.changes is None)
            or seen.sensed is not None
            or seen.covers is not None
            or seen.hidden
        ):
            raise InputError("to refine a domain, observe() must give all the facts, or their changes")
        self.now = self._loop.belief.state.rest()


def _has_worked(report: Report) -> bool:
    """The domain is in doubt, so the world's word counts; where it gives none, that anything changed."""
    outcome = report.move and report.move.outcome
    return bool(report.changes if isinstance(outcome, Unconfirmed) else outcome and outcome.ok)
