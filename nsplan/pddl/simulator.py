"""The semantics of PDDL: one state, which steps change and which can be rolled back. Nothing is grounded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import cast

from nsplan.budget import checkpoint
from nsplan.pddl.clauses import AxiomClause, clauses_by_stratum, dependencies
from nsplan.pddl.database import Facts, Query, Row
from nsplan.pddl.formulas import (
    And,
    Atom,
    Comparison,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    bind,
    conjuncts,
    disjuncts,
    normal_form,
    required_atoms,
)
from nsplan.pddl.model import Problem, Step
from nsplan.pddl.numeric import assigned, combine, compares
from nsplan.pddl.operators import Operator as Operator
from nsplan.pddl.operators import operators as operators

Binding = Mapping[str, str]
# A predicate, its arguments, and whether the atom became true or false.
Change = tuple[str, Row, bool]
# Stands for the predicate in the change of a number, whose row starts with the function.
NUMBER = "="
# One alternative of a condition: its joined atoms, the outer variables that they need, the rest,
# and the derived predicates among the joined atoms.
_Branch = tuple[Query, list[str], And, list[str]]

_BINDINGS_BETWEEN_CHECKS = 64


class Simulator:
    """Starts in the problem's initial state. Steps must be well formed: see `validator.resolve`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.facts = Facts(problem.sorted_init)
        self.values: Mapping[Atom, float] = problem.values
        self.trail: list[Change] = []
        self._earlier_values: list[float | None] = []
        self._operators = operators(problem.domain)
        self._derived = problem.domain.derived
        self._needs, self._outdates = dependencies(problem.domain)
        self._stale = set(range(len(problem.domain.strata)))
        self._bindings_tried = 0
        self._queries: dict[tuple[tuple[Parameter, ...], Formula], list[_Branch]] = {}

    def state(self) -> frozenset[Atom]:
        """The facts that are true now, without the derived ones."""
        return frozenset(atom for atom in self.facts if atom.predicate not in self._derived)

    def apply(self, step: Step) -> bool:
        """Take the step if its precondition holds and its numbers have values, and say whether it did."""
        operator = self._operators[step.name]
        row, tables = step.args + operator.constants, self.facts.tables
        for predicate, pick in operator.needs:
            if pick(row) not in tables[predicate]:
                return False
        for predicate, pick in operator.forbids:
            if pick(row) in tables[predicate]:
                return False
        if not operator.is_strips or self._derived:
            return self._apply_in_full(operator, row)
        # Long plans spend their time here, where nothing need be gathered before the state changes.
        facts, trail = self.facts, self.trail
        for predicate, pick in operator.deletes:
            if facts.remove(predicate, args := pick(row)):
                trail.append((predicate, args, False))
        for predicate, pick in operator.adds:
            if facts.add(predicate, args := pick(row)):
                trail.append((predicate, args, True))
        return True

    def _apply_in_full(self, operator: Operator, row: Row) -> bool:
        if not self._other_conditions_hold(operator, row):
            return False
        adds = [(predicate, pick(row)) for predicate, pick in operator.adds]
        deletes = [(predicate, pick(row)) for predicate, pick in operator.deletes]
        numbers = self._other_effects(operator, row, adds, deletes)
        if numbers is None:
            return False
        for term, value in numbers.items():
            self.assign(term, value)
        before = len(self.trail)
        for predicate, args in deletes:
            if self.facts.remove(predicate, args):
                self.trail.append((predicate, args, False))
        for predicate, args in adds:
            if self.facts.add(predicate, args):
                self.trail.append((predicate, args, True))
        if self._derived:
            for predicate, _, _ in self.trail[before:]:
                self._outdate(predicate)
        return True

    def _other_conditions_hold(self, operator: Operator, row: Row) -> bool:
        for pick, truth in operator.equalities:
            left, right = pick(row)
            if (left == right) != truth:
                return False
        for test, truth in operator.comparisons:
            if test(row, self.values) != truth:
                return False
        if not operator.interpreted_conditions:
            return True
        binding = dict(zip(operator.variables, row, strict=False))
        return all(self.holds(part, binding) for part in operator.interpreted_conditions)

    def _other_effects(
        self, operator: Operator, row: Row, adds: list[tuple[str, Row]], deletes: list[tuple[str, Row]]
    ) -> dict[Atom, float] | None:
        """Extends `adds` and `deletes`, and gives the new numbers, or None if one would have no value."""
        values = self.values
        numbers: dict[Atom, float] = {}
        for function, pick, symbol, amount in operator.updates:
            term, value = Atom(function, pick(row)), amount(row, values)
            if symbol:
                value = combine(symbol, numbers.get(term, values.get(term)), value)
            if value is None:
                return None
            numbers[term] = value
        if not operator.interpreted_effects:
            return numbers
        binding = dict(zip(operator.variables, row, strict=False))
        assignments = []
        for effect in operator.interpreted_effects:
            for inner in self.solutions(effect.variables, effect.condition, binding):
                adds += [atom.bind(inner) for atom in effect.adds]
                deletes += [atom.bind(inner) for atom in effect.deletes]
                if effect.assignments:
                    assignments += [(assignment, inner) for assignment in effect.assignments]
        return assigned(assignments, values, numbers)

    def applicable(self) -> Iterator[Step]:
        """The steps that can be taken now. The state must not change while they are listed."""
        for name, operator in self._operators.items():
            action = operator.action
            assigns = any(effect.assignments for effect in operator.other_effects)
            for binding in self.solutions(action.parameters, action.precondition, {}):
                args = tuple([binding[variable] for variable in operator.variables])
                if (
                    not assigns
                    or self._other_effects(operator, args + operator.constants, [], []) is not None
                ):
                    yield Step(name, args)

    def set(self, atom: Atom, truth: bool) -> None:
        """Make a fact true or false, as something other than a step might."""
        if (self.facts.add if truth else self.facts.remove)(*atom):
            self.trail.append((*atom, truth))
            self._outdate(atom.predicate)

    def assign(self, term: Atom, value: float) -> None:
        """Give a function a value."""
        self._earlier_values.append(self.values.get(term))
        self.trail.append((NUMBER, (term.predicate, *term.args), True))
        self._store(term, value)

    def _store(self, term: Atom, value: float | None) -> None:
        if self.values is self.problem.values:  # Copied late, as most problems never change a number.
            self.values = dict(self.values)
        values = cast("dict[Atom, float]", self.values)
        if value is None:
            del values[term]
        else:
            values[term] = value
        if self._derived:
            self._outdate(term.predicate)

    def roll_back(self, length: int) -> None:
        """Return to the state in which `trail` had this length."""
        while len(self.trail) > length:
            predicate, args, became_true = self.trail.pop()
            if predicate == NUMBER:
                self._store(Atom(args[0], args[1:]), self._earlier_values.pop())
                continue
            (self.facts.remove if became_true else self.facts.add)(predicate, args)
            if self._derived:
                self._outdate(predicate)

    def holds(self, formula: Formula, binding: Binding | None = None) -> bool:
        match formula:
            case Atom(predicate, args):
                if binding:
                    args = tuple([binding.get(arg, arg) for arg in args])
                if predicate == "=":
                    return args[0] == args[1]
                if predicate in self._derived:
                    self._derive(predicate)
                return args in self.facts.tables[predicate]
            case Comparison():
                return compares(formula, self.values, binding or {})
            case Not(part):
                return not self.holds(part, binding)
            case And(parts):
                return all(self.holds(part, binding) for part in parts)
            case Or(parts):
                return any(self.holds(part, binding) for part in parts)
            case Exists(variables, body):
                return next(self.solutions(variables, body, binding or {}), None) is not None
            case Forall(variables, body):
                return next(self.solutions(variables, Not(body), binding or {}), None) is None

    def unmet(self, formula: Formula) -> list[Formula]:
        """The parts of a ground condition that are false now; of a `forall`, the false instances."""
        found: list[Formula] = []
        for part in conjuncts(formula):
            if isinstance(part, Forall):
                for binding in self.solutions(part.variables, Not(part.body), {}):
                    found += self.unmet(bind(part.body, binding))
            elif not self.holds(part):
                found.append(part)
        return found

    def solutions(
        self, variables: tuple[Parameter, ...], formula: Formula, outer: Binding
    ) -> Iterator[Binding]:
        """Each extension of `outer` to the variables that makes the formula true."""
        branches = self._branches(variables, formula)
        if len(branches) == 1:
            yield from self._solve(variables, branches[0], outer)
            return
        seen = set()
        for branch in branches:
            for binding in self._solve(variables, branch, outer):
                if (values := tuple([binding[name] for name, _ in variables])) not in seen:
                    seen.add(values)
                    yield binding

    def _solve(self, variables: tuple[Parameter, ...], branch: _Branch, outer: Binding) -> Iterator[Binding]:
        query, given, rest, derived = branch
        for predicate in derived:
            self._derive(predicate)
        joined = [(n, query.slots[n], self.problem.objects_of(t)) for n, t in variables if n in query.slots]
        free = [variable for variable in variables if variable.name not in query.slots]
        free_names = [variable.name for variable in free]
        for row in query.rows(self.facts, [tuple([outer[name] for name in given])]):
            if all(row[slot] in allowed for _, slot, allowed in joined):
                partial = {**outer, **{name: row[slot] for name, slot, _ in joined}}
                for values in product(*(self.problem.objects_of(variable.types) for variable in free)):
                    self._bindings_tried += 1
                    if not self._bindings_tried % _BINDINGS_BETWEEN_CHECKS:
                        checkpoint()
                    binding = {**partial, **dict(zip(free_names, values, strict=True))}
                    if self.holds(rest, binding):
                        yield binding

    def _branches(self, variables: tuple[Parameter, ...], formula: Formula) -> list[_Branch]:
        """Required atoms are joined, which spares trying every combination of objects."""
        branches = self._queries.get((variables, formula))
        if branches is None:
            branches, own = [], {variable.name for variable in variables}
            for normal in disjuncts(normal_form(formula)):
                atoms = dict.fromkeys(required_atoms(normal))
                given = sorted({arg for atom in atoms for arg in atom.args if arg[0] == "?"} - own)
                rest = And(tuple(part for part in conjuncts(normal) if part not in atoms))
                derived = [atom.predicate for atom in atoms if atom.predicate in self._derived]
                branches.append((Query(atoms, given), given, rest, derived))
            self._queries[variables, formula] = branches
        return branches

    def _outdate(self, predicate: str) -> None:
        self._stale.update(self._outdates.get(predicate, ()))

    def _derive(self, predicate: str) -> None:
        """Bring one derived predicate up to date, and those that it rests on."""
        needs = self._needs[predicate]
        if needs[-1] in self._stale:
            for number in needs:
                if number in self._stale:
                    self._evaluate(number)

    def _evaluate(self, number: int) -> None:
        stratum = clauses_by_stratum(self.problem.domain)[number]
        self._stale.remove(number)
        try:
            for rule in self.problem.domain.strata[number]:
                self.facts.clear(rule.predicate)
            found = [atom for clause in stratum for atom in self._consequences(clause)]
            while fresh := [atom for atom in found if self.facts.add(*atom)]:
                found = [atom for clause in stratum for atom in self._consequences(clause, fresh)]
        except BaseException:
            self._stale.add(number)  # A half-derived state must not pass for a whole one.
            raise

    def _consequences(self, clause: AxiomClause, fresh: list[Atom] | None = None) -> Iterator[Atom]:
        """What the clause derives; with `fresh`, only what those new facts may have made derivable."""
        if fresh is None or clause.triggers is None:
            bindings = self.solutions(clause.variables, clause.body, {})
        else:
            bindings = (
                binding
                for trigger in clause.triggers
                for atom in fresh
                for binding in self._through(clause, trigger, atom)
            )
        return map(clause.head.bind, bindings)

    def _through(self, clause: AxiomClause, trigger: Atom, atom: Atom) -> Iterator[Binding]:
        if trigger.predicate != atom.predicate:
            return
        values = dict(zip(trigger.args, atom.args, strict=True))
        known = [(name, types) for name, types in clause.variables if name in values]
        if all(values[name] in self.problem.objects_of(types) for name, types in known):
            others = tuple(variable for variable in clause.variables if variable.name not in values)
            yield from self.solutions(others, clause.body, {name: values[name] for name, _ in known})
