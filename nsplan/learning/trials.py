"""Steps tried in a world, within a budget, and what came of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from nsplan.errors import InputError
from nsplan.execution.belief import Belief
from nsplan.execution.world import World, as_observation, prepare, take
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
        outcome = take(self._world, step)
        self._look()
        return outcome.ok

    def _open(self) -> None:
        self._world, self._belief = self._make_world(), Belief(self._problem)
        self._path: list[Step] = []
        prepare(self._world, self._problem.domain)
        self._look()

    def _look(self) -> None:
        seen = as_observation(self._world.observe())
        if (seen.facts is None and seen.changes is None) or seen.sensed is not None or tuple(seen.hidden):
            raise InputError("to refine a domain, observe() must give all the facts, or their changes")
        self._belief.update(seen, None)
        self.now = replace(self._belief.simulator.problem, init=self._belief.simulator.state())
