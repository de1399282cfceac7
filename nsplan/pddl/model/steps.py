"""What a written step means in a problem: its action, its precondition and its cost."""

from __future__ import annotations

from nsplan.atom import Atom
from nsplan.errors import InputError
from nsplan.pddl.model.actions import Action, Step, written_name
from nsplan.pddl.model.formulas import Formula, bind, type_text
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.problem import Problem


def resolve(problem: Problem, step: Step) -> Step:
    """The step in the problem's own spelling, or an `InputError` if it is no action of this problem."""
    return readings(problem, step)[0]


def readings(problem: Problem, step: Step) -> list[Step]:
    """The step under each definition of its action that takes these arguments."""
    actions = problem.domain.definitions.get(step.name.lower())
    if not actions:
        raise InputError(Names("action", problem.domain.actions).unknown(step.name))
    found, faults = [], []
    for action in actions:
        try:
            named = step if step.name == action.name else Step(action.name, step.args)
            found.append(_fitted(problem, action, named))
        except InputError as error:
            faults.append(str(error))
    if not found:
        raise InputError("; or ".join(dict.fromkeys(faults)))
    return found


def _fitted(problem: Problem, action: Action, step: Step) -> Step:
    if len(step.args) != len(action.parameters):
        form = " ".join([written_name(action.name), *map(str, action.parameters)])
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
    return bind(problem.domain.actions[step.name].precondition, binding_of(problem, step))


def binding_of(problem: Problem, step: Step) -> dict[str, str]:
    """Each parameter of the step's action, with its argument."""
    parameters = problem.domain.actions[step.name].parameters
    return {parameter.name: arg for parameter, arg in zip(parameters, step.args, strict=True)}


def cost_of(problem: Problem, step: Step) -> float:
    """1 unless the problem minimizes cost. Raises `InputError` if a cost has no value."""
    if not problem.minimize_cost:
        return 1
    total: float = 0
    for cost in problem.domain.actions[step.name].costs:
        if isinstance(cost, Atom):
            term = cost.bind(binding_of(problem, step))
            if term not in problem.values:
                raise InputError(f"its cost {term} has no value in the problem")
            cost = problem.values[term]
        total += cost
    return total
