"""Verdicts on plans, and the words that explain them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    TOTAL_TIME,
    Expression,
    Formula,
    bind_expression,
    comparisons,
    number_text,
    terms,
)
from nsplan.pddl.model.numeric import assigned, evaluate
from nsplan.pddl.model.syntax import counted
from nsplan.pddl.state.monitor import Monitor
from nsplan.pddl.state.simulator import Simulator
from nsplan.views.rendering import render

_MAX_LISTED = 10
_DECIMALS = 9


@dataclass(frozen=True)
class Verdict:
    """Whether a plan is valid. It is true if so, and prints as its message.

    Attributes:
        valid: Whether every step can be taken, every constraint is kept and the goal is reached.
        message: The verdict in words.
        step: The step that fails, if one does.
        step_number: That step's place in the plan, counted from 1.
        unmet: The false parts of that step's precondition, or of the goal if every step ran.
        cost: For a valid plan, the value of the metric. Without a metric, it is the makespan on a
            temporal task and the number of steps on any other.
        constraint: The constraint that was broken, if one was.
    """

    valid: bool
    message: str
    step: Step | None = None
    step_number: int | None = None
    unmet: tuple[Formula, ...] = ()
    cost: float | None = None
    constraint: Constraint | None = None

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return render("page.html", title=self.message)

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain data, fit for JSON."""
        step = str(self.step) if self.step else None
        found = {**vars(self), "step": step, "unmet": [str(condition) for condition in self.unmet]}
        if constraint := found.pop("constraint"):
            found["constraint"] = str(constraint)
        return found


def rounded(value: float) -> str:
    """Without the noise that sums leave in the last bits."""
    return number_text(round(value, _DECIMALS))


def listed(conditions: Sequence[Formula], values: Mapping[Atom, float]) -> str:
    """The conditions, and the numbers that they compare."""
    shown = conditions[:_MAX_LISTED]
    more = f" and {len(conditions) - len(shown)} more" if len(conditions) > len(shown) else ""
    sides = [side for part in shown for c in comparisons(part) for side in (c.left, c.right)]
    return ", ".join(map(str, shown)) + more + where(sides, values)


def where(expressions: Sequence[Expression], values: Mapping[Atom, float]) -> str:
    """A clause that gives the values in these expressions, if there are any."""
    ground = [t for e in expressions for t in terms(e) if not any(arg[0] == "?" for arg in t.args)]
    parts = [
        f"{term} is {rounded(values[term])}" if term in values else f"{term} has no value"
        for term in list(dict.fromkeys(ground))[:_MAX_LISTED]
    ]
    for expression in expressions:
        if all(term in values for term in terms(expression)) and evaluate(expression, values, {}) is None:
            parts.append(f"{expression} divides by zero or overflows")
    return f", where {' and '.join(parts)}" if parts else ""


def undefined_effect(simulator: Simulator, action: Action, binding: Mapping[str, str]) -> str:
    """Why the action's assignments cannot be made now."""
    values = simulator.values
    for effect in action.effects:
        for inner in simulator.solutions(effect.variables, effect.condition, binding):
            for change in effect.assignments:
                if assigned([(change, inner)], values) is None:
                    term, amount = change.term.bind(inner), bind_expression(change.amount, inner)
                    read = [amount] if change.operator == "assign" else [term, amount]
                    return f"cannot {change._replace(term=term, amount=amount)}{where(read, values)}"
    return "makes a number overflow"


def breach(
    simulator: Simulator, rule: Constraint, culprit: str, step: Step | None = None, number: int | None = None
) -> Verdict:
    """The verdict on a rule that the present state breaks."""
    unmet: list[Formula] = []
    if rule.kind in ("always", "hold-during", "hold-after"):
        unmet = simulator.unmet(rule.conditions[0])
    message = f"invalid: {culprit} breaks the constraint {rule}"
    if unmet and unmet != [rule.conditions[0]]:
        message += f", which needs {listed(unmet, simulator.values)}"
    else:
        sides = [side for part in rule.conditions for c in comparisons(part) for side in (c.left, c.right)]
        message += where(sides, simulator.values)
    return Verdict(False, message, step, number, tuple(unmet), constraint=rule)


def conclusion(monitor: Monitor, length: int, cost: float, makespan: float | None = None) -> Verdict:
    """The verdict once every step has run. `cost` is the sum of the steps' costs."""
    simulator = monitor.simulator
    problem, count = simulator.problem, counted(length, "step")
    if unmet := tuple(simulator.unmet(problem.goal)):
        message = f"invalid: after {count} the goal still needs {listed(unmet, simulator.values)}"
        return Verdict(False, message, unmet=unmet)
    if unfinished := monitor.unfinished():
        rule = unfinished[0]
        unmet = tuple(simulator.unmet(rule.conditions[-1]))
        message = (
            f"invalid: after {count} the constraint {rule} still needs {listed(unmet, simulator.values)}"
        )
        return Verdict(False, message, unmet=unmet, constraint=rule)
    summary = f"valid: {count}" if makespan is None else f"valid: {count}, makespan {rounded(makespan)}"
    if problem.metric:
        clock = {TOTAL_TIME: length if makespan is None else makespan}
        values = ChainMap(clock, cast(dict[Atom, float], simulator.values))
        if (value := evaluate(problem.metric.expression, values, {})) is None:
            return Verdict(
                True, f"{summary}; the metric has no value{where([problem.metric.expression], values)}"
            )
    elif makespan is None or problem.minimize_cost:
        return Verdict(True, f"{summary}, cost {cost}", cost=cost)
    else:
        value = makespan
    return Verdict(True, f"{summary}, cost {rounded(value)}", cost=round(value, _DECIMALS))
