"""PDDL3's trajectory constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from nsplan.pddl.model.formulas import Formula, Parameter, bind, number_text, parameters_text

# For each kind, how many times and how many conditions it takes.
SHAPES = {
    "always": (0, 1),
    "sometime": (0, 1),
    "at-most-once": (0, 1),
    "sometime-before": (0, 2),
    "sometime-after": (0, 2),
    "at end": (0, 1),
    "within": (1, 1),
    "always-within": (1, 2),
    "hold-during": (2, 1),
    "hold-after": (1, 1),
}


@dataclass(frozen=True)
class Constraint:
    """A PDDL3 rule on the way to the goal, such as `(always φ)`.

    Attributes:
        kind: `always`, `sometime`, `at-most-once`, `sometime-before`, `sometime-after`, `at end`,
            `within`, `always-within`, `hold-during` or `hold-after`.
        conditions: The one or two conditions that the kind takes.
        times: The times that it takes, if any.
        variables: The rule holds for every value of these.
    """

    kind: str
    conditions: tuple[Formula, ...]
    times: tuple[float, ...] = ()
    variables: tuple[Parameter, ...] = ()

    def bind(self, binding: Mapping[str, str]) -> Constraint:
        """With these variables, or objects, replaced."""
        conditions = tuple(bind(condition, binding) for condition in self.conditions)
        variables = tuple(variable for variable in self.variables if variable.name not in binding)
        return replace(self, conditions=conditions, variables=variables)

    def _parts(self) -> Iterator[str]:
        yield self.kind
        yield from map(number_text, self.times)
        yield from map(str, self.conditions)

    def __str__(self) -> str:
        text = f"({' '.join(self._parts())})"
        return f"(forall ({parameters_text(self.variables)}) {text})" if self.variables else text
