"""The Kairos planner: its settings, and what its exit codes mean."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.errors import Finding, InputError, PlannerError, UnsupportedError
from nsplan.files import PathLike
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.pddl.plans.validator import first_valid
from nsplan.planners.programs.downward.export import export
from nsplan.planners.programs.kairos.names import with_letters_first
from nsplan.planners.programs.kairos.plans import read_plan, retimings
from nsplan.planners.programs.kairos.program import find_program, limit_arguments
from nsplan.planners.programs.process import LOG, run, scratch_folder
from nsplan.result import Result, Status, solved_by
from nsplan.rewriting.costs import without_idle_costs

_PLAN = "plan.json"
_UNSOLVABLE, _UNSUPPORTED, _BAD_INPUT = 10, 13, 2
_STATUSES: dict[int | None, tuple[Status, str]] = {
    # It also says this when one of its engines runs out of time, and takes 3 times 0.1 to differ from 0.3.
    _UNSOLVABLE: (Status.GAVE_UP, "found no plan, which is no proof that there is none"),
    11: (Status.TIMEOUT, "ran out of time"),
    12: (Status.OUT_OF_MEMORY, "ran out of memory"),
    14: (Status.GAVE_UP, "ended its search without a plan"),
    None: (Status.TIMEOUT, "ran out of time"),
}
# After an invalid plan, the same search with its events this much further apart often gives a valid one.
_WIDER = 10
_LOG_LINES = 8


@dataclass(frozen=True)
class Kairos:
    """Runs Kairos in a subprocess, and takes its first plan. It supports time, numbers and constraints.

    Each plan is replayed. If it is invalid even with its steps moved `epsilon` apart, Kairos searches once
    more, with ten times the `epsilon`.

    The status is `gave-up` where Kairos says "unsolvable". It also says that when an engine runs out of time,
    and it assumes that no step overlaps itself, which PDDL allows.

    Attributes:
        epsilon: How far apart events are that depend on one another.
        threads: With one thread, plans are repeatable.
        path: A `kairos` program of your own.
        timeout: Seconds for each call, within the caller's budget.
        memory_mb: Its limit on memory. The default is half of what is free.
    """

    _: KW_ONLY
    epsilon: float = 0.001
    threads: int = 1
    path: PathLike | None = None
    timeout: float | None = None
    memory_mb: int | None = None

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def __post_init__(self) -> None:
        if not (isinstance(self.epsilon, int | float) and 0 < self.epsilon < math.inf):
            raise InputError(f"epsilon must be a number above 0, not {self.epsilon!r}")
        for name, count in (("threads", self.threads), ("memory_mb", self.memory_mb)):
            if count is not None and not (isinstance(count, int) and count > 0):
                raise InputError(f"{name} must be a whole number from 1 up, not {count!r}")

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Run Kairos on the problem, within the budget.

        Raises:
            PlannerError: If it is not installed, crashes, or gives no valid plan at a second try.
            UnsupportedError: If it refuses the problem.
        """
        budget, fault = budget.share(self.timeout), ""
        for seed, epsilon in enumerate((self.epsilon, self.epsilon * _WIDER)):
            with budget.threads.priority():
                result = self._search(problem, epsilon, seed, budget)
            if result.plan is None:
                if fault and result.status != Status.TIMEOUT:
                    break
                return result
            plan, verdict = first_valid(problem, retimings(problem, result.plan, epsilon))
            if plan is not None:
                return solved_by("kairos", plan)
            fault = fault or f"Kairos returned a plan that is {verdict}"
            budget.journal.note("retry", fault)
        raise PlannerError(fault)

    def _search(self, problem: Problem, epsilon: float, seed: int, budget: Budget) -> Result:
        program = find_program(self.path)
        domain, text = export(without_idle_costs(problem).problem)
        files = {"domain.pddl": domain, "problem.pddl": with_letters_first(problem, text)}
        with scratch_folder(files) as folder:
            arguments = [
                *files,
                *("--no-anytime", "--format", "json", "--output", _PLAN),
                *("--threads", str(self.threads), "--epsilon", str(epsilon)),
                *(("--seed", str(seed)) if seed else ()),
                *limit_arguments(budget.remaining, self.memory_mb),
            ]
            code = run(program, arguments, folder, budget)
            if code == 0 and (folder / _PLAN).is_file():
                return solved_by("kairos", read_plan(problem, (folder / _PLAN).read_text(errors="replace")))
            return _failure(code, (folder / LOG).read_text(errors="replace"))


def _failure(code: int | None, log: str) -> Result:
    if code in _STATUSES:
        status, meaning = _STATUSES[code]
        return Result(status, message=f"Kairos {meaning}")
    output = "\n".join(log.splitlines()[-_LOG_LINES:])
    if code in (_UNSUPPORTED, _BAD_INPUT):
        message = f"Kairos does not support the problem:\n{output}"
        raise UnsupportedError([Finding("error", message, kind="unsupported")])
    raise PlannerError(f"Kairos crashed (exit code {code}):\n{output}")
