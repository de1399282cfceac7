"""What a look showed that was not foreseen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.execution.belief.prediction import Changes
from nsplan.pddl import Atom, Not
from nsplan.pddl.model.formulas import value_text
from nsplan.pddl.model.numeric import TOLERANCE


class Discrepancy(NamedTuple):
    """What was observed and not predicted. It is false if there was nothing that matters."""

    facts: Changes
    numbers: Mapping[Atom, float]
    has_new_objects: bool = False
    time: float | None = None
    """The time, if it is not the planned one and something depends on it."""

    def __bool__(self) -> bool:
        return bool(self.facts or self.numbers or self.has_new_objects or self.time is not None)

    def __or__(self, later: Discrepancy) -> Discrepancy:
        return Discrepancy(
            self.facts | later.facts,
            {**self.numbers, **later.numbers},
            self.has_new_objects or later.has_new_objects,
            self.time if later.time is None else later.time,
        )

    def __str__(self) -> str:
        parts = [str(atom if truth else Not(atom)) for atom, truth in self.facts.items()]
        parts += [value_text(term, value) for term, value in self.numbers.items()]
        if self.time is not None:
            parts.append(f"the time is {self.time:g}")
        return " ".join(parts) or "new objects"


def differs(old: float | None, new: float) -> bool:
    return old is None or abs(old - new) > TOLERANCE
