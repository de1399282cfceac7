"""Which facts and steps can be reached if nothing is ever deleted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import islice, product

from nsplan.budget import Budget
from nsplan.pddl import Action, Atom, Domain, Formula, Not, Parameter, Problem, Step
from nsplan.pddl.facts import Facts, Picker, Query, Row, picker
from nsplan.pddl.formulas import conjuncts, literals, required_atoms


class TooLarge(Exception):
    """The task has more ground actions than the caller will pay for."""


class Clause:
    """An action, one of its conditional effects or a rule, cut down to the atoms it requires and adds.

    Its `key` is the action's name, that name and the effect's index, or the rule itself.
    """

    def __init__(
        self,
        key: object,
        parameters: tuple[Parameter, ...],
        conditions: Iterable[Formula],
        adds: Iterable[Atom],
        action: Action | None = None,
    ) -> None:
        self.key, self.parameters, self.action = key, parameters, action
        parts = [part for condition in conditions for part in conjuncts(condition)]
        self.body = tuple(dict.fromkeys(atom for part in parts for atom in required_atoms(part)))
        slots = {parameter.name: slot for slot, parameter in enumerate(parameters)}

        def compile_atom(atom: Atom) -> tuple[str, Picker]:
            return atom.predicate, picker([slots.setdefault(arg, len(slots)) for arg in atom.args])

        self.adds = [compile_atom(atom) for atom in adds]
        self.equalities = [
            (compile_atom(atom)[1], positive)
            for part in parts
            if isinstance(part.part if isinstance(part, Not) else part, Atom)
            for atom, positive in literals(part)
            if atom.predicate == "="
        ]
        self.constants = tuple(slots)[len(parameters) :]
        self._queries: dict[Atom | None, tuple[Query, Picker, list[Parameter]]] = {}

    def instances(
        self, problem: Problem, facts: Facts, trigger: Atom | None, rows: list[Row]
    ) -> Iterator[Row]:
        """The parameters' values that satisfy the body, with `trigger` matched to one of these rows."""
        query, pick, free = self._query(trigger)
        if trigger:
            first = {arg: trigger.args.index(arg) for arg in trigger.args}
            fixed = [(i, arg) for i, arg in enumerate(trigger.args) if arg[0] != "?" or first[arg] != i]
            for i, arg in fixed:
                rows = [row for row in rows if row[i] == (row[first[arg]] if arg[0] == "?" else arg)]
        found = query.rows(facts, rows)
        for name, types in self.parameters:
            if name in query.slots and len(allowed := problem.objects_of(types)) < len(problem.objects):
                found = _typed(found, query.slots[name], allowed)
        if free:
            ranges = [problem.objects_of(parameter.types) for parameter in free]
            found = (row + values for row in found for values in product(*ranges))
        return map(pick, found)

    def _query(self, trigger: Atom | None) -> tuple[Query, Picker, list[Parameter]]:
        if trigger not in self._queries:
            query = Query([atom for atom in self.body if atom != trigger], trigger.args if trigger else ())
            free = [parameter for parameter in self.parameters if parameter.name not in query.slots]
            slots = {**query.slots, **{name: query.width + i for i, (name, _) in enumerate(free)}}
            self._queries[trigger] = query, picker([slots[name] for name, _ in self.parameters]), free
        return self._queries[trigger]


def _typed(rows: Iterator[Row], slot: int, allowed: Iterable[str]) -> Iterator[Row]:
    return (row for row in rows if row[slot] in allowed)


def clauses(domain: Domain) -> list[Clause]:
    if Clause not in domain.memo:
        found = []
        for name, action in domain.actions.items():
            plain = [atom for effect in action.effects if effect.is_plain for atom in effect.adds]
            found.append(Clause(name, action.parameters, [action.precondition], plain, action))
            found += [
                Clause(
                    (name, i),
                    action.parameters + e.variables,
                    [action.precondition, e.condition],
                    e.adds,
                    action,
                )
                for i, e in enumerate(action.effects)
                if not e.is_plain
            ]
        for rule in (rule for stratum in domain.strata for rule in stratum):
            head = Atom(rule.predicate, tuple(name for name, _ in rule.parameters))
            found.append(Clause(rule, rule.parameters, [rule.body], [head]))
        domain.memo[Clause] = found
    compiled: list[Clause] = domain.memo[Clause]
    return compiled


def reach(
    problem: Problem, limit: int, budget: Budget, barred: Container[Step] = ()
) -> tuple[Facts, dict[object, dict[Row, None]]]:
    """The reachable facts, and each clause's reachable instances; more than `limit` raises `TooLarge`.

    Only the atoms that a condition requires outright are heeded, so what is left out is surely unreachable.
    The `barred` steps are never taken.
    """
    facts = Facts(problem.sorted_init)
    instances: dict[object, dict[Row, None]] = {clause.key: {} for clause in clauses(problem.domain)}
    news: dict[str, list[Row]] | None = None
    while news is None or news:
        added: defaultdict[str, dict[Row, None]] = defaultdict(dict)
        for clause in clauses(problem.domain):
            budget.check()
            if not all(facts.tables[atom.predicate] for atom in clause.body):
                continue
            # After the first round, a new instance must use a fact from the round before.
            triggers: list[tuple[Atom | None, list[Row]]] = (
                [(None, [()])]
                if news is None
                else [(atom, news[atom.predicate]) for atom in clause.body if atom.predicate in news]
            )
            known = instances[clause.key]
            for trigger, rows in triggers:
                found = clause.instances(problem, facts, trigger, rows)
                while batch := list(islice(found, 2048)):
                    budget.check()
                    fresh = [row for row in dict.fromkeys(batch) if row not in known]
                    for pick, equal in clause.equalities:
                        fresh = [
                            row for row in fresh if (len(set(pick(row + clause.constants))) == 1) == equal
                        ]
                    if barred and clause.action:
                        name, width = clause.action.name, len(clause.action.parameters)
                        fresh = [row for row in fresh if Step(name, row[:width]) not in barred]
                    known.update(dict.fromkeys(fresh))
                    if (limit := limit - len(fresh)) < 0:
                        raise TooLarge
                    extended = [row + clause.constants for row in fresh] if clause.constants else fresh
                    for predicate, pick in clause.adds:
                        added[predicate].update(dict.fromkeys(map(pick, extended)))
        news = {
            predicate: new_rows
            for predicate, table in added.items()
            if (new_rows := [row for row in table if facts.add(predicate, row)])
        }
    return facts, instances
