"""Numbers that change at a steady rate while durative actions run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.errors import Finding, UnsupportedError
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import (
    Binding,
    Comparison,
    Expression,
    Formula,
    Operation,
    bind,
    comparisons,
    literals,
    terms,
    terms_in,
)
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.state.durations import SIMULTANEOUS
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.simulator import Simulator


def rates(simulator: Simulator, running: Collection[StepPoint]) -> dict[Atom, float] | None:
    """Each number's change in a unit of time while these steps run. None if one has no value."""
    changes = [
        (change, inner, point.duration)
        for point in running
        if point.durative
        for effect in point.durative.continuous
        for inner in simulator.solutions(effect.variables, effect.condition, point.binding)
        for change in effect.assignments
    ]
    flowing, found = {change.term.predicate for change, _, _ in changes}, dict[Atom, float]()
    for (kind, term, amount), binding, duration in changes:
        if _degree(amount, lambda read: read.predicate in flowing):
            raise _unsupported(f"the rate of {term} itself changes with time")
        with simulator.lasting(duration):
            term, rate = term.bind(binding), evaluate(amount, simulator.values, binding)
        if rate is None or term not in simulator.values:
            return None
        found[term] = found.get(term, 0) + (rate if kind == "increase" else -rate)
    return found


def affected(domain: Domain, conditions: Iterable[Formula], running: Iterable[StepPoint]) -> list[Formula]:
    """Those that read a function which these steps change continuously."""
    effects = [effect for point in running if point.durative for effect in point.durative.continuous]
    flowing = {change.term.predicate for effect in effects for change in effect.assignments}
    return [
        condition
        for condition in conditions
        if any(term.predicate in flowing for c in _compared(domain, condition) for term in terms_in(c))
    ]


class Moment(NamedTuple):
    """The numbers are as after `elapsed`, and the conditions have been so `since` then."""

    elapsed: float
    since: float


def moments(
    state: Simulator, conditions: Collection[Formula], speeds: Mapping[Atom, float], span: float
) -> Iterator[Moment]:
    """The instants at which a comparison in these conditions can turn, and one in each stretch between."""
    if not conditions or span <= SIMULTANEOUS:
        return
    compared = dict.fromkeys(c for part in conditions for c in _compared(state.problem.domain, part))
    instances = (instance for c in compared for instance in _flowing_instances(c, speeds, state.values))
    crossings = {time for c in instances if (time := _crossing(c, speeds, state.values)) is not None}
    inner = sorted(time for time in crossings if SIMULTANEOUS < time < span - SIMULTANEOUS)
    for begin, end in pairwise([0, *inner, span]):
        middle = (begin + end) / 2
        yield Moment(middle, min(begin + SIMULTANEOUS, middle))
        # The last comes just before whatever happens at that instant.
        yield Moment(end, end if end < span else max(middle, span - SIMULTANEOUS))


def _compared(domain: Domain, condition: Formula) -> Iterator[Comparison]:
    """Its comparisons, and those of the derived predicates that it reads."""
    formulas, seen = [condition], set[str]()
    for formula in formulas:
        yield from comparisons(formula)
        if new := ({atom.predicate for atom, _ in literals(formula)} & domain.derived) - seen:
            seen |= new
            formulas += [rule.body for stratum in domain.strata for rule in stratum if rule.predicate in new]


def _flowing_instances(
    comparison: Comparison, flowing: Collection[Atom], known: Collection[Atom]
) -> Iterator[Formula]:
    """The comparison for each value of its variables with which it reads a number that flows."""
    read = terms_in(comparison)
    for first in read:
        bindings = list(_matches(first, flowing, {}))
        for term in read:
            bindings = [longer for binding in bindings for longer in _matches(term, known, binding)]
        yield from (bind(comparison, binding) for binding in bindings)


def _matches(term: Atom, among: Collection[Atom], binding: Binding) -> Iterator[Binding]:
    checkpoint()
    term = term.bind(binding)
    if not any(arg[0] == "?" for arg in term.args):
        yield from [binding] * (term in among)
        return
    for other in (other for other in among if other.predicate == term.predicate):
        found = {arg: value for arg, value in zip(term.args, other.args, strict=True) if arg[0] == "?"}
        if term.bind(found) == other:
            yield {**binding, **found}


def _crossing(
    comparison: Formula, speeds: Mapping[Atom, float], values: Mapping[Atom, float]
) -> float | None:
    """After how long its sides are equal."""
    assert isinstance(comparison, Comparison)
    gap = Operation("-", (comparison.left, comparison.right))
    if _degree(gap, speeds.__contains__) > 1:
        raise _unsupported(f"{comparison} is watched meanwhile, and is not linear in time")
    later = {term: values[term] + speeds.get(term, 0) for term in terms(gap)}
    now, then = evaluate(gap, values, {}), evaluate(gap, later, {})
    return None if now is None or then is None or now == then else now / (now - then)


def _degree(expression: Expression, flows: Callable[[Atom], bool]) -> int:
    """0 if it is constant in time, 1 if it is linear, and more if it may be neither."""
    if not isinstance(expression, Operation):
        return 1 if isinstance(expression, Atom) and flows(expression) else 0
    degrees = [_degree(part, flows) for part in expression.parts]
    if expression.operator == "/" and any(degrees[1:]):
        return 2
    return sum(degrees) if expression.operator == "*" else max(degrees)


def _unsupported(cause: str) -> UnsupportedError:
    message = f"only linear continuous change is supported, but {cause}"
    return UnsupportedError([Finding("error", message, kind="unsupported")])
