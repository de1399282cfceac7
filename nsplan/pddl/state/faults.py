"""Why a run cannot go on. `plans.verdicts` puts each into words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import Comparison, Formula
from nsplan.pddl.state.happenings import StepPoint, TimePoint


class Malformed(NamedTuple):
    """The step is no action of the problem, or its cost has no value."""

    step: Step
    number: int
    reason: str


class Unmet(NamedTuple):
    """Its precondition is false."""

    point: StepPoint


class Undefined(NamedTuple):
    """One of its effects, at an instant or continuous, leaves a number with no value, or with two."""

    point: StepPoint
    is_continuous: bool = False


class WrongDuration(NamedTuple):
    point: StepPoint
    missed: Sequence[Comparison]


class Interference(NamedTuple):
    first: TimePoint
    second: TimePoint
    atom: Atom


class Unprotected(NamedTuple):
    """A running step's `over all` condition is false: after these points, or with none, by now."""

    start: StepPoint
    condition: Formula
    points: Sequence[TimePoint] = ()


class Breach(NamedTuple):
    """A rule is broken: by these points, while a step is `flowing`, or with neither, by the initial state."""

    rule: Constraint
    points: Sequence[TimePoint] = ()
    flowing: StepPoint | None = None


Fault = Malformed | Unmet | Undefined | WrongDuration | Interference | Unprotected | Breach
