"""The chain-of-thought baseline."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.budget import Budget
from nsplan.domains import Example
from nsplan.language.asking import Rejected
from nsplan.language.plans import PlanWriter
from nsplan.models import ModelLike
from nsplan.pddl import Plan, Problem
from nsplan.pddl.model.steps import resolve
from nsplan.result import Result, Status, solved_by


class Direct:
    """The chain-of-thought baseline: the model reasons, and writes the whole plan.

    Args:
        model: The model that plans.
        repairs: How many times it may try again, after seeing the validator's verdict.
        max_tokens: The limit on each reply.
        examples: Worked examples for the prompt. By default, those of the domain's folder.
    """

    def __init__(
        self,
        model: ModelLike | None = None,
        *,
        repairs: int = 0,
        max_tokens: int | None = None,
        examples: Sequence[Example] | None = None,
    ) -> None:
        self._writer, self.repairs = PlanWriter(model, examples, max_tokens), repairs

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Ask the model for a plan, and give up if no valid one comes."""
        try:
            plan = self._writer.reason(problem, self.repairs, budget)
        except Rejected as complaint:
            return Result(Status.GAVE_UP, message=str(complaint))
        return solved_by("direct", Plan(resolve(problem, step) for step in plan))
