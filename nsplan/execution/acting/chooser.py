"""What the loop asks of whoever chooses, and what it tells them."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from nsplan.execution.acting.gate import Objection
from nsplan.execution.acting.judge import Effects
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.prediction import Changes
from nsplan.execution.record.ending import Ending
from nsplan.pddl import Formula, Step


class Wait(NamedTuple):
    """Let the clock run until this time."""

    until: float


class Look(NamedTuple):
    """Observe again."""


class Finish(NamedTuple):
    """There is no more to choose. Unless the judge finds the goal met, the episode ends so."""

    status: Ending = Ending.GAVE_UP
    reason: str = ""


Choice = Step | Wait | Look | Finish


class Report(NamedTuple):
    """What came of a move, or of a look: all the facts that changed, and what was not predicted."""

    move: Move | None
    effects: Effects
    changes: Changes
    discrepancy: Discrepancy


class Chooser(Protocol):
    """A plan, a model and an experiment differ only in this."""

    is_narrated: bool
    """Whether the loop should note each step as an event. A dialogue has its own lines."""

    def choose(self) -> Choice | None:
        """While steps run, only a step or a `Wait` will do, or None to wait for one of them."""

    def refused(self, step: Step, objection: Objection) -> None: ...

    def started(self, move: Move) -> None: ...

    def learn(self, report: Report) -> None: ...

    def turn_to(self, words: Formula | str | None) -> None:
        """The goal or the rules have changed: by a new request in these words, or as an order has ended."""
