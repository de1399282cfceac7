"""The patterns by which a rule picks out steps, such as `(unstack red ?y)` and `(using lift)`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nsplan.pddl.model.actions import Step, written_name

USING = "using"


class StepPattern(NamedTuple):
    """Each term is an object or a variable. Without an action, its one term may be any argument of a step."""

    action: str | None
    terms: tuple[str, ...]

    @property
    def objects(self) -> list[str]:
        return [term for term in self.terms if term[0] != "?"]

    def bind(self, binding: Mapping[str, str]) -> StepPattern:
        return StepPattern(self.action, tuple(binding.get(term, term) for term in self.terms))

    def placements(self, action: str, arity: int) -> Iterator[list[tuple[int, str]]]:
        """Each way to lay the terms over an action's arguments, as pairs of a position and a term."""
        if self.action is None:
            yield from ([(place, self.terms[0])] for place in range(arity))
        elif written_name(self.action) == written_name(action) and len(self.terms) == arity:
            yield list(enumerate(self.terms))

    def matches(self, step: Step) -> bool:
        return any(_agrees(placed, step.args) for placed in self.placements(step.name, len(step.args)))

    def __str__(self) -> str:
        return f"({' '.join((self.action or USING, *self.terms))})"


def _agrees(placed: list[tuple[int, str]], args: tuple[str, ...]) -> bool:
    values: dict[str, str] = {}
    return all(
        args[place] == (values.setdefault(term, args[place]) if term[0] == "?" else term)
        for place, term in placed
    )
