"""The Fast Downward planner: its settings, and the searches that they ask for."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.errors import Finding, InputError
from nsplan.files import PathLike
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import plan_cost
from nsplan.planners.programs.downward import direct, translations
from nsplan.planners.programs.downward.export import export
from nsplan.planners.programs.downward.limits import limit_arguments
from nsplan.planners.programs.downward.outcomes import UNSUPPORTED, outcome, unsupported
from nsplan.planners.programs.downward.process import find_driver, pin_translator
from nsplan.planners.programs.process import run, scratch_folder
from nsplan.result import Result, solved_by
from nsplan.rewriting.costs import WholeCosts, has_compound_costs, with_whole_costs

# This alias counts steps, whatever they cost.
_FIRST_PLAN = "lama-first"
# The aliases that are run without the driver, as the settings of the search that they stand for.
_SETTINGS = {
    _FIRST_PLAN: (
        "let(hlm,eval_modify_costs(landmark_sum(lm_reasonable_orders_hps(lm_rhw()),pref=false),cost_type=one),"
        "let(hff,eval_modify_costs(ff(),cost_type=one),"
        "lazy_greedy([hff,hlm],preferred=[hff,hlm],cost_type=one,reopen_closed=false)))"
    ),
    "seq-opt-lmcut": "astar(lmcut())",
}
# LM-cut knows neither conditional effects nor axioms; blind A* is optimal with both.
_BLIND = "astar(blind())"
# A plan that is this many times cheaper than the last allows costs one more decimal place.
_WORTH_RESCALING = 10
# A smaller relative difference between two costs is floating-point noise.
_COST_TOLERANCE = 1e-12


@dataclass(frozen=True)
class FastDownward:
    """Runs Fast Downward in a subprocess.

    Costs may be any numbers from 0 up. It computes with bounded integers, so very large or fine costs are
    rounded down to about seven digits of a first plan's cost. If an optimal search may then have missed a
    cheaper plan, a `rounded-costs` warning says by how much.

    It does not run on Windows, except under WSL. For Alpine or Linux on Arm, build it and pass `path`.

    Attributes:
        alias: One of its configurations. The default is `lama-first`. An anytime alias gives its best plan
            so far at the timeout, and a portfolio without a timeout gets 30 minutes.
        optimal: Search for a cheapest plan, by A* with LM-cut, or blindly where LM-cut does not apply. It
            excludes `alias`, and refuses a cost that is a sum with a function in it.
        path: A `fast-downward.py` of your own, or its folder.
        timeout: Seconds for each call, within the caller's budget.
        memory_mb: Its limit on memory. The default is half the machine's. It never gets more than is free,
            or than `ulimit -v` allows. The limit is not enforced on macOS.
        reuse: Whether `lama-first` may use the domain's last translation, with a new state and goal. That
            speeds up replanning, but a plan then depends on the calls before it.
        capacity: The largest `estimate_size` for which `Route` tries it first.
    """

    alias: str | None = None
    _: KW_ONLY
    optimal: bool = False
    path: PathLike | None = None
    timeout: float | None = None
    memory_mb: int | None = None
    reuse: bool = False

    capacity: ClassVar[float] = 5e6

    def __post_init__(self) -> None:
        if self.optimal and self.alias:
            raise InputError("give Fast Downward either an alias or optimal=True, not both")

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Run Fast Downward on the problem, within the budget.

        Raises:
            PlannerError: If it is not installed, or crashes.
            UnsupportedError: If this configuration cannot take the problem.
            InputError: If it refuses the alias or the input.
        """
        with budget.threads.priority():
            result = self._solve(problem, budget)
        # The only warning is that rounded costs left the proof open.
        return replace(result, is_optimal=self.optimal and result.solved and not result.warnings)

    def _solve(self, problem: Problem, budget: Budget) -> Result:
        driver = find_driver(self.path)
        if Simulator(problem).holds(problem.goal):
            return solved_by("fast-downward", Plan())
        budget = budget.share(self.timeout)
        alias = self.alias or ("seq-opt-lmcut" if self.optimal else _FIRST_PLAN)
        if self.reuse and alias == _FIRST_PLAN and self.path is None:
            return self._again(driver, problem, budget) or self._search(
                driver, alias, with_whole_costs(problem).problem, budget, problem
            )
        if alias == _FIRST_PLAN or not problem.minimize_cost:
            return self._search(driver, alias, with_whole_costs(problem).problem, budget)
        if self.optimal and has_compound_costs(problem):
            raise unsupported("Fast Downward cannot minimise a cost that is a sum with a function in it")
        return self._minimise(driver, alias, problem, budget)

    def _minimise(self, driver: Path, alias: str, problem: Problem, budget: Budget) -> Result:
        """Where costs do not fit as they are, a quick first plan shows how finely they can be scaled."""
        whole = with_whole_costs(problem)
        best = self._search(driver, alias if whole.is_exact else _FIRST_PLAN, whole.problem, budget)
        if whole.is_exact or best.plan is None:
            return best
        while (known_cost := plan_cost(problem, best.plan or ())) > 0:
            whole = with_whole_costs(problem, known_cost)
            result = self._search(driver, alias, whole.problem, budget)
            promises_least = alias.startswith("seq-opt")
            if result.plan is None:
                return result if promises_least else best
            cost = plan_cost(problem, result.plan)
            if cost <= known_cost:
                best = result
            if whole.is_exact or cost * _WORTH_RESCALING > known_cost:
                warnings = _rounding(whole, result.plan, min(cost, known_cost)) if promises_least else ()
                return replace(best, warnings=warnings)
        return best

    def _again(self, driver: Path, problem: Problem, budget: Budget) -> Result | None:
        """A valid plan from the last translation, if that gives one."""
        if (text := translations.fitted(problem)) is None:
            return None
        with scratch_folder({direct.TRANSLATION: text}) as folder:
            if direct.search(driver, _SETTINGS[_FIRST_PLAN], folder, budget, self.memory_mb) != 0:
                budget.check()
                return None
            result = outcome(problem, _FIRST_PLAN, folder, 0, False)
        return result if validate(problem, result.plan or ()) else None

    def _search(
        self, driver: Path, alias: str, problem: Problem, budget: Budget, kept_for: Problem | None = None
    ) -> Result:
        with scratch_folder(dict(zip(direct.FILES, export(problem), strict=True))) as folder:
            if self.path is not None or alias not in _SETTINGS:
                code = self._through_driver(driver, alias, folder, budget)
            elif (code := direct.translate(driver, folder, budget, self.memory_mb)) == 0:
                if kept_for:
                    translations.keep(kept_for, folder / direct.TRANSLATION)
                code = self._directly(driver, alias, folder, budget)
            return outcome(problem, alias, folder, code, self.optimal or alias == _FIRST_PLAN)

    def _directly(self, driver: Path, alias: str, folder: Path, budget: Budget) -> int | None:
        code = direct.search(driver, _SETTINGS[alias], folder, budget, self.memory_mb)
        if self.optimal and code in UNSUPPORTED:
            return direct.search(driver, _BLIND, folder, budget, self.memory_mb)
        return code

    def _through_driver(self, driver: Path, alias: str, folder: Path, budget: Budget) -> int | None:
        pin_translator(driver, folder)
        limits = limit_arguments(alias, budget.remaining, self.memory_mb)
        code = run(driver, [*limits, f"--alias={alias}", *direct.FILES], folder, budget)
        if self.optimal and code in UNSUPPORTED:
            return run(driver, [*limits, *direct.FILES, "--search", _BLIND], folder, budget)
        return code


def _rounding(whole: WholeCosts, cheapest_when_rounded: Plan, cost: float) -> tuple[Finding, ...]:
    """A warning, unless the lower bound from the rounded costs proves that `cost` is the least."""
    lower_bound = plan_cost(whole.problem, cheapest_when_rounded) * whole.unit
    if math.isclose(cost, lower_bound, rel_tol=_COST_TOLERANCE):
        return ()
    message = (
        f"Fast Downward takes whole costs, so they were rounded to multiples of {whole.unit:g}: "
        f"this plan costs {cost:.12g}, and another may cost up to {cost - lower_bound:.3g} less"
    )
    return (Finding("warning", message, kind="rounded-costs"),)
