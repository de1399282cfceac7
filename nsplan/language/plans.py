"""Asks a model for plans."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from nsplan.budget import Budget
from nsplan.domains import Example, folder_of
from nsplan.language.asking import Rejected, ask, call_all, dialogue, fragment, prompt
from nsplan.language.grammars import calls
from nsplan.models import ModelLike, Request, Sample, resolve
from nsplan.pddl import Plan, Problem, Step, validate
from nsplan.pddl.plans.plan_text import find_steps


def task_text(problem: Problem) -> str:
    """The problem in fewer tokens than its PDDL takes."""
    objects = ", ".join(
        name if kind == "object" else f"{name} ({kind})" for name, kind in problem.objects.items()
    )
    return prompt("task", objects=objects, state=" ".join(map(str, problem.sorted_init)), goal=problem.goal)


def domain_text(problem: Problem) -> str:
    return " ".join(str(problem.domain).split())


class PlanWriter:
    def __init__(
        self, model: ModelLike | None, examples: Sequence[Example] | None, max_tokens: int | None
    ) -> None:
        self.model, self.examples, self.max_tokens = resolve(model), examples, max_tokens

    def sample(
        self, problem: Problem, count: int, temperature: float, seed: int, budget: Budget
    ) -> list[list[tuple[Step, float]]]:
        """Several plans; each step with its probability, or 1 where the model gives none."""
        shots = [(task_text(example.problem), str(example.plan)) for example in self._examples(problem)]
        step = calls(problem, {name: action.parameters for name, action in problem.domain.actions.items()})
        request = Request(
            dialogue(prompt("plan", domain=domain_text(problem)), shots, task_text(problem)),
            samples=count,
            temperature=temperature,
            seed=seed,
            logprobs=True,
            max_tokens=self.max_tokens,
            grammar=step and rf"{step}(?:\n{step})*",
            allow_cut_off=True,
        )
        with budget.journal.stage("sample"):
            return [
                _weighted(problem, sample) for sample in call_all(self.model, [request], budget)[0].samples
            ]

    def reason(self, problem: Problem, repairs: int, budget: Budget) -> Plan:
        """One valid plan, after reasoning step by step. Raises `Rejected` if there is none."""

        def read(reply: str) -> Plan:
            plan = Plan(written.step for written in find_steps(problem, reply))
            if not (verdict := validate(problem, plan)):
                raise Rejected(f"the plan is {verdict}")
            return plan

        shots = [(task_text(example.problem), _worked(example)) for example in self._examples(problem)]
        messages = dialogue(prompt("reason", domain=domain_text(problem)), shots, task_text(problem))
        request = Request(messages, temperature=0, max_tokens=self.max_tokens)
        return ask(self.model, request, read, budget, "reason", repairs)

    def _examples(self, problem: Problem) -> list[Example]:
        examples = folder_of(problem.domain).examples if self.examples is None else self.examples
        return [example for example in examples if example.plan]


def _worked(example: Example) -> str:
    reasoning = [fragment("next_subgoal", subgoal=subgoal) for subgoal in example.subgoals]
    return "\n".join([*reasoning, "```", str(example.plan), "```"])


def _weighted(problem: Problem, sample: Sample) -> list[tuple[Step, float]]:
    tokens = sample.tokens or ()
    ends = list(accumulate(len(token.text) for token in tokens))
    weighted = []
    for step, start, end in find_steps(problem, sample.text):
        on_line = tokens[bisect_right(ends, start) : bisect_right(ends, end)]
        weighted.append((step, math.exp(sum(token.logprob for token in on_line))))
    return weighted
