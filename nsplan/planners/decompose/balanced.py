"""Subproblems whose steps are spread over like machines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.pddl import And, Problem, Step
from nsplan.pddl.model.domain import OneStepDomain
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.steps import binding_of
from nsplan.planners.decompose.machines import Machines
from nsplan.planners.decompose.numbers import Goals
from nsplan.planners.decompose.subproblems import Subplan
from nsplan.planners.decompose.tidy import TidySubproblems
from nsplan.planners.protocol import Planner
from nsplan.rewriting.untimed import UntimedProblem

# Each trial replays the subplan, so a longer one is left as it is.
_LONGEST = 80
# A stay at a machine has at most this many steps, unless it is all of the subplan's steps there.
_LONGEST_STAY = 5


class _Work(NamedTuple):
    """`mark` is the length of the simulator's trail after it."""

    mark: int
    name: str
    duration: float


class BalancedSubproblems(TidySubproblems):
    """Keeps the time for which each object is in steps, as `machines.load`."""

    def __init__(self, problem: Problem, planner: Planner, exact: Planner | None, budget: Budget) -> None:
        super().__init__(problem, planner, exact, budget)
        self.timed = (problem.timed if isinstance(problem, UntimedProblem) else None) or problem
        self.machines = Machines(self.timed, self.scopes)
        self._durations = problem.domain.durations if isinstance(problem.domain, OneStepDomain) else {}
        self._log: list[_Work] = []
        self._lasted: dict[Step, float] = {}

    def _forget_undone(self) -> None:
        while self._log and self._log[-1].mark > len(self.simulator.trail):
            undone = self._log.pop()
            self.machines.load[undone.name] -= undone.duration

    def _book(self, steps: Sequence[Step]) -> None:
        for step in steps:
            for name in dict.fromkeys(step.args):
                self._log.append(_Work(len(self.simulator.trail), name, self._lasted.get(step, 0)))
                self.machines.load[name] += self._log[-1].duration

    def _spread(self, goals: Goals, found: Subplan, mark: int) -> Subplan:
        """The subplan that was taken from the mark, taken again with each stay at the best machine."""
        steps, named = list(found.steps), objects_in(And(tuple(goals)))
        used = dict.fromkeys(name for step in steps for name in step.args)
        machines = [name for name in used if name in self.machines and name not in named]
        if not machines or len(steps) > _LONGEST:
            return found
        self.simulator.roll_back(mark)
        for machine in machines:
            places = [index for index, step in enumerate(steps) if machine in step.args]
            while places:
                steps, count = self._best_stay(goals, steps, machine, places)
                places = places[count:]
        self.take(goals, steps)
        return Subplan(steps, found.origins)

    def _best_stay(
        self, goals: Goals, steps: list[Step], machine: str, places: list[int]
    ) -> tuple[list[Step], int]:
        """Moves the first few of the steps at these places. Also gives how many of them make the stay."""
        first, best, gain, length = steps[places[0]], steps, 0.0, 1
        counts = dict.fromkeys([*range(1, min(len(places), _LONGEST_STAY) + 1), len(places)])
        before = self._times(goals, steps)
        for peer in self.machines.peers(machine, first, set(first.args)) if before else ():
            after = None
            for count in counts:
                stay, trial = places[:count], list(steps)
                moved = self.machines.swapped([steps[index] for index in stay], machine, peer)
                for index, step in zip(stay, moved, strict=True):
                    trial[index] = step
                if self.machines.is_able(moved) and (after := self._times(goals, trial)):
                    old = self.machines.ending(machine, sum((before or [])[index] for index in stay))
                    new = self.machines.ending(peer, sum(after[index] for index in stay))
                    if old - new > gain:
                        best, gain, length = trial, old - new, count
                    elif not gain:
                        length = count
                    break
            self.machines.note(first, machine, peer, has_served=bool(after))
        return best, length

    def _times(self, goals: Goals, steps: Sequence[Step]) -> list[float] | None:
        """How long each step takes, if they reach the goals. The state stays."""
        mark = len(self.simulator.trail)
        if not self.take(goals, steps):
            return None
        self.simulator.roll_back(mark)
        return [self._lasted.get(step, 0) for step in steps]

    def _apply(self, step: Step) -> bool:
        if step.name in self._durations:
            binding = binding_of(self.problem, step)
            duration = evaluate(self._durations[step.name], self.simulator.values, binding)
            if duration is None:
                return False
            self._lasted[step] = duration
        return super()._apply(step)
