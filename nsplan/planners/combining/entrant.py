"""A function as a planner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Feature, Problem
from nsplan.result import Result


@dataclass(frozen=True)
class Entrant:
    """`shown_as` is its name in the journal of a race."""

    run: Callable[[Problem, Budget], Result]
    shown_as: str

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        return self.run(problem, budget)
