"""The one shape of a rewrite."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from nsplan.pddl import Problem
from nsplan.result import Result, Status


def _as_it_is(result: Result) -> Result:
    return result


@dataclass(frozen=True)
class Rewrite:
    """Solve `problem`, and `back` gives the result for `original`.

    If it may lose plans, "no plan" proves nothing, and `loss` is what to say instead.
    """

    original: Problem
    problem: Problem
    way_back: Callable[[Result], Result] = _as_it_is
    loss: str = ""

    def back(self, result: Result) -> Result:
        if self.loss and result.status == Status.UNSOLVABLE:
            result = replace(result, status=Status.GAVE_UP, message=self.loss)
        result = self.way_back(replace(result, is_optimal=False) if self.loss else result)
        return result if result.problem is None else replace(result, problem=self.original)

    def then(self, rewriter: Callable[[Problem], Rewrite]) -> Rewrite:
        """This rewrite, and then another of its problem."""
        second = rewriter(self.problem)
        loss = second.loss or self.loss
        return Rewrite(self.original, second.problem, lambda result: self.back(second.back(result)), loss)


def unchanged(problem: Problem) -> Rewrite:
    return Rewrite(problem, problem)
