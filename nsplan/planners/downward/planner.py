"""The Fast Downward planner: its settings, and what its exit codes mean."""

from __future__ import annotations

import math
import os
import signal
import sys
import tempfile
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.errors import Finding, InputError, PlannerError, UnsupportedError
from nsplan.files import PathLike
from nsplan.pddl import Plan, Problem
from nsplan.pddl.simulator import Simulator
from nsplan.planners.downward.export import export, has_compound_costs, import_plan
from nsplan.planners.downward.process import LOG, packaged_driver, run
from nsplan.result import Result, Status, solved_by

_UNSUPPORTED = (34, 37)
_STATUSES: dict[int | None, tuple[Status, str]] = {
    code: (status, meaning)
    for codes, status, meaning in (
        ((10, 11), Status.UNSOLVABLE, "proved that no plan exists"),
        ((12, 13), Status.GAVE_UP, "ended its search without a plan"),
        ((20, 22, 24), Status.OUT_OF_MEMORY, "ran out of memory"),
        ((21, 23, None), Status.TIMEOUT, "ran out of time"),
    )
    for code in codes
}
# Portfolios divide a time limit among their parts, so they need one even when the caller has none.
_PORTFOLIO_SECONDS = 1800


@dataclass(frozen=True)
class FastDownward:
    """Fast Downward: `lama-first`, another `alias`, or an `optimal` search.

    `path` is a `fast-downward.py` of your own, or its folder. `memory_mb` defaults to half the machine's.
    """

    alias: str | None = None
    _: KW_ONLY
    optimal: bool = False
    path: PathLike | None = None
    timeout: float | None = None
    memory_mb: int | None = None

    capacity: ClassVar[float] = 5e6

    def __post_init__(self) -> None:
        if self.optimal and self.alias:
            raise InputError("give Fast Downward either an alias or optimal=True, not both")

    def solve(self, problem: Problem, budget: Budget) -> Result:
        with budget.priority():
            return self._solve(problem, budget)

    def _solve(self, problem: Problem, budget: Budget) -> Result:
        driver = self._driver()
        if Simulator(problem).holds(problem.goal):
            return solved_by("fast-downward", Plan())
        if self.optimal and problem.minimize_cost and has_compound_costs(problem):
            message = "Fast Downward cannot minimise a cost that is a sum with a function in it"
            raise UnsupportedError([Finding("error", message, kind="unsupported")])
        budget = budget.share(self.timeout)
        with tempfile.TemporaryDirectory(prefix="nsplan-", ignore_cleanup_errors=True) as name:
            folder, files = Path(name), ["domain.pddl", "problem.pddl"]
            for file, text in zip(files, export(problem), strict=True):
                (folder / file).write_text(text)
            alias = self.alias or ("seq-opt-lmcut" if self.optimal else "lama-first")
            code = run(driver, [*self._limits(budget), f"--alias={alias}", *files], folder, budget)
            if self.optimal and code in _UNSUPPORTED:
                # LM-cut knows neither conditional effects nor axioms; blind A* is optimal with both.
                code = run(
                    driver, [*self._limits(budget), *files, "--search", "astar(blind())"], folder, budget
                )
            return self._result(problem, folder, code)

    def _driver(self) -> Path:
        if self.path is None:
            if driver := packaged_driver():
                return driver
            raise PlannerError(
                "Fast Downward is not installed: pip install up-fast-downward, or build it and pass path="
            )
        path = Path(self.path).expanduser().resolve()
        driver = path / "fast-downward.py" if path.is_dir() else path
        if not driver.is_file():
            raise PlannerError(f"there is no Fast Downward driver at {driver}")
        return driver

    def _limits(self, budget: Budget) -> list[str]:
        limits = []
        if sys.platform != "darwin":  # The driver refuses a memory limit there.
            half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 21
            limits.append(f"--overall-memory-limit={int(self.memory_mb or half)}M")
        if budget.remaining < 1e8:
            # The driver rounds down, and counts CPU time; the wall clock is watched from here.
            limits.append(f"--overall-time-limit={math.ceil(budget.remaining) + 1}s")
        elif self.alias and ("fdss" in self.alias or "merge-and-shrink" in self.alias):
            limits.append(f"--overall-time-limit={_PORTFOLIO_SECONDS}s")
        return limits

    def _result(self, problem: Problem, folder: Path, code: int | None) -> Result:
        # An anytime alias numbers its plans, best last. A plan is whole once its cost line is there.
        files = sorted(folder.glob("sas_plan*"), key=lambda file: (len(file.name), file.name))
        if plans := [text for file in files if "; cost" in (text := file.read_text())]:
            return solved_by("fast-downward", Plan(import_plan(problem, plans[-1])))
        log = (folder / LOG).read_text(errors="replace")
        # A portfolio whose parts each get less than a second runs none of them, and fails an assertion.
        if code == 256 - signal.SIGXCPU or "Unhandled exit codes: set()" in log:
            code = 23
        if code == 12 and "Completely explored state space" in log and self.alias in (None, "lama-first"):
            code = 11
        if code in _STATUSES:
            status, meaning = _STATUSES[code]
            return Result(status, message=f"Fast Downward {meaning}")
        lines = [line for line in log.splitlines() if line.strip() and not line.startswith(("INFO", "[t="))]
        output = "\n".join(lines[-8:])
        if code in _UNSUPPORTED:
            message = f"this setting of Fast Downward does not support the problem:\n{output}"
            raise UnsupportedError([Finding("error", message, kind="unsupported")])
        if code == 36 and "unknown alias" in log:
            raise InputError(f"Fast Downward has no alias {self.alias!r}; try lama-first or seq-opt-lmcut")
        if code in (31, 33, 36):
            raise InputError(f"Fast Downward refused its input (exit code {code}):\n{output}")
        if "MemoryError" in log or "bad_alloc" in log:
            return Result(Status.OUT_OF_MEMORY, message="Fast Downward ran out of memory")
        raise PlannerError(f"Fast Downward crashed (exit code {code}):\n{output}")
