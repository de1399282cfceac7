"""The planner that follows a domain's subgoal pattern."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, ModelError
from nsplan.language.asking import Rejected
from nsplan.language.subgoal_patterns import SubgoalRule, ask_for_pattern, read_pattern
from nsplan.models import ModelLike, resolve
from nsplan.pddl import Formula, Plan, Problem
from nsplan.pddl.model.formulas import bind, conjuncts
from nsplan.pddl.state.tracked import TrackedState
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.decompose.subproblems import Subproblems
from nsplan.planners.protocol import Planner, attempt
from nsplan.result import Result, Status, Subgoal

_SHOWN_SUBGOALS, _SHOWN_GOALS = 8, 10


@dataclass(frozen=True)
class Pattern:
    """Follows rules that say which subgoal comes next. They are written once for a domain.

    Attributes:
        text: The pattern, as JSON. Save it to use it again.
        planner: Solves each subgoal, with the objects near it. By default, as in `Decompose`.
    """

    text: str
    planner: Planner | None = None

    @classmethod
    def draft(
        cls,
        problems: Iterable[Problem],
        model: ModelLike | None = None,
        *,
        repairs: int = 3,
        seconds: float = 10,
    ) -> Pattern:
        """Have a model write a pattern, and mend it until it solves all these small tasks of one domain.

        Args:
            problems: The tasks. The model is shown the domain, and a part of the first.
            model: A capable model.
            repairs: How often it may mend its pattern.
            seconds: The limit for each task.

        Raises:
            ModelError: If no pattern passed. The message has the last one's fault.
        """
        if not (samples := list(problems)) or len({problem.domain.name for problem in samples}) > 1:
            raise InputError("a pattern is drafted from one or more problems of one domain")

        def check(text: str) -> str:
            results = ((p, attempt(cls(text), p, Budget(seconds))) for p in samples)
            return next((f"on the task {p.name}: {r.message}" for p, r in results if not r.solved), "")

        try:
            return cls(ask_for_pattern(resolve(model), samples, check, repairs, Budget()))
        except Rejected as error:
            raise ModelError(f"the model wrote no pattern that solves the tasks: {error}") from None

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Reach one subgoal after another. No step is taken back, so giving up proves nothing."""
        extended, rules = read_pattern(problem, self.text)
        subproblems, reached = Subproblems(problem, Decompose(self.planner).planner, budget), list[Subgoal]()
        try:
            fault = _follow(rules, TrackedState(extended), subproblems, reached)
        except OutOfTime:
            fault = "the time ran out in testing the rules"
        if not fault:
            plan = Plan(step for subgoal in reached for step in subgoal.plan)
            return Result(Status.SOLVED, plan, origins=("pattern",) * len(plan), subgoals=tuple(reached))
        last = "; ".join(str(subgoal.goal) for subgoal in reached[-_SHOWN_SUBGOALS:])
        status = Status.GAVE_UP if budget.remaining else Status.TIMEOUT
        return Result(
            status, message=f"{fault}, after {len(reached)} subgoals" + f", the last {last}" * bool(last)
        )


def _follow(
    rules: list[SubgoalRule], state: TrackedState, subproblems: Subproblems, reached: list[Subgoal]
) -> str:
    """Add to `reached` until the goal holds; or else say what went wrong."""
    goal, seen = state.problem.goal, set[int]()
    while not state.holds(goal):
        subproblems.budget.check()
        if state.facts_fingerprint in seen:
            return "the rules undo each other"
        seen.add(state.facts_fingerprint)
        if (subgoal := _next_subgoal(rules, state)) is None:
            return f"no rule applies, and {' '.join(map(str, state.unmet(goal)[:_SHOWN_GOALS]))} is unmet"
        started, parts = time.monotonic(), conjuncts(subgoal)
        try:
            subplan = subproblems.reuse(parts) or subproblems.search(parts)
        except OutOfTime:
            return f"the time ran out on the subgoal {subgoal}"
        if subplan is None:
            return f"no way to the subgoal {subgoal} was found"
        for step in subplan.steps:
            state.apply(step)
        state.forget_past()
        planners = "+".join(dict.fromkeys(subplan.origins))
        reached.append(Subgoal(subgoal, Plan(subplan.steps), planners, time.monotonic() - started))
    return ""


def _next_subgoal(rules: list[SubgoalRule], state: TrackedState) -> Formula | None:
    for rule in rules:
        if (binding := next(state.solutions(rule.parameters, rule.trigger, {}), None)) is not None:
            return bind(rule.reach, binding)
    return None
