"""Reads a durative action: its duration, and what it needs and does at each time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, SoftCondition
from nsplan.pddl.model.formulas import (
    DURATION,
    TRUE,
    And,
    Comparison,
    Forall,
    Formula,
    Parameter,
    conjunction,
    conjuncts,
    terms,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.syntax import Group, Node, Word, show
from nsplan.pddl.model.temporal import DurativeAction, memory_prefix
from nsplan.pddl.reading.costs import mentions
from nsplan.pddl.reading.declarations import Scope
from nsplan.pddl.reading.effects import EffectReader
from nsplan.pddl.reading.formula_reader import ELAPSED, FormulaReader
from nsplan.pddl.reading.preference_reader import Found, split
from nsplan.pddl.reading.sections import UNSUPPORTED

_START, _THROUGHOUT, _END = _TIMES = ("at start", "over all", "at end")
# For each time, what must hold then.
_Conditions = Mapping[str, Formula]


def _time_of(node: Node) -> str | None:
    if isinstance(node, Word) or len(node) != 3 or isinstance(node[2], Word):
        return None
    time = f"{node.head} {show(node[1]).lower()}"
    return time if time in _TIMES else None


def _rate(amount: Node) -> Node | None:
    """What `#t` is multiplied by."""
    if isinstance(amount, Word):
        one = Word("1")
        one.offset = amount.offset
        return one if amount.lower() == ELAPSED else None
    factors = [part for part in amount[1:] if show(part).lower() != ELAPSED]
    if amount.head != "*" or not factors or len(factors) != len(amount) - 2:
        return None
    product = Group([amount[0], *factors])
    product.offset = amount.offset
    return factors[0] if len(factors) == 1 else product


class DurativeReader:
    """Reads one action."""

    def __init__(self, reader: FormulaReader, derived: set[str]) -> None:
        self.reader = reader
        self.numbers = count(1)
        self.effects = {time: EffectReader(reader, derived) for time in _TIMES}

    def read(self, name: str, node: Group, parts: Mapping[str, Node]) -> DurativeAction:
        reader = self.reader
        parameters = reader.parameters(parts.get(":parameters", ()))
        self.name, self.parameters = name, parameters
        scope = reader.extended({}, parameters, node)
        if ":duration" not in parts:
            reader.report(node, f"'{name}' has no :duration, such as (= ?duration 5)")
        reader.built_in = [DURATION]
        duration = tuple(self._bounds(parts.get(":duration", Group()), scope))
        needed, preferred = split(reader, parts.get(":condition", Group()), scope, _time_of)
        conditions, wishes = self._conditions(needed, scope), self._wishes(preferred)
        self._effect(parts.get(":effect", Group()), scope, (), {})
        reader.built_in = ()
        start, end = (
            Action(
                name, parameters, conditions.get(time, TRUE), self.effects[time].collected(), (), wishes[time]
            )
            for time in (_START, _END)
        )
        invariant, continuous = conditions.get(_THROUGHOUT, TRUE), self.effects[_THROUGHOUT].collected()
        return DurativeAction(
            name, parameters, duration, start, invariant, end, continuous, wishes[_THROUGHOUT]
        )

    def _wishes(self, preferred: list[Found]) -> Mapping[str, tuple[SoftCondition, ...]]:
        wishes: dict[str, tuple[SoftCondition, ...]] = dict.fromkeys(_TIMES, ())
        for name, body, variables, scope in preferred:
            timed = self._conditions(body, scope)
            if len(timed) > 1:
                self.reader.refuse(body, "one preference over several times of an action")
            for time, condition in timed.items():
                parts = conjuncts(condition)
                wishes[time] += (SoftCondition(name, parts[0] if len(parts) == 1 else condition, variables),)
        return wishes

    def _bounds(self, node: Node, scope: Scope) -> Iterator[Comparison]:
        reader, time = self.reader, _time_of(node)
        if isinstance(node, Group) and (node.head == "and" or not node):
            for part in node[1:]:
                yield from self._bounds(part, scope)
        elif isinstance(node, Group) and time == _START:
            yield from self._bounds(node[2], scope)
        elif time == _END:
            reader.refuse(node, "a bound on the duration that is evaluated at the end")
        elif (
            isinstance(node, Group)
            and node.head in ("=", "<=", ">=", "<", ">")
            and len(node) == 3
            and show(node[1]).lower() == DURATION.predicate
        ):
            bound = reader.expression(node[2], scope)
            if DURATION in terms(bound):
                reader.report(node[2], "a duration cannot depend on itself")
            yield Comparison(node.head, DURATION, bound)
        else:
            reader.report(node, f"expected (= ?duration …), or the same with <= or >=, found {show(node)}")

    def _conditions(self, node: Node, scope: Scope) -> _Conditions:
        reader = self.reader
        if isinstance(node, Word):
            return {_START: reader.condition(node, scope)}
        if time := _time_of(node):
            return {time: conjunction([reader.condition(node[2], scope)])}
        if node.head == "and" or not node:
            return _joined([self._conditions(part, scope) for part in node[1:]])
        if node.head == "forall" and len(node) == 3:
            variables = reader.parameters(node[1])
            inner = self._conditions(node[2], reader.extended(scope, variables, node))
            return {time: And((Forall(variables, body),)) for time, body in inner.items()}
        self._report_untimed(node, "(at start …), (over all …) or (at end …)")
        return {}

    def _effect(self, node: Node, scope: Scope, variables: tuple[Parameter, ...], when: _Conditions) -> None:
        reader, time = self.reader, _time_of(node)
        if isinstance(node, Word):
            reader.report(node, f"expected an effect in parentheses, found {show(node)!r}")
        elif time and time != _THROUGHOUT:
            if time == _END and _START in when:
                when = self._remembered(when, variables)
            if set(when) - {time}:
                reader.refuse(node, "an effect whose 'when' is tested later, or over all")
            self.effects[time].read(node[2], scope, variables, when.get(time, TRUE))
        elif node.head == "and" or not node:
            for part in node[1:]:
                self._effect(part, scope, variables, when)
        elif node.head == "forall" and len(node) == 3:
            variables, inner = reader.flattened(node, scope, variables)
            self._effect(node[2], inner, variables, when)
        elif node.head == "when" and len(node) == 3:
            self._effect(node[2], scope, variables, _joined([when, self._conditions(node[1], scope)]))
        elif not mentions(node, [ELAPSED]):
            self._report_untimed(node, "(at start …) or (at end …)")
        elif (
            node.head in ("increase", "decrease") and len(node) == 3 and not when and (rate := _rate(node[2]))
        ):
            self.effects[_THROUGHOUT].assign(node, rate, scope, variables, TRUE)
        else:
            reader.refuse(node, "continuous effects other than a plain (increase F (* #t RATE)) or decrease")

    def _remembered(self, when: _Conditions, variables: tuple[Parameter, ...]) -> _Conditions:
        """Moves the start's test to the end, through a fact that holds its outcome while the action runs."""
        reader, signature = self.reader, (*self.parameters, *variables)
        names = (f"{memory_prefix(self.name)}{number}" for number in self.numbers)
        name = reader.predicates.declare(next(name for name in names if not reader.predicates.find(name)))
        predicates = FrozenDict({**reader.domain.predicates, name: signature})
        reader.domain = replace(reader.domain, predicates=predicates)
        outcome = Atom(name, tuple(variable.name for variable in signature))
        self.effects[_START].changes[variables, when[_START]].adds.append(outcome)
        self.effects[_END].changes[variables, TRUE].deletes.append(outcome)
        others = {time: condition for time, condition in when.items() if time != _START}
        return _joined([{_END: outcome}, others])

    def _report_untimed(self, node: Group, forms: str) -> None:
        if node.head in UNSUPPORTED and not self.reader.predicates.find(node.head):
            self.reader.refuse(node, UNSUPPORTED[node.head])
        else:
            self.reader.report(node, f"in a durative action, expected {forms}, found {show(node)}")


def _joined(parts: list[_Conditions]) -> _Conditions:
    times = [time for time in _TIMES if any(time in part for part in parts)]
    return {time: conjunction(part[time] for part in parts if time in part) for time in times}
