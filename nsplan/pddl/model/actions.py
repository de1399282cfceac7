"""Action schemas, and the steps and plans that apply them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.formulas import TRUE, Expression, Formula, Parameter, expression_text

_VARIANT = re.compile(r"(?<=.)--variant-\d+$")


def variant_name(name: str, number: int) -> str:
    """The name that tells a later definition of an action from the first."""
    return f"{name}--variant-{number}"


def written_name(name: str) -> str:
    """An action's name as its file and its plans have it."""
    return _VARIANT.sub("", name)


class Assignment(NamedTuple):
    """An effect on a number, such as `(decrease (fuel ?v) 5)`.

    Attributes:
        operator: `assign`, `increase`, `decrease`, `scale-up` or `scale-down`.
        term: The function term that changes.
        amount: Evaluated in the state before the action.
    """

    operator: str
    term: Atom
    amount: Expression

    def __str__(self) -> str:
        return f"({self.operator} {self.term} {expression_text(self.amount)})"


@dataclass(frozen=True)
class Effect:
    """What is added, deleted and assigned for each value of `variables` that satisfies `condition`."""

    adds: tuple[Atom, ...] = ()
    deletes: tuple[Atom, ...] = ()
    condition: Formula = TRUE
    variables: tuple[Parameter, ...] = ()
    assignments: tuple[Assignment, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether the effect has neither variables of its own nor a condition."""
        return not self.variables and self.condition == TRUE


class SoftCondition(NamedTuple):
    """An action's preference. A step violates it once for each value of `variables` that falsifies it."""

    name: str
    condition: Formula
    variables: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Action:
    """An action schema. Its cost is the sum of `costs`: numbers and static function terms."""

    name: str
    parameters: tuple[Parameter, ...]
    precondition: Formula
    effects: tuple[Effect, ...]
    costs: tuple[float | Atom, ...] = ()
    preferences: tuple[SoftCondition, ...] = ()


class Step(NamedTuple):
    """An action applied to objects. It prints as `(stack a b)`.

    Attributes:
        name: The action's name.
        args: One object for each of its parameters.
    """

    name: str
    args: tuple[str, ...] = ()

    @property
    def duration(self) -> float | None:
        """How long it is planned to take, if it comes from a timed plan. Steps compare without it."""
        return None

    def lasting(self, duration: float | None) -> Step:
        """The same step, planned to take this long."""
        if duration is None:
            return Step(*self)
        vars(step := _LastingStep(*self))["duration"] = duration
        return step

    def __str__(self) -> str:
        return f"({' '.join((written_name(self.name), *self.args))})"


class _LastingStep(Step):
    """A tuple has no room for a field that comparisons ignore, but a subclass has."""

    @property
    def duration(self) -> float | None:
        return vars(self).get("duration")

    def __repr__(self) -> str:
        return repr(Step(*self))


class Plan(tuple[Step, ...]):
    """A sequence of steps. It prints in the IPC form, one step a line."""

    __slots__ = ()

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    def __repr__(self) -> str:
        return f"Plan({[str(step) for step in self]})"
