"""Replays a plan against a problem."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nsplan import markup
from nsplan.errors import InputError
from nsplan.pddl.actions import written_name
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.formulas import Atom, Formula, bind, type_text
from nsplan.pddl.names import Names
from nsplan.pddl.plan_reader import UnreadablePlanError, as_plan
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.values import Action, Plan, Problem, Step

MAX_READINGS = 10_000

# A step's index, the cost and the trail's length before it, and one reading of it.
_Choice = tuple[int, float, int, Step]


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
    return _Replay(problem, steps).verdict()


class _Replay:
    """Where a step fits several definitions of its action, each is tried until the plan works."""

    def __init__(self, problem: Problem, steps: Plan) -> None:
        self.problem, self.steps, self.simulator = problem, steps, Simulator(problem)
        self.untried: list[_Choice] = []
        self.seen: set[tuple[int, frozenset[Atom]]] = set()

    def verdict(self) -> Verdict:
        verdict, returns = self._run(0, 0, None), 0
        while self.untried and not verdict:
            returns += 1
            if returns > MAX_READINGS:
                raise InputError(
                    f"the plan has more readings than the limit of {MAX_READINGS}; "
                    "give each action a name of its own"
                )
            index, cost, trail, step = self.untried.pop()
            self.simulator.roll_back(trail)
            other = self._run(index, cost, step)
            if other.valid or self._progress(other) > self._progress(verdict):
                verdict = other
        return verdict

    def _progress(self, verdict: Verdict) -> int:
        return verdict.step_number or len(self.steps) + 1

    def _run(self, start: int, cost: float, chosen: Step | None) -> Verdict:
        problem, simulator = self.problem, self.simulator
        for index in range(start, len(self.steps)):
            written, number = self.steps[index], index + 1
            try:
                step, chosen = chosen or self._choose(index, cost), None
                cost += _cost(problem, step)
            except InputError as error:
                return Verdict(False, f"invalid: step {number}, {written}: {error}", written, number)
            if not simulator.apply(step):
                unmet = tuple(simulator.unmet(precondition(problem, step)))
                message = f"invalid: step {number}, {step}, needs {_listed(unmet)}"
                return Verdict(False, message, step, number, unmet)
        count = f"{len(self.steps)} step{'s' * (len(self.steps) != 1)}"
        if unmet := tuple(simulator.unmet(problem.goal)):
            message = f"invalid: after {count} the goal still needs {_listed(unmet)}"
            return Verdict(False, message, unmet=unmet)
        return Verdict(True, f"valid: {count}, cost {cost}", cost=cost)

    def _choose(self, index: int, cost: float) -> Step:
        """The cheapest reading that can be taken. The others are kept for later."""
        readings = _readings(self.problem, self.steps[index])
        if len(readings) == 1:
            return readings[0]
        costs = {}
        for step in readings:
            if self.simulator.holds(precondition(self.problem, step)):
                with suppress(InputError):
                    costs[step] = _cost(self.problem, step)
        first, *others = sorted(costs, key=costs.__getitem__) or readings[:1]
        if others and (place := (index, self.simulator.state())) not in self.seen:
            self.seen.add(place)
            self.untried += [(index, cost, len(self.simulator.trail), step) for step in reversed(others)]
        return first


def resolve(problem: Problem, step: Step) -> Step:
    """The step in the problem's own spelling, or an `InputError` if it is no action of this problem."""
    return _readings(problem, step)[0]


def _readings(problem: Problem, step: Step) -> list[Step]:
    """The step under each definition of its action that takes these arguments."""
    actions = problem.domain.definitions.get(step.name.lower())
    if not actions:
        raise InputError(Names("action", problem.domain.actions).unknown(step.name))
    readings, faults = [], []
    for action in actions:
        try:
            readings.append(_fitted(problem, action, Step(action.name, step.args)))
        except InputError as error:
            faults.append(str(error))
    if not readings:
        raise InputError("; or ".join(dict.fromkeys(faults)))
    return readings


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
    return bind(problem.domain.actions[step.name].precondition, _binding(problem, step))


def _binding(problem: Problem, step: Step) -> dict[str, str]:
    parameters = problem.domain.actions[step.name].parameters
    return {parameter.name: arg for parameter, arg in zip(parameters, step.args, strict=True)}


def _cost(problem: Problem, step: Step) -> float:
    if not problem.minimize_cost:
        return 1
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
