"""Verdicts on plans, and the words that explain them."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    TOTAL_TIME,
    And,
    Expression,
    Formula,
    Not,
    Operation,
    bind,
    bind_expression,
    comparisons,
    number_text,
    terms,
)
from nsplan.pddl.model.numeric import ASSIGNMENTS, evaluate
from nsplan.pddl.model.objective import penalties
from nsplan.pddl.model.preferences import IS_VIOLATED, Violation
from nsplan.pddl.model.syntax import counted
from nsplan.pddl.state.durations import SEPARATION
from nsplan.pddl.state.effects import NumberChange, Writes
from nsplan.pddl.state.faults import (
    Breach,
    Interference,
    Malformed,
    Undefined,
    Unmet,
    Unprotected,
    WrongDuration,
)
from nsplan.pddl.state.happenings import ClockPoint, StepPoint, TimePoint, writer_among
from nsplan.pddl.state.replay import Replay
from nsplan.pddl.state.state import State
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
        violated: For a valid plan, each instance of a preference that it violates.
    """

    valid: bool
    message: str
    step: Step | None = None
    step_number: int | None = None
    unmet: tuple[Formula, ...] = ()
    cost: float | None = None
    constraint: Constraint | None = None
    violated: tuple[Violation, ...] = ()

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
        if violated := found.pop("violated"):
            found["violated"] = [violation.to_dict() for violation in violated]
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


def verdict_on(replay: Replay) -> Verdict:
    """The verdict on a replay that has ended, early or not."""
    state, fault = replay.state, replay.fault

    def named(point: TimePoint) -> str:
        return f"{_name(point)} at {rounded(point.time)}" if replay.is_timed else _name(point)

    match fault:
        case None:
            return _conclusion(
                state, len(replay.plan), replay.cost, replay.makespan if replay.is_timed else None
            )
        case Malformed(step, number, reason):
            return Verdict(False, f"invalid: step {number}, {step}: {reason}", step, number)
        case Unmet(point):
            with state.lasting(point.duration):
                unmet = state.unmet(bind(point.operator.action.precondition, point.binding))
                return _invalid(point, f"{named(point)} needs {listed(unmet, state.values)}", unmet)
        case Undefined(point, True):
            return _invalid(
                point, f"after {named(point)}, a continuous effect reads a number that has no value"
            )
        case Undefined(point):
            with state.lasting(point.duration):
                return _invalid(point, f"{named(point)} {_undefined_effect(state, point)}")
        case WrongDuration(point, missed):
            takes = (
                "has no possible duration" if point.duration is None else f"takes {rounded(point.duration)}"
            )
            bounds = ", ".join(map(str, missed)) + where([bound.right for bound in missed], state.values)
            return _invalid(point, f"step {point.number}, {point.step}, {takes}, but needs {bounds}", missed)
        case Interference(first, second, atom):
            text = f"{named(first)} and {named(second)} interfere over {atom}; put {SEPARATION} between them"
            return _invalid(first if first.step else second, text)
        case Unprotected(start, condition, points):
            unmet = state.unmet(condition)
            needs = f"while it runs, step {start.number}, {start.step}, needs {listed(unmet, state.values)}"
            if not points:
                return _invalid(start, f"{needs} by {rounded(state.now)}", unmet)
            culprit = named(writer_among(points, condition, state))
            return _invalid(start, f"{needs}, which is false after {culprit}", unmet)
        case Breach(rule, points, flowing):
            if flowing:
                culprit = f"continuous change before {rounded(state.now)}, during {_name(flowing, '')}"
                return _breach(state, rule, culprit, flowing)
            if not points:
                return _breach(state, rule, "the initial state", None)
            if rule.meaning.counts_steps:
                starts = (p for p in reversed(points) if isinstance(p, StepPoint) and not p.start)
                excess = next(p for p in starts if any(pattern.matches(p.step) for pattern in rule.steps))
                return _breach(state, rule, named(excess), excess)
            false = state.unmet(rule.conditions[0]) if rule.meaning.is_invariant else rule.conditions
            cause = writer_among(points, And(tuple(false)), state)
            culprit = (
                f"the time that passes before {named(cause)}" if rule.meaning.has_deadline else named(cause)
            )
            return _breach(state, rule, culprit, cause)


def _name(point: TimePoint, part: str | None = None) -> str:
    if isinstance(point, ClockPoint):
        _, atom, value = point.literal
        text = (atom if value else Not(atom)) if isinstance(value, bool) else f"(= {atom} {rounded(value)})"
        return f"the timed literal {text}"
    if part is None:
        part = "" if not point.durative else "the end of " if point.start else "the start of "
    return f"{part}step {point.number}, {point.step},"


def _invalid(point: TimePoint, fault: str, unmet: Sequence[Formula] = ()) -> Verdict:
    return Verdict(False, f"invalid: {fault}", point.step, point.number, tuple(unmet))


def _undefined_effect(state: State, point: StepPoint) -> str:
    """Why the point's assignments cannot be made now."""
    values, changes = state.values, []
    for effect in point.operator.action.effects:
        for inner in state.solutions(effect.variables, effect.condition, point.binding):
            for change in effect.assignments:
                term, amount = change.term.bind(inner), bind_expression(change.amount, inner)
                symbol = ASSIGNMENTS[change.operator]
                changes.append(NumberChange(term, symbol, evaluate(amount, values, {}) or 0))
                if evaluate(Operation(symbol, (term, amount)) if symbol else amount, values, {}) is None:
                    read = [term, amount] if symbol else [amount]
                    return f"cannot {change._replace(term=term, amount=amount)}{where(read, values)}"
    if contested := Writes(numbers=changes).contested():
        return f"has conflicting effects: it gives {contested} two values at once"
    return "makes a number overflow"


def _breach(state: State, rule: Constraint, culprit: str, point: TimePoint | None) -> Verdict:
    unmet = state.unmet(rule.conditions[0]) if rule.meaning.is_kept else []
    message = f"invalid: {culprit} breaks the constraint {rule}"
    if unmet and unmet != [rule.conditions[0]]:
        message += f", which needs {listed(unmet, state.values)}"
    else:
        sides = [side for part in rule.conditions for c in comparisons(part) for side in (c.left, c.right)]
        message += where(sides, state.values)
    step, number = (point.step, point.number) if point else (None, None)
    return Verdict(False, message, step, number, tuple(unmet), constraint=rule)


def _conclusion(state: State, length: int, cost: float, makespan: float | None) -> Verdict:
    """The verdict once every step has run. `cost` is the sum of the steps' costs."""
    problem, count = state.problem, counted(length, "step")
    if unmet := tuple(state.unmet(problem.goal)):
        message = f"invalid: after {count} the goal still needs {listed(unmet, state.values)}"
        return Verdict(False, message, unmet=unmet)
    if unfinished := state.rules.unfinished():
        rule = unfinished[0]
        unmet = tuple(state.unmet(rule.conditions[-1]))
        message = f"invalid: after {count} the constraint {rule} still needs {listed(unmet, state.values)}"
        return Verdict(False, message, unmet=unmet, constraint=rule)
    summary = f"valid: {count}" if makespan is None else f"valid: {count}, makespan {rounded(makespan)}"
    if violated := violations(state):
        summary += f", {counted(len(violated), 'preference')} violated"
    counts = Counter(violation.name for violation in violated)
    if metric := problem.metric:
        known = {t: counts[t.args[0]] for t in terms(metric.expression) if t.predicate == IS_VIOLATED}
        clock = {TOTAL_TIME: length if makespan is None else makespan}
        values = ChainMap({**known, **clock}, cast(dict[Atom, float], state.values))
        if (value := evaluate(metric.expression, values, {})) is None:
            message = f"{summary}; the metric has no value{where([metric.expression], values)}"
            return Verdict(True, message, violated=violated)
        value += -counts[""] if metric.is_maximized else counts[""]
    elif makespan is None or problem.minimize_cost:
        cost += counts[""] if problem.minimize_cost else 0
        return Verdict(True, f"{summary}, cost {cost}", cost=cost, violated=violated)
    else:
        value = makespan
    return Verdict(True, f"{summary}, cost {rounded(value)}", cost=round(value, _DECIMALS), violated=violated)


def violations(state: State) -> tuple[Violation, ...]:
    """The preferences that are violated if the run ends here, with their weights."""
    found = state.preferences.violated()
    if not found or (linear := penalties(state.problem)) is None:
        return tuple(found)
    return tuple(replace(violation, weight=linear.weights.get(violation.name)) for violation in found)
