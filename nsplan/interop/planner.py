"""An engine of unified-planning as a planner."""

from __future__ import annotations

import math
import threading
import warnings
from typing import Any

from unified_planning.environment import get_environment

from nsplan.budget import Budget
from nsplan.errors import Finding, InputError, PlannerError, UnsupportedError
from nsplan.interop.converting import to_up
from nsplan.interop.engine import STATUSES
from nsplan.pddl import Feature, Plan, Problem
from nsplan.pddl.model.names import Names
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.state.simulator import Simulator
from nsplan.result import Result, solved_by

# Its environment is not safe across threads, and some of its engines share files in the working folder.
_one_at_a_time = threading.RLock()
_FEATURES = {
    Feature.CONSTRAINTS: "TRAJECTORY_CONSTRAINTS",
    Feature.NUMBERS: "SIMPLE_NUMERIC_PLANNING",
    Feature.TIME: "CONTINUOUS_TIME",
}


class UPEngine:
    """The one-shot planner of this name, with its `params`: `Decompose(UPEngine("pyperplan"))`."""

    def __init__(self, name: str, **params: Any) -> None:
        factory = get_environment().factory
        planners = [known for known in factory.engines if factory.engine(known).is_oneshot_planner()]
        if name not in planners:
            raise InputError(
                f"among unified-planning's installed planners: {Names('engine', planners).unknown(name)}"
            )
        self.name, self.params = name, params
        kind = factory.engine(name).supported_kind()
        self.features = frozenset(ours for ours, theirs in _FEATURES.items() if theirs in kind.features)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if not (problem.constraints or problem.timed_literals) and Simulator(problem).holds(problem.goal):
            return solved_by(self.name, Plan())
        with _one_at_a_time, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*does not support timeout")
            task = to_up(problem)
            # Made directly, as the factory would print the engine's credits for every subgoal.
            with get_environment().factory.engine(self.name)(**self.params) as engine:
                if not engine.supports(task.kind):
                    lacking = ", ".join(sorted(task.kind.features - engine.supported_kind().features))
                    raise UnsupportedError(
                        [Finding("error", f"{self.name} lacks {lacking}", kind="unsupported")]
                    )
                budget.check()
                answer = engine.solve(
                    task, timeout=None if budget.remaining == math.inf else budget.remaining
                )
        if answer.plan is not None:
            return solved_by(self.name, as_plan(problem, answer.plan))
        for status in (ours for ours, theirs in STATUSES.items() if theirs == answer.status):
            return Result(status, message=f"{self.name} reported {answer.status.name}")
        raise PlannerError(f"{self.name} failed with {answer.status.name}")
