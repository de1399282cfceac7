"""Replays a plan against a problem."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from nsplan import markup
from nsplan.errors import InputError
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.formulas import Atom, Formula, bind, type_text
from nsplan.pddl.names import Names
from nsplan.pddl.plan_reader import UnreadablePlanError, as_plan
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.values import Problem, Step


@dataclass(frozen=True)
class Verdict:
    """Whether a plan is valid. If a step fails, `step` is that step and `step_number` counts from 1.

    `unmet` holds the false parts of that step's precondition, or of the goal if every step ran.
    """

    valid: bool
    message: str
    step: Step | None = None
    step_number: int | None = None
    unmet: tuple[Formula, ...] = ()
    cost: float | None = None

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return markup.page(self.message)

    def to_dict(self) -> dict[str, Any]:
        step = str(self.step) if self.step else None
        return {**vars(self), "step": step, "unmet": [str(condition) for condition in self.unmet]}


def validate(problem: Problem, plan: str | Iterable[Step | str]) -> Verdict:
    """Replay a plan, given as steps or as text, and say where it fails if it does."""
    problem = as_problem(problem)
    try:
        steps = as_plan(problem, plan)
    except UnreadablePlanError as error:
        return Verdict(False, f"invalid: {error}")
    simulator = Simulator(problem)
    cost: float = 0
    for number, written in enumerate(steps, 1):
        try:
            step = resolve(problem, written)
            cost += _cost(problem, step) if problem.minimize_cost else 1
        except InputError as error:
            return Verdict(False, f"invalid: step {number}, {written}: {error}", written, number)
        if not simulator.apply(step):
            unmet = tuple(simulator.unmet(precondition(problem, step)))
            return Verdict(
                False, f"invalid: step {number}, {step}, needs {_listed(unmet)}", step, number, unmet
            )
    count = f"{len(steps)} step{'s' * (len(steps) != 1)}"
    if unmet := tuple(simulator.unmet(problem.goal)):
        return Verdict(False, f"invalid: after {count} the goal still needs {_listed(unmet)}", unmet=unmet)
    return Verdict(True, f"valid: {count}, cost {cost}", cost=cost)


def resolve(problem: Problem, step: Step) -> Step:
    """The step in the problem's own spelling, or an `InputError` if it is no action of this problem."""
    actions = problem.domain.actions
    action = actions.get(step.name)
    if action is None:
        if (name := problem.domain.action_spellings.get(step.name.lower())) is None:
            raise InputError(Names("action", actions).unknown(step.name))
        action, step = actions[name], Step(name, step.args)
    if len(step.args) != len(action.parameters):
        form = " ".join([action.name, *map(str, action.parameters)])
        raise InputError(
            f"expected {len(action.parameters)} arguments, as in ({form}); found {len(step.args)}"
        )
    for position, arg in enumerate(step.args):
        variable, types = action.parameters[position]
        if arg in problem.objects_of(types):
            continue
        if (name := problem.spellings.get(arg.lower())) is None:
            raise InputError(Names("object", problem.objects).unknown(arg))
        if name not in problem.objects_of(types):
            found = problem.objects[name]
            raise InputError(
                f"{variable} must be of type {type_text(types)}, but '{name}' is of type {found}"
            )
        step = Step(step.name, (*step.args[:position], name, *step.args[position + 1 :]))
    return step


def precondition(problem: Problem, step: Step) -> Formula:
    """The step's precondition, with its arguments filled in."""
    return bind(problem.domain.actions[step.name].precondition, _binding(problem, step))


def _binding(problem: Problem, step: Step) -> dict[str, str]:
    parameters = problem.domain.actions[step.name].parameters
    return {parameter.name: arg for parameter, arg in zip(parameters, step.args, strict=True)}


def _cost(problem: Problem, step: Step) -> float:
    total: float = 0
    for cost in problem.domain.actions[step.name].costs:
        if isinstance(cost, Atom):
            term = cost.bind(_binding(problem, step))
            if term not in problem.values:
                raise InputError(f"its cost {term} has no value in the problem")
            cost = problem.values[term]
        total += cost
    return total


def _listed(conditions: tuple[Formula, ...], most: int = 10) -> str:
    more = f" and {len(conditions) - most} more" if len(conditions) > most else ""
    return ", ".join(map(str, conditions[:most])) + more
