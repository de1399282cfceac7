"""Chooses given steps in order, whatever comes of them, as an experiment does."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from nsplan.execution.acting.chooser import Choice, Finish, Report
from nsplan.execution.acting.gate import Objection
from nsplan.execution.belief.moves import Move
from nsplan.pddl import Formula, Step


class ListedSteps:
    """`reports` has one for each step that the gate let through."""

    is_narrated = False

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = deque(steps)
        self.reports: list[Report] = []

    def choose(self) -> Choice:
        return self._steps.popleft() if self._steps else Finish()

    def refused(self, step: Step, objection: Objection) -> None:
        pass

    def started(self, move: Move) -> None:
        pass

    def learn(self, report: Report) -> None:
        self.reports.append(report)

    def turn_to(self, words: Formula | str | None) -> None:
        pass
