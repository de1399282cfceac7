"""A step or a wait, from its start until its result has been observed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from nsplan.execution.belief.prediction import Prediction
from nsplan.execution.robot.outcomes import Outcome
from nsplan.pddl import Step, Timing
from nsplan.pddl.state.happenings import StepPoint


@dataclass(eq=False)
class Move:
    """A wait has no step. A step has no `outcome` while it runs."""

    step: Step | None
    expected: Prediction
    outcome: Outcome | None = None
    number: int = 0
    """Its place among the episode's steps, counted from 0, once it has ended."""
    late: Any = None
    """If it was cut short: a future that may yet say how it went."""
    is_alone: bool = True
    """Whether no other step has run beside it."""
    is_presumed: bool = False
    """Whether the belief has been given its expected effects."""
    began: float = 0
    planned: Timing | None = None
    """When the plan had it run, on the belief's clock."""
    start: StepPoint | None = None
    """Its first point, for as long as the belief has it as running: see `UnderWay`."""
    is_counted: bool = False
    """Whether the rules that count steps have been told of it."""
    is_overdue: bool = False
