"""Takes a step in the world, and records it. Every loop that acts goes through here."""

from __future__ import annotations

from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.events import Event
from nsplan.execution.outcomes import Outcome
from nsplan.execution.recorder import Recorder
from nsplan.execution.world import World, take_within
from nsplan.pddl import Step


@dataclass(frozen=True)
class Actor:
    """The loops differ in who chooses a step: a plan, a schedule or a model. They take it alike."""

    world: World
    recorder: Recorder
    budget: Budget
    step_timeout: float | None = None

    def announce(self, step: Step) -> None:
        """Tell the listener that a step is about to start. This is the last moment to stop before it does."""
        self.budget.check()  # Choosing the step may have been slow.
        if self.recorder.listener:
            self.recorder.listener(Event("start", str(step)))
            self.budget.check()

    def take(self, step: Step, is_observed: bool) -> Outcome:
        """Run a step, which is logged before it starts. `is_observed` says that its effects will be seen."""
        self.recorder.begin(step)
        outcome = self.take_unrecorded(step, is_observed)
        self.recorder.finish(outcome)
        return outcome

    def take_unrecorded(self, step: Step, is_observed: bool) -> Outcome:
        """For a worker thread, which must leave the recorder alone. `record` follows on the loop's thread."""
        return take_within(self.world, step, self.budget, is_observed, self.step_timeout)

    def record(self, step: Step, outcome: Outcome) -> None:
        self.recorder.begin(step)
        self.recorder.finish(outcome)
