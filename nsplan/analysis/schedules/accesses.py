"""Finds the facts and numbers that a step or a constraint reads."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from nsplan.budget import checkpoint
from nsplan.pddl import And, Atom, Effect, Exists, Forall, Formula, Not, Or, Parameter, Problem, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import (
    DURATION,
    Comparison,
    conjuncts,
    literals,
    normal_form,
    required_atoms,
    terms,
    terms_in,
)
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.simulator import Simulator

# A constraint with more instances than this is watched as a whole.
_MAX_INSTANCES = 50_000
# A variable that no file can spell.
_ANY = "? "


def number(term: Atom) -> Atom:
    """A function term under a name that no predicate can have."""
    return Atom(f"(value) {term.predicate}", term.args)


def is_static(problem: Problem, formula: Formula) -> bool:
    """Whether neither a step nor the clock can change the formula's truth."""
    domain = problem.domain
    predicates = {atom.predicate for atom, _ in literals(formula)}
    functions = {term.predicate for term in terms_in(formula)}
    timed = {literal.atom.predicate for literal in problem.timed_literals}
    return predicates.isdisjoint(domain.fluents | timed) and functions.isdisjoint(
        domain.numeric_fluents | timed
    )


def _conditions(domain: Domain, name: str) -> Iterator[Formula]:
    if durative := domain.durative_actions.get(name):
        yield durative.invariant
        yield from durative.duration
        yield from (Forall(wish.variables, wish.condition) for wish in durative.preferences)
    for instant in domain.instants(name):
        yield instant.precondition
        yield from (Forall(wish.variables, wish.condition) for wish in instant.preferences)
        yield from map(trigger, instant.effects)


def trigger(effect: Effect) -> Formula:
    """A formula that reads the effect's condition, and the amounts that it assigns."""
    read = (term for change in effect.assignments for term in terms(change.amount) if term != DURATION)
    body = And((effect.condition, *(Comparison("=", term, term) for term in read)))
    return Exists(effect.variables, body) if effect.variables else body


class ReadSets:
    """Finds the facts and numbers, of those that the plan sets, on which a step's conditions could depend."""

    def __init__(self, problem: Problem, written: set[Atom]) -> None:
        self.problem, self._statics = problem, Simulator(problem)
        self._written, self._by_predicate = written, defaultdict[str, list[Atom]](list)
        for atom in sorted(written):
            self._by_predicate[atom.predicate].append(atom)
        self._static: dict[Formula, bool] = {}
        self._derived: dict[Atom, list[Atom]] = {}
        # Most conditions are plain atoms, which need no walk.
        self._atoms: defaultdict[str, list[Atom]] = defaultdict(list)
        self._compound: defaultdict[str, list[Formula]] = defaultdict(list)
        for name in problem.domain.actions:
            for part in conjuncts(normal_form(And(tuple(_conditions(problem.domain, name))))):
                if isinstance(part, Comparison):
                    self._atoms[name] += map(number, terms_in(part))
                elif isinstance(part, Atom) and part.predicate not in problem.domain.derived:
                    self._atoms[name].append(part)
                else:
                    self._compound[name].append(part)
            self._atoms[name] = [
                a for a in dict.fromkeys(self._atoms[name]) if self._by_predicate[a.predicate]
            ]

    def reads(self, step: Step) -> Iterator[Atom]:
        binding = binding_of(self.problem, step)
        yield from filter(self._written.__contains__, [atom.bind(binding) for atom in self._atoms[step.name]])
        for condition in self._compound[step.name]:
            yield from self._within(condition, binding, frozenset())

    def of(self, condition: Formula, binding: Mapping[str, str]) -> Iterator[Atom]:
        """What one condition, in normal form, reads."""
        return self._within(condition, binding, frozenset())

    def watched(self) -> Iterator[set[Atom]]:
        """What each instance of each rule, hard or soft, reads on the way to the goal."""
        for rule in self.problem.all_rules:
            variables, conditions = rule.variables, [normal_form(part) for part in rule.conditions]
            if rule.meaning.is_invariant:
                for part in conjuncts(conditions[0]):
                    if isinstance(part, Forall):
                        yield from self._instances(variables + part.variables, [part.body])
                    else:
                        yield from self._instances(variables, [part])
            elif conditions and not rule.meaning.is_final:
                yield from self._instances(variables, conditions)

    def _instances(self, variables: tuple[Parameter, ...], conditions: list[Formula]) -> Iterator[set[Atom]]:
        names = [name for name, _ in variables]
        choices = [self.problem.objects_of(types) for _, types in variables]
        if math.prod(map(len, choices)) > _MAX_INSTANCES:
            yield {atom for part in conditions for atom in self._within(part, {}, frozenset(names))}
            return
        for row in product(*choices):
            checkpoint()
            binding = dict(zip(names, row, strict=True))
            yield {atom for part in conditions for atom in self._within(part, binding, frozenset())}

    def _within(self, formula: Formula, binding: Mapping[str, str], wild: frozenset[str]) -> Iterator[Atom]:
        if self._is_static(formula):
            return
        match formula:
            case Atom(predicate) if predicate in self.problem.domain.derived:
                yield from self._sources(formula.bind({**binding, **dict.fromkeys(wild, _ANY)}))
            case Atom():
                yield from self._matching(formula, binding, wild)
            case Comparison():
                for term in terms_in(formula):
                    yield from self._matching(number(term), binding, wild)
            case Not(part):
                yield from self._within(part, binding, wild)
            case And(parts) | Or(parts):
                # A part that never changes may settle the whole.
                settled = (self._statics.holds(p, binding) for p in parts if not wild and self._is_static(p))
                deciding_truth = isinstance(formula, Or)
                if deciding_truth not in settled:
                    yield from (atom for part in parts for atom in self._within(part, binding, wild))
            case Exists(variables, body) | Forall(variables, body):
                witness = normal_form(body, isinstance(formula, Exists))
                yield from self._quantified(variables, witness, binding, wild)

    def _matching(self, pattern: Atom, binding: Mapping[str, str], wild: frozenset[str]) -> Iterable[Atom]:
        if wild.isdisjoint(pattern.args):
            return self._written.intersection([pattern.bind(binding)])
        wanted = [(n, binding.get(arg, arg)) for n, arg in enumerate(pattern.args) if arg not in wild]
        return (a for a in self._by_predicate[pattern.predicate] if all(a.args[n] == x for n, x in wanted))

    def _quantified(
        self,
        variables: tuple[Parameter, ...],
        witness: Formula,
        binding: Mapping[str, str],
        wild: frozenset[str],
    ) -> Iterator[Atom]:
        """Unchanging facts narrow down the objects that matter; any other variable stands for all."""
        names = {name for name, _ in variables}
        outer, wild = {name: value for name, value in binding.items() if name not in names}, wild - names
        pins = tuple(a for a in required_atoms(witness) if self._is_static(a) and wild.isdisjoint(a.args))
        pinned = tuple(variable for variable in variables if any(variable.name in atom.args for atom in pins))
        for inner in self._statics.solutions(pinned, And(pins), outer):
            yield from self._within(witness, inner, wild | names - inner.keys())

    def _is_static(self, formula: Formula) -> bool:
        if formula not in self._static:
            self._static[formula] = is_static(self.problem, formula)
        return self._static[formula]

    def _sources(self, derived: Atom) -> list[Atom]:
        """What a derived fact may rest on."""
        if derived not in self._derived:
            found = self._derived[derived] = []
            for name, args, needed in patterns(self.problem.domain, derived):
                pattern = Atom(name, tuple(arg if isinstance(arg, str) else _ANY for arg in args))
                found += self._matching(number(pattern) if needed is None else pattern, {}, frozenset([_ANY]))
        return self._derived[derived]
