"""What a step, or a wait, should bring about."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.execution.trajectory import Pending, Trajectory
from nsplan.pddl import Atom, Step
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.state.simulator import NUMBER, Simulator

Changes = dict[Atom, bool]


class Prediction(NamedTuple):
    """`numbers` has each value before and after. `during` and `after` are the constraints pending then."""

    facts: Changes
    numbers: Mapping[Atom, tuple[float | None, float]] = FrozenDict()
    end: float | None = None
    during: Pending | None = None
    after: Pending | None = None
    is_allowed: bool = True

    def failed(self) -> Prediction:
        """A step that fails changes nothing, and takes its time."""
        return Prediction({}, end=self.end)


def predict(trajectory: Trajectory, move: Step | float) -> Prediction:
    """The result of taking a step, or of waiting until a time."""
    simulator = trajectory.simulator
    if isinstance(move, Step) and not simulator.problem.features:
        length = len(simulator.trail)
        simulator.apply(move)
        facts = changes_since(simulator, length)
        simulator.roll_back(length)
        return Prediction(facts)
    mark, is_possible = trajectory.mark(), True
    if isinstance(move, Step):
        is_possible = trajectory.take(move)
    else:
        trajectory.wait_until(move)
    during = trajectory.monitor.pending
    trajectory.observe()
    after, end = trajectory.monitor.pending, trajectory.now
    is_allowed = is_possible and trajectory.broken == mark.broken
    facts = changes_since(simulator, mark.trail)
    values = {term: simulator.values[term] for term in trajectory.numbers_since(mark.trail)}
    trajectory.back_to(mark)
    # What the clock does is no effect of the step.
    for time, atom, _ in simulator.problem.timed_literals:
        if mark.now < time <= end:
            facts.pop(atom, None)
    numbers = {term: (simulator.values.get(term), value) for term, value in values.items()}
    return Prediction(facts, numbers, end, during, after, is_allowed)


def changes_since(simulator: Simulator, length: int) -> Changes:
    """The facts that differ from when the trail had this length."""
    changes: Changes = {}
    for predicate, args, truth in simulator.trail[length:]:
        if predicate != NUMBER and changes.pop(atom := Atom(predicate, args), None) is None:
            changes[atom] = truth
    return changes
