"""An engine of unified-planning as a planner."""

from __future__ import annotations

import math
import sys
import tempfile
import threading
import warnings
from pathlib import Path
from typing import Any

from unified_planning.engines import PDDLPlanner
from unified_planning.engines import PlanGenerationResultStatus as UPStatus
from unified_planning.environment import get_environment

from nsplan.budget import Budget
from nsplan.errors import Finding, InputError, PlannerError, UnsupportedError
from nsplan.interop.converting import to_up
from nsplan.interop.engine import STATUSES
from nsplan.pddl import Feature, Plan, Problem
from nsplan.pddl.model.names import Names
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.proofs import Proofs
from nsplan.planners.protocol import attempt
from nsplan.result import Result, Status, solved_by

# Its environment is not safe across threads.
_one_at_a_time = threading.RLock()
# With their default settings, these say "proven" only after a complete search. Others, such as Kairos, also
# say so when their time is up.
_PROVERS = ("fast-downward", "fast-downward-opt")
_IN_FOLDER = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[2:], cwd=sys.argv[1]))"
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
            with (
                tempfile.TemporaryDirectory(prefix="nsplan-", ignore_cleanup_errors=True) as folder,
                get_environment().factory.engine(self.name)(**self.params) as engine,
            ):
                _confine(engine, folder)
                if not engine.supports(task.kind):
                    lacking = ", ".join(sorted(task.kind.features - engine.supported_kind().features))
                    raise _unsupported(f"{self.name} lacks {lacking}")
                budget.check()
                answer = engine.solve(
                    task, timeout=None if budget.remaining == math.inf else budget.remaining
                )
        if answer.plan is not None:
            return solved_by(self.name, as_plan(problem, answer.plan))
        if answer.status == UPStatus.UNSUPPORTED_PROBLEM:
            raise _unsupported(f"{self.name} does not support this problem")
        is_proof = self.name in _PROVERS and not self.params and not problem.features
        if answer.status == UPStatus.UNSOLVABLE_PROVEN and not is_proof:
            return self._unless_proved(problem, budget)
        for status in (ours for ours, theirs in STATUSES.items() if theirs == answer.status):
            return Result(status, message=f"{self.name} reported {answer.status.name}")
        raise PlannerError(f"{self.name} failed with {answer.status.name}")

    def _unless_proved(self, problem: Problem, budget: Budget) -> Result:
        result = attempt(Proofs(), problem, budget)
        if result.status in (Status.UNSOLVABLE, Status.TIMEOUT):
            return result
        return Result(Status.GAVE_UP, message=f"{self.name} found no plan; its 'unsolvable' is no proof")


def _confine(engine: Any, folder: str) -> None:
    """Have the engine's program run in this folder: Fast Downward writes and deletes `output.sas` there.

    The library has no setting for that, and changing this process's folder would mislead other threads.
    """
    if isinstance(engine, PDDLPlanner):
        command_for = engine._get_cmd

        def confined(*files: str) -> list[str]:
            program, *arguments = map(str, command_for(*files))
            if Path(program).name != program:
                program = str(Path(program).absolute())
            return [sys.executable, "-I", "-S", "-c", _IN_FOLDER, folder, program, *arguments]

        engine._get_cmd = confined
    elif inner := getattr(engine, "engine", None):  # As in `replanner[fast-downward]`.
        _confine(inner, folder)


def _unsupported(message: str) -> UnsupportedError:
    return UnsupportedError([Finding("error", message, kind="unsupported")])
