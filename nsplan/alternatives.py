"""What blocks a step or a condition, or what a plan with it would cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.events import Usage, metered
from nsplan.explaining.conflicts import Requirement, asking, narrowed, out_of_reach
from nsplan.explaining.stepping import step_or_condition
from nsplan.explaining.wording import Wording, joined, wording_of
from nsplan.pddl import Atom, Constraint, Feature, Formula, Plan, Problem, Step, TimedPlan, validate
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.model.steps import precondition
from nsplan.pddl.plans.verdicts import rounded
from nsplan.pddl.reading.conversion import as_problem
from nsplan.planners.combining.default import default_planner
from nsplan.planners.deciding import has_plan
from nsplan.planners.feasible import Infeasible, listed_refusals
from nsplan.result import Check, RefusedStep, Result, Status
from nsplan.rewriting.forcing import forcing
from nsplan.solving import require_seconds, solve_and_improve


@dataclass(frozen=True)
class Alternative:
    """`status` is that of the task with the step or condition required.

    If solved, `plan` has it and costs `cost`, against `usual_cost` where it is not required. If unsolvable,
    `goals` and `rules` exclude it, or else `unmet` can never hold, perhaps for want of the `missing` facts.
    `refusals` are those of the feasibility check, and `usage` has any model calls that it made.
    """

    status: Status
    message: str = field(compare=False)
    plan: Plan | None = None
    cost: float | None = None
    usual_cost: float | None = None
    goals: tuple[Formula, ...] = ()
    rules: tuple[Constraint, ...] = ()
    unmet: tuple[Formula, ...] = ()
    missing: tuple[Atom, ...] = ()
    refusals: tuple[RefusedStep, ...] = ()
    usage: Usage = field(default=Usage(), compare=False, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """The answer as plain data, fit for JSON. The plan and the refusals are as in a result's."""
        parts = {name: list(map(str, getattr(self, name))) for name in ("goals", "rules", "unmet", "missing")}
        return {
            "status": str(self.status),
            "message": self.message,
            "plan": None if self.plan is None else [str(step) for step in self.plan],
            "timed_plan": str(self.plan) if isinstance(self.plan, TimedPlan) else None,
            "cost": self.cost,
            "usual_cost": self.usual_cost,
            **parts,
            "refusals": [{"step": str(refusal.step), "reason": refusal.reason} for refusal in self.refusals],
            "usage": asdict(self.usage),
        }

    def __str__(self) -> str:
        return self.message


@metered
def why_not(
    task: Problem | Result,
    asked: Step | Formula | str,
    *,
    timeout: float | None = 30,
    improve: float = 1,
    feasible: Check | None = None,
) -> Alternative:
    """Plan again with a step, or a condition at some point, required, and say what came of it.

    A result's own plan is the one to compare with, and its `feasible` check is the default. Each new plan
    comes from the default planner, and gets `improve` seconds to get better. A copied or pickled result has
    lost its check, so its recorded refusals stand in.

    Returns:
        An answer with a `status`. If solved, its `plan` has what was asked and costs `cost`, against
            `usual_cost` without. If unsolvable, `goals` and `rules` exclude it, or else `unmet` can never
            hold, perhaps for want of the `missing` facts. `refusals` are those of the feasibility check.
    """
    require_seconds(improve)
    usual = task if isinstance(task, Result) else None
    problem = task.problem if isinstance(task, Result) else as_problem(task)
    if problem is None:
        raise InputError(f"there is no problem to ask about in {task!r}")
    wanted, budget = step_or_condition(problem, asked), Budget(timeout)
    wording = wording_of(problem, usual.formulation if usual else None)
    name = wording.step(wanted) if isinstance(wanted, Step) else wording.quoted(wanted)
    if usual and feasible is None:
        feasible = usual._feasible or _as_it_refused(usual.refusals)

    def best(task: Problem, check: Check | None) -> Result:
        planner = default_planner(False)
        return solve_and_improve(task, planner, budget, improve=improve, race=False, feasible=check)

    required = forcing(problem, wanted)
    if usual and usual.plan is not None and validate(required.problem, usual.plan):
        other = usual
    else:
        other = required.back(best(required.problem, feasible and _unaware(feasible, problem)))
    if other.plan is None and other.refusals:
        proved = (
            "No feasible plan has" if other.status == Status.UNSOLVABLE else "No feasible plan was found with"
        )
        message = f"{proved} {name}: the check refused {listed_refusals(other.refusals)}."
        return Alternative(other.status, message, refusals=other.refusals)
    # A temporal planner's search proves nothing, where a forbidden fact may.
    is_open = other.status == Status.GAVE_UP
    if other.status == Status.UNSOLVABLE or (is_open and has_plan(required.problem, budget) is False):
        return _blocked(problem, wanted, name, wording, budget)
    if other.plan is None:
        return Alternative(other.status, f"Whether a plan can have {name} was not decided: {other.message}.")
    usual = usual or best(problem, feasible)
    cost = validate(problem, other.plan).cost
    usual_cost = None if usual.plan is None else validate(problem, usual.plan).cost
    if usual.plan is not None and validate(required.problem, usual.plan):
        return Alternative(Status.SOLVED, f"The plan already has {name}.", usual.plan, usual_cost, usual_cost)
    message = f"Nothing blocks {name}."
    if refused := [refusal for refusal in other.refusals if refusal.step == wanted]:
        message = f"The check refused {listed_refusals(refused)}, but {name} is feasible in another state."
    if cost is not None:
        measure = "scores" if problem.metric and problem.metric.direction == "maximize" else "costs"
        against = "" if usual_cost is None else f", against {rounded(usual_cost)} without"
        message += f" The best plan found with it {measure} {rounded(cost)}{against}."
    return Alternative(Status.SOLVED, message, other.plan, cost, usual_cost, refusals=other.refusals)


def _as_it_refused(refusals: Sequence[RefusedStep]) -> Check | None:
    """For a result that was copied, and so has lost its check."""

    def check(step: Step, state: frozenset[Atom]) -> object:
        for refusal in refusals:
            if refusal.step == step and state.issuperset(refusal.causes or ()):
                return Infeasible(refusal.reason, refusal.causes or ())
        return True

    return check if refusals else None


def _unaware(check: Check, problem: Problem) -> Check:
    """The check sees none of the facts that forcing a step adds."""
    own = problem.domain.predicates
    return lambda step, state: check(step, frozenset(atom for atom in state if atom.predicate in own))


def _blocked(
    problem: Problem, wanted: Step | Formula, name: str, wording: Wording, budget: Budget
) -> Alternative:
    everything: list[Requirement] = [*conjuncts(problem.goal), *problem.constraints]
    core, _ = narrowed(
        everything, lambda parts: forcing(asking(problem, parts), wanted).problem, has_plan, budget
    )
    if core:
        named = joined([wording.requirement(part) for part in core])
        rest = asking(problem, core)
        if has_plan(rest, budget) is False:
            message = f"With or without {name}, no plan meets {named}."
        else:
            message = f"No plan with {name} meets {named}."
        return Alternative(Status.UNSOLVABLE, message, goals=conjuncts(rest.goal), rules=rest.constraints)
    needs = list[Requirement](
        conjuncts(precondition(problem, wanted) if isinstance(wanted, Step) else wanted)
    )
    message = f"No plan can have {name}, whatever its goal"
    # A durative action's conditions need not hold at one moment, so each is tried alone.
    if Feature.TIME in problem.features:
        needs = [need for need in needs if out_of_reach(asking(problem, [need]), wording, budget)[0]][:1]
    elif has_plan(asking(problem, needs), budget) is False:
        needs, _ = narrowed(needs, lambda parts: asking(problem, parts), has_plan, budget)
    else:
        needs = []
    rest = asking(problem, needs)
    unmet, (_, missing) = conjuncts(rest.goal), out_of_reach(rest, wording, budget)
    if unmet:
        together = " together" if len(unmet) > 1 else ""
        message += f": {joined([wording.quoted(need) for need in unmet])} can never hold{together}"
    if missing:
        message += f", as the initial state lacks {joined([wording.quoted(atom) for atom in missing])}"
    return Alternative(Status.UNSOLVABLE, f"{message}.", unmet=unmet, missing=missing)
