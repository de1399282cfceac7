"""Which facts and steps can be reached if nothing is ever deleted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, product

from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Domain, Problem, Step
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.state.database import Facts, Row
from nsplan.pddl.state.operators import Operator, operators, rule_operators

# From here on, a poor order of joins costs more than choosing a good one.
_MANY_FACTS = 1000
_ROWS_BETWEEN_CHECKS = 2048


class TooLarge(Exception):
    """The task has more ground actions than the caller will pay for."""


def reach(
    problem: Problem, limit: int, budget: Budget, barred: Container[Step] = ()
) -> tuple[Facts, dict[object, dict[Row, None]]]:
    """The reachable facts, and each operator's reachable instances; more than `limit` raises `TooLarge`.

    Instances are listed by an action's name, by that name and a conditional effect's index, or by a rule.
    Only the atoms that a condition requires outright are heeded, so what is left out is surely unreachable:
    a comparison may be true or false, and actions may overlap. The `barred` steps are never taken.
    """
    timed = [literal.atom for literal in problem.timed_literals if literal.value is True]
    facts = Facts([*problem.sorted_init, *timed])
    relaxed = relaxed_operators(problem.domain)
    instances: dict[object, dict[Row, None]] = {key: {} for key in relaxed}
    news: dict[str, list[Row]] | None = None
    while news is None or news:
        added: defaultdict[str, dict[Row, None]] = defaultdict(dict)
        for key, operator in relaxed.items():
            budget.check()
            if not all(facts.tables[atom.predicate] for atom in operator.required):
                continue
            known, constants = instances[key], operator.constants
            for trigger, rows in _triggers(operator, news):
                found = _instances(operator, problem, facts, trigger, rows)
                while batch := list(islice(found, _ROWS_BETWEEN_CHECKS)):
                    budget.check()
                    fresh = [row for row in dict.fromkeys(batch) if row not in known]
                    fresh = _allowed(operator, fresh, problem.domain, barred)
                    known.update(dict.fromkeys(fresh))
                    limit -= len(fresh)
                    if limit < 0:
                        raise TooLarge
                    extended = [row + constants for row in fresh] if constants else fresh
                    for predicate, pick in operator.adds:
                        added[predicate].update(dict.fromkeys(map(pick, extended)))
        news = {
            predicate: new_rows
            for predicate, table in added.items()
            if (new_rows := [row for row in table if facts.add(predicate, row)])
        }
    return facts, instances


def needed_facts(problem: Problem) -> list[Atom]:
    """Those that the goal, or a rule, asks outright to hold at some time."""
    rules = (rule for rule in problem.constraints if rule.meaning.is_awaited or rule.meaning.is_final)
    conditions = [problem.goal, *(rule.conditions[0] for rule in rules if not rule.variables)]
    return [atom for condition in conditions for atom in required_atoms(condition)]


@per_domain
def relaxed_operators(domain: Domain) -> Mapping[object, Operator]:
    """By the keys of `reach`. A durative action's name is that of its end."""
    found: dict[object, Operator] = {}

    def include(key: object, operator: Operator) -> None:
        found[key] = operator
        found.update({(key, index): effect for index, effect in operator.conditional.items()})

    for name, operator in operators(domain).items():
        if durative := domain.durative_actions.get(name):
            # What the start adds serves other actions, which may in turn provide what the end needs.
            whole = And((durative.start.precondition, durative.invariant, durative.end.precondition))
            start = replace(durative.start, name=name, parameters=durative.parameters)
            end = replace(start, precondition=whole, effects=durative.end.effects)
            include((name, "start"), Operator(start, domain.derived))
            include(name, Operator(end, domain.derived))
        else:
            include(name, operator)
    for rule, operator in rule_operators(domain).items():
        include(rule, operator)
    return found


def _triggers(operator: Operator, news: dict[str, list[Row]] | None) -> list[tuple[Atom | None, list[Row]]]:
    """After the first round, a new instance must use a fact from the round before."""
    if news is None:
        return [(None, [()])]
    return [(atom, news[atom.predicate]) for atom in operator.required if atom.predicate in news]


def _instances(
    operator: Operator, problem: Problem, facts: Facts, trigger: Atom | None, rows: list[Row]
) -> Iterator[Row]:
    """The arguments that make the required atoms true, with `trigger` matched to one of these rows."""
    query, pick, free = (
        operator.fitted_join(trigger, facts) if len(problem.init) > _MANY_FACTS else operator.join(trigger)
    )
    found = query.rows(facts, _fitting(trigger, rows) if trigger else rows)
    for name, types in operator.action.parameters:
        if name in query.slots and len(allowed := problem.objects_of(types)) < len(problem.objects):
            found = _typed(found, query.slots[name], allowed)
    if free:
        ranges = [problem.objects_of(parameter.types) for parameter in free]
        found = (row + values for row in found for values in product(*ranges))
    return map(pick, found)


def _fitting(atom: Atom, rows: list[Row]) -> list[Row]:
    """The rows that have the atom's constants, and one value for each repeated variable."""
    for position, arg in enumerate(atom.args):
        if arg[0] != "?":
            rows = [row for row in rows if row[position] == arg]
        elif (first := atom.args.index(arg)) != position:
            rows = [row for row in rows if row[position] == row[first]]
    return rows


def _typed(rows: Iterator[Row], slot: int, allowed: Iterable[str]) -> Iterator[Row]:
    return (row for row in rows if row[slot] in allowed)


def _allowed(operator: Operator, rows: list[Row], domain: Domain, barred: Container[Step]) -> list[Row]:
    for pick, truth in operator.equalities:
        pairs = (pick(row + operator.constants) for row in rows)
        rows = [row for row, (left, right) in zip(rows, pairs, strict=True) if (left == right) == truth]
    is_rule = any(atom.predicate in domain.derived for atom in operator.added)
    if barred and not is_rule:
        name = operator.action.name
        arity = len(domain.actions[name].parameters)
        rows = [row for row in rows if Step(name, row[:arity]) not in barred]
    return rows
