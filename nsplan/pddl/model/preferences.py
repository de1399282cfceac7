"""PDDL3's preferences: rules and conditions that a plan may violate, at the price that the metric sets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.constraints import Constraint, RuleKind
from nsplan.pddl.model.formulas import Formula, Parameter, parameters_text

IS_VIOLATED = "is-violated"


@dataclass(frozen=True)
class Preference:
    """Soft rules, which are kept or violated together. A soft goal is one `at end` rule.

    Attributes:
        name: What `(is-violated NAME)` counts it by. Several may share one. It is empty if anonymous.
        rules: It is violated if any of these is broken.
        variables: Each value of these gives an instance, which is counted by itself.
    """

    name: str
    rules: tuple[Constraint, ...]
    variables: tuple[Parameter, ...] = ()

    @property
    def goal(self) -> Formula | None:
        """Its condition, if it is a soft goal."""
        is_goal = len(self.rules) == 1 and self.rules[0].meaning.is_final and not self.rules[0].variables
        return self.rules[0].conditions[0] if is_goal else None

    @property
    def conditions(self) -> tuple[Formula, ...]:
        """The conditions of all its rules."""
        return tuple(condition for rule in self.rules for condition in rule.conditions)

    def bind(self, binding: Mapping[str, str]) -> Preference:
        """With these variables, or objects, replaced."""
        variables = tuple(variable for variable in self.variables if variable.name not in binding)
        return Preference(self.name, tuple(rule.bind(binding) for rule in self.rules), variables)

    def __str__(self) -> str:
        body = self.rules[0] if len(self.rules) == 1 else f"({' '.join(['and', *map(str, self.rules)])})"
        return preference_text(self.name, str(body), self.variables)


@dataclass(frozen=True)
class Violation:
    """One instance of a preference that a plan violates.

    Attributes:
        name: The preference's name, which is empty if it has none.
        rules: The instance's rules, without its variables. An action's preference has none.
        condition: What was false, for a soft goal or an action's preference.
        step: The step whose preference it is, if it is an action's.
        step_number: That step's place in the plan, counted from 1.
        weight: By how much it makes the metric worse. None if the metric is not linear.
    """

    name: str
    rules: tuple[Constraint, ...] = ()
    condition: Formula | None = None
    step: Step | None = None
    step_number: int | None = None
    weight: float | None = None

    def __str__(self) -> str:
        if self.condition is None:
            return str(Preference(self.name, self.rules))
        text = preference_text(self.name, str(self.condition))
        return f"{text} of {self.step}" if self.step else text

    def to_dict(self) -> dict[str, Any]:
        """The violation as plain data, fit for JSON."""
        return {
            **vars(self),
            "rules": [str(rule) for rule in self.rules],
            "condition": self.condition and str(self.condition),
            "step": self.step and str(self.step),
        }


def soft_goal(name: str, condition: Formula, variables: tuple[Parameter, ...] = ()) -> Preference:
    return Preference(name, (Constraint(RuleKind.AT_END, (condition,)),), variables)


def is_violated(name: str) -> Atom:
    """The metric's term for how many instances of this name are violated."""
    return Atom(IS_VIOLATED, (name,))


def preference_text(name: str, body: str, variables: tuple[Parameter, ...] = ()) -> str:
    text = f"(preference {name} {body})" if name else f"(preference {body})"
    return f"(forall ({parameters_text(variables)}) {text})" if variables else text
