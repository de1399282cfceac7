"""nsplan as an engine of unified-planning."""

from __future__ import annotations

import warnings
from typing import Any

from unified_planning.engines import Engine, LogLevel, LogMessage, OptimalityGuarantee, PlanGenerationResult
from unified_planning.engines import PlanGenerationResultStatus as UPStatus
from unified_planning.engines.mixins import OneshotPlannerMixin
from unified_planning.engines.plan_validator import SequentialPlanValidator, TimeTriggeredPlanValidator
from unified_planning.environment import get_environment
from unified_planning.model import ProblemKind
from unified_planning.model.problem_kind_versioning import LATEST_PROBLEM_KIND_VERSION
from unified_planning.plans import TimeTriggeredPlan

from nsplan.errors import InputError, PlannerError, UnsupportedError
from nsplan.interop.converting import to_up_plan
from nsplan.pddl import Feature
from nsplan.pddl.reading.conversion import as_problem
from nsplan.planners import Planner
from nsplan.result import Status
from nsplan.solving import solve

STATUSES = {
    Status.SOLVED: UPStatus.SOLVED_SATISFICING,
    Status.UNSOLVABLE: UPStatus.UNSOLVABLE_PROVEN,
    Status.GAVE_UP: UPStatus.UNSOLVABLE_INCOMPLETELY,
    Status.TIMEOUT: UPStatus.TIMEOUT,
    Status.OUT_OF_MEMORY: UPStatus.MEMOUT,
}
_FEATURES = """ACTION_BASED FLAT_TYPING HIERARCHICAL_TYPING NEGATIVE_CONDITIONS DISJUNCTIVE_CONDITIONS
    EXISTENTIAL_CONDITIONS UNIVERSAL_CONDITIONS CONDITIONAL_EFFECTS FORALL_EFFECTS PLAN_LENGTH ACTIONS_COST
    STATIC_FLUENTS_IN_ACTIONS_COST INT_NUMBERS_IN_ACTIONS_COST REAL_NUMBERS_IN_ACTIONS_COST
    EQUALITIES UNDEFINED_INITIAL_NUMERIC TRAJECTORY_CONSTRAINTS STATE_INVARIANTS
    SIMPLE_NUMERIC_PLANNING GENERAL_NUMERIC_PLANNING INT_FLUENTS REAL_FLUENTS BOUNDED_TYPES INCREASE_EFFECTS
    DECREASE_EFFECTS STATIC_FLUENTS_IN_NUMERIC_ASSIGNMENTS FLUENTS_IN_NUMERIC_ASSIGNMENTS FINAL_VALUE
    FLUENTS_IN_ACTIONS_COST CONTINUOUS_TIME TIMED_EFFECTS DURATION_INEQUALITIES MAKESPAN INT_TYPE_DURATIONS
    REAL_TYPE_DURATIONS STATIC_FLUENTS_IN_DURATIONS FLUENTS_IN_DURATIONS"""


def register(environment: Any = None) -> None:
    """Make `OneshotPlanner(name="nsplan")` work. Its `params` may hold `planner` and `race`.

    Where there is no plan, the result's `log_messages` say why:

    - `UNSUPPORTED_PROBLEM`: nsplan cannot take a part that the problem's `kind` does not show, such as a
      conditional timed effect.
    - `UNSOLVABLE_INCOMPLETELY`: the search gave up, or its plan misses the problem's `epsilon` or fails in
      unified-planning's validator, where the floats 0.1 and 0.2 do not add up to 0.3.
    - `INTERNAL_ERROR`: the planner that you chose is missing or crashed.
    """
    factory = get_environment(environment).factory
    if "nsplan" not in factory.engines:
        factory.add_engine("nsplan", __name__, NsplanEngine.__name__)


class NsplanEngine(Engine, OneshotPlannerMixin):  # type: ignore[misc]
    def __init__(self, planner: Planner | None = None, race: bool = True) -> None:
        Engine.__init__(self)
        OneshotPlannerMixin.__init__(self)
        self._planner, self._race = planner, race

    @property
    def name(self) -> str:
        return "nsplan"

    @staticmethod
    def supported_kind() -> Any:
        return ProblemKind(_FEATURES.split(), version=LATEST_PROBLEM_KIND_VERSION)

    @staticmethod
    def supports(problem_kind: Any) -> bool:
        return bool(problem_kind <= NsplanEngine.supported_kind())

    @staticmethod
    def satisfies(optimality_guarantee: Any) -> bool:
        return bool(optimality_guarantee == OptimalityGuarantee.SATISFICING)

    def _solve(
        self, problem: Any, heuristic: Any = None, timeout: float | None = None, output_stream: Any = None
    ) -> Any:
        if heuristic is not None:
            warnings.warn("nsplan does not use a custom heuristic", stacklevel=3)
        try:
            task = as_problem(problem)
        except InputError as error:
            return self._without_plan(UPStatus.UNSUPPORTED_PROBLEM, str(error))
        try:
            result = solve(task, self._planner, timeout=timeout, race=self._race)
        except UnsupportedError as error:
            return self._without_plan(UPStatus.UNSUPPORTED_PROBLEM, str(error))
        except PlannerError as error:
            return self._without_plan(UPStatus.INTERNAL_ERROR, str(error))
        if result.plan is None:
            return self._without_plan(STATUSES[result.status], result.message)
        plan = to_up_plan(problem, result.plan)
        if task.features & {Feature.NUMBERS, Feature.TIME} and (fault := _exact_fault(problem, plan)):
            return self._without_plan(UPStatus.UNSOLVABLE_INCOMPLETELY, f"the plan that was found {fault}")
        return PlanGenerationResult(UPStatus.SOLVED_SATISFICING, plan, self.name)

    def _without_plan(self, status: Any, message: str) -> Any:
        log = [LogMessage(LogLevel.ERROR, message)]
        return PlanGenerationResult(status, None, self.name, log_messages=log)


def _exact_fault(problem: Any, plan: Any) -> str | None:
    """nsplan compares floats with a tolerance, and unified-planning compares fractions with none."""
    is_timed = isinstance(plan, TimeTriggeredPlan)
    if is_timed and problem.epsilon and 0 < (plan.extract_epsilon(problem) or 0) < problem.epsilon:
        return f"has steps that are closer than the problem's epsilon, {problem.epsilon}"
    validator = (TimeTriggeredPlanValidator if is_timed else SequentialPlanValidator)(
        environment=problem.environment
    )
    if validator.supports(problem.kind) and not (verdict := validator.validate(problem, plan)):
        where = f" at {verdict.inapplicable_action}" if verdict.inapplicable_action else ""
        return f"fails{where} in unified-planning's validator, whose arithmetic is exact"
    return None
