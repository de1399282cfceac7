"""Facts and numbers that steps change, and that can be rolled back. `State` adds the clock and the rules."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.formulas import DURATION
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.database import Row
from nsplan.pddl.state.effects import Writes, can_happen, writes_of
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.operators import operators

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
        """Take the step whole, if it can be taken, and say whether it was."""
        operator = self._operators[step.name]
        if not can_happen(self, operator, step.args):
            return False
        if operator.other_effects or self._derived:
            if (writes := writes_of(self, operator, step.args)) is None:
                return False
            self.commit(writes)
            return True
        # The searches spend their time here, where nothing need be gathered before the state changes.
        row, facts, trail = step.args + operator.constants, self.facts, self.trail
        for predicate, pick in operator.deletes:
            if facts.remove(predicate, args := pick(row)):
                trail.append((predicate, args, False))
        for predicate, pick in operator.adds:
            if facts.add(predicate, args := pick(row)):
                trail.append((predicate, args, True))
        return True

    def commit(self, writes: Writes) -> None:
        facts, trail = self.facts, self.trail
        for change in writes.numbers:
            self.assign(change.term, change.applied_to(self.values.get(change.term)))
        before = len(trail)
        for predicate, args in writes.deletes:
            if facts.remove(predicate, args):
                trail.append((predicate, args, False))
        for predicate, args in writes.adds:
            if facts.add(predicate, args):
                trail.append((predicate, args, True))
        if self._derived:
            for predicate, _, _ in trail[before:]:
                self._derived_facts.outdate(predicate)

    def applicable(self) -> Iterator[Step]:
        """The steps that can be taken now. The state must not change while they are listed."""
        for name, operator in self._operators.items():
            action = operator.action
            assigns = any(effect.assignments for effect in operator.other_effects)
            for binding in self.solutions(action.parameters, action.precondition, {}):
                args = tuple([binding[variable] for variable in operator.variables])
                if not assigns or writes_of(self, operator, args) is not None:
                    yield Step(name, args)

    def set(self, atom: Atom, truth: bool) -> None:
        """Make a fact true or false, as something other than a step might."""
        if (self.facts.add if truth else self.facts.remove)(*atom):
            self.trail.append((*atom, truth))
            self._derived_facts.outdate(atom.predicate)

    def assign(self, term: Atom, value: float | None) -> None:
        """Give a function a value, or take it away."""
        self._earlier_values.append(self.values.get(term))
        self.trail.append((NUMBER, (term.predicate, *term.args), True))
        self._store(term, value)

    @contextmanager
    def lasting(self, duration: float | None) -> Iterator[None]:
        """Give `?duration` this value for a while. That is no change of the state."""
        self._store(DURATION, duration)
        try:
            yield
        finally:
            self._store(DURATION, None)

    def _store(self, term: Atom, value: float | None) -> None:
        if type(self.values) is not dict:  # Copied late, as most problems never change a number.
            self.values = dict(self.values)
        values = cast("dict[Atom, float]", self.values)
        if value is None:
            values.pop(term, None)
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

    def facts_since(self, length: int) -> dict[Atom, bool]:
        """The facts that differ from when `trail` had this length, with their truth now."""
        changes: dict[Atom, bool] = {}
        for predicate, args, truth in self.trail[length:]:
            if predicate != NUMBER and changes.pop(atom := Atom(predicate, args), None) is None:
                changes[atom] = truth
        return changes

    def numbers_since(self, length: int) -> dict[Atom, float | None]:
        """The terms that were assigned since `trail` had this length, with their values then."""
        terms = [Atom(row[0], row[1:]) for predicate, row, _ in self.trail[length:] if predicate == NUMBER]
        earlier: dict[Atom, float | None] = {}
        for term, value in zip(terms, self._earlier_values[-len(terms) :], strict=False):
            earlier.setdefault(term, value)
        return earlier

    def forget_past(self) -> None:
        """Empty `trail`, which would otherwise grow for as long as a robot runs."""
        self.trail.clear()
        self._earlier_values.clear()
