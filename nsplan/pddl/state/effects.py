"""What an action does in a state. This is the one place that says so; `Simulator.commit` then does it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.numeric import ASSIGNMENTS, combine, evaluate
from nsplan.pddl.state.database import Row
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.operators import Operator

# A predicate and its arguments. It equals the `Atom`, and is much quicker to build.
Fact = tuple[str, Row]


class NumberChange(NamedTuple):
    """`symbol` joins the amount to the old value, and is empty if it replaces that."""

    term: Atom
    symbol: str
    amount: float

    @property
    def way(self) -> str | float:
        """Changes of one number give the same result in any order only if this is the same."""
        return self.amount if not self.symbol else "sum" if self.symbol in "+-" else "product"

    def applied_to(self, old: float | None) -> float | None:
        return combine(self.symbol, old, self.amount) if self.symbol else self.amount


class Writes(NamedTuple):
    """What one instant of a step sets, even where that is no change. An add beats a delete."""

    deletes: Sequence[Fact] = ()
    adds: Sequence[Fact] = ()
    numbers: Sequence[NumberChange] = ()

    def truths(self) -> dict[Atom, bool]:
        return {Atom(*fact): False for fact in self.deletes} | {Atom(*fact): True for fact in self.adds}

    def contested(self) -> Atom | None:
        """A number that is changed in two ways at once."""
        ways: dict[Atom, str | float] = {}
        return next((c.term for c in self.numbers if ways.setdefault(c.term, c.way) != c.way), None)

    def values(self, before: Mapping[Atom, float]) -> dict[Atom, float] | None:
        """The new values, or None if one has none or would have two. Increases add up."""
        found: dict[Atom, float] = {}
        if len(self.numbers) > 1 and self.contested():
            return None
        for change in self.numbers:
            if (value := change.applied_to(found.get(change.term, before.get(change.term)))) is None:
                return None
            found[change.term] = value
        return found


def can_happen(state: Evaluator, operator: Operator, args: Row) -> bool:
    """Whether the precondition holds."""
    row, tables = args + operator.constants, state.facts.tables
    for predicate, pick in operator.needs:
        if pick(row) not in tables[predicate]:
            return False
    for predicate, pick in operator.forbids:
        if pick(row) in tables[predicate]:
            return False
    for pick, truth in operator.equalities:
        left, right = pick(row)
        if (left == right) != truth:
            return False
    for test, truth in operator.comparisons:
        if test(row, state.values) != truth:
            return False
    if not operator.interpreted_conditions:
        return True
    binding = dict(zip(operator.variables, args, strict=True))
    return all(state.holds(part, binding) for part in operator.interpreted_conditions)


def writes_of(state: Evaluator, operator: Operator, args: Row) -> Writes | None:
    """None if a number would have no value, or two. Conditions and amounts are those of the state before."""
    row, values = args + operator.constants, state.values
    deletes = [(predicate, pick(row)) for predicate, pick in operator.deletes]
    adds = [(predicate, pick(row)) for predicate, pick in operator.adds]
    if not operator.other_effects:
        return Writes(deletes, adds)
    numbers = []
    for function, pick, symbol, amount_in in operator.updates:
        if (amount := amount_in(row, values)) is None:
            return None
        numbers.append(NumberChange(Atom(function, pick(row)), symbol, amount))
    for effect in operator.interpreted_effects:
        binding = dict(zip(operator.variables, args, strict=True))
        for inner in state.solutions(effect.variables, effect.condition, binding):
            deletes += [atom.bind(inner) for atom in effect.deletes]
            adds += [atom.bind(inner) for atom in effect.adds]
            for kind, term, expression in effect.assignments:
                if (amount := evaluate(expression, values, inner)) is None:
                    return None
                numbers.append(NumberChange(term.bind(inner), ASSIGNMENTS[kind], amount))
    writes = Writes(deletes, adds, numbers)
    return None if numbers and writes.values(values) is None else writes
