"""Applies steps to a state, and rolls them back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.numeric import assigned, combine
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.database import Row
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.operators import Operator, operators

# A predicate, its arguments, and whether the atom became true or false.
Change = tuple[str, Row, bool]
# Stands for the predicate in the change of a number, whose row starts with the function.
NUMBER = "="


class Simulator(Evaluator):
    """A state that steps change. `trail` lists the changes so far, which `roll_back` undoes.

    Steps must be well formed: see `steps.resolve`.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.trail: list[Change] = []
        self._earlier_values: list[float | None] = []
        self._operators = operators(problem.domain)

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
                self._derived_facts.outdate(predicate)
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
            self._derived_facts.outdate(atom.predicate)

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
            self._derived_facts.outdate(term.predicate)

    def roll_back(self, length: int) -> None:
        """Return to the state in which `trail` had this length."""
        while len(self.trail) > length:
            predicate, args, became_true = self.trail.pop()
            if predicate == NUMBER:
                self._store(Atom(args[0], args[1:]), self._earlier_values.pop())
                continue
            (self.facts.remove if became_true else self.facts.add)(predicate, args)
            if self._derived:
                self._derived_facts.outdate(predicate)
