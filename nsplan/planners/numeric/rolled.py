"""A sequence of moves as constraints: each is left out, made once or repeated (Cardellini et al., 2024)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import lru_cache

from ortools.sat.python import cp_model

from nsplan.budget import checkpoint
from nsplan.planners.numeric.quantities import Quantity, Test
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Change, Move, bits_of

_Number = cp_model.IntVar | int
_Total = cp_model.LinearExpr | int
_FINEST = 10_000
_LARGEST = 10**10
_FEWEST_REPEATS, _MOST_REPEATS = 64, 10_000
# No number is expected to get more than this many times as large as the largest in the task.
_HEADROOM = 64


def is_linear(move: Move, tests: dict[int, Test]) -> bool:
    needed = (tests[bit].quantity for bit in bits_of(move.main.needs) if bit in tests)
    return (
        not move.conditional
        and all(change.symbol in ("+", "") or not change.amount.reads for change in move.changes)
        and all(_is_linear(quantity) for quantity in (*needed, *(change.amount for change in move.changes)))
    )


def _is_linear(quantity: Quantity) -> bool:
    weights = quantity.weights
    return weights is not None and all(map(math.isfinite, (quantity.offset, *weights.values())))


@lru_cache(4096)
def _fraction(number: float) -> Fraction:
    return Fraction(number).limit_denominator(_FINEST)


def _common_denominator(numbers: Iterable[float]) -> int:
    return min(math.lcm(*(_fraction(number).denominator for number in numbers)), _FINEST)


class Rolled:
    """`times` has how often each move is made. Numbers lie on a grid, so a plan has to be replayed."""

    def __init__(self, space: Space, moves: list[Move], variables: list[int]) -> None:
        self._task = task = space.task
        self.model = cp_model.CpModel()
        self._tests = {test.bit: test for test in task.tests}
        starts = [task.values[index] for index in variables]
        amounts = [change.amount.offset for move in moves for change in move.changes]
        numbers = {number for number in (*starts, *amounts) if math.isfinite(number)}
        self._scale = _common_denominator(numbers)
        offsets = (test.quantity.offset for test in task.tests if math.isfinite(test.quantity.offset))
        largest = max(map(abs, (1, *numbers, *offsets)))
        self._bound = int(min(largest * _HEADROOM * self._scale, _LARGEST))
        self._repeats = int(min(max(2 * largest, _FEWEST_REPEATS), _MOST_REPEATS))
        self._numbers: dict[int, _Number] = {
            index: round(value * self._scale)
            for index, value in zip(variables, starts, strict=True)
            if abs(value) * self._scale < _LARGEST
        }
        self._variables, self._true = set(variables), self.model.new_constant(1)
        self._facts: dict[int, cp_model.LiteralT] = dict.fromkeys(bits_of(task.facts), self._true)
        self.times: list[tuple[Move, cp_model.IntVar]] = []
        for move in moves:
            checkpoint()
            self._make(move)
        self._require(*task.goal, self._true)

    def _make(self, move: Move) -> None:
        model, (needs, forbids, adds, deletes, changes) = self.model, move.main
        changes = tuple(change for change in changes if change.variable in self._variables)
        reads = {
            i for change in changes for i in (*change.amount.reads, *[change.variable] * bool(change.symbol))
        }
        if not reads <= self._numbers.keys():
            return  # It reads a number that has no value yet.
        times = used = model.new_bool_var("")
        self._require(needs, forbids, used)
        if is_repeated := self._can_repeat(move, changes):
            times = model.new_int_var(0, self._repeats, "")
            model.add(times >= used)
            model.add(times <= self._repeats * used)
        before = dict(self._numbers)
        last: dict[int, _Total] = {}
        for change in changes:
            amount = self._amount(change, before)
            self._numbers[change.variable] = self._changed(change, amount, times, used)
            last[change.variable] = last.get(change.variable, 0) + amount
        if is_repeated:
            # A linear condition that holds the first time and the last holds between them.
            at_last = {**before, **{index: self._numbers[index] - amount for index, amount in last.items()}}
            for test in self._task.tests_after(changes):
                if test.bit & needs:
                    self._compare(test, at_last, used)
        for bit in bits_of(adds | deletes):
            self._set(bit, bool(bit & adds), used)
        self.times.append((move, times))

    def _can_repeat(self, move: Move, changes: tuple[Change, ...]) -> bool:
        written = {change.variable for change in changes}
        return (
            bool(changes)
            and move.is_repeatable(self._task.derived)
            and all(change.is_sum and written.isdisjoint(change.amount.reads) for change in changes)
            and not any(
                test.is_negated and test.bit & move.main.needs for test in self._task.tests_after(changes)
            )
        )

    def _amount(self, change: Change, numbers: Mapping[int, _Total]) -> _Number:
        """What is added to the variable, or else its new value."""
        quantity = change.amount
        if change.symbol in ("*", "/"):
            factor = quantity.offset if change.symbol == "*" else 1 / (quantity.offset or math.inf)
            quantity = Quantity(quantity.at, frozenset(), {change.variable: factor})
        total, multiple = self._whole(quantity, numbers)
        total += round(quantity.offset * self._scale * multiple)
        if isinstance(total, int):
            return round(total / multiple)
        amount = self._new_number()
        self.model.add_linear_constraint(total - amount * multiple, 0, multiple - 1)
        return amount

    def _changed(
        self, change: Change, amount: _Number, times: cp_model.IntVar, used: cp_model.IntVar
    ) -> _Number:
        model, old, new = self.model, self._numbers.get(change.variable), self._new_number()
        if old is None:  # If the move is left out and the number is read, the replay fails.
            model.add(new == amount)
        elif change.is_sum and isinstance(amount, int):
            model.add(new == old + amount * times)
        elif change.is_sum and times is not used:
            model.add_multiplication_equality(new - old, amount, times)
        else:
            model.add(new == (old + amount if change.is_sum else amount)).only_enforce_if(used)
            model.add(new == old).only_enforce_if(~used)
        return new

    def _new_number(self) -> cp_model.IntVar:
        return self.model.new_int_var(-self._bound, self._bound, "")

    def _set(self, bit: int, truth: bool, used: cp_model.IntVar) -> None:
        old, new = self._fact(bit), self.model.new_bool_var("")
        self._facts[bit] = new
        was, becomes = (old, new) if truth else (~old, ~new)
        self.model.add_implication(used, becomes)
        self.model.add_implication(was, becomes)
        self.model.add_bool_or(~becomes, was, used)

    def _fact(self, bit: int) -> cp_model.LiteralT:
        return self._facts.get(bit, ~self._true)

    def _require(self, needs: int, forbids: int, used: cp_model.IntVar, within: int = 0) -> None:
        """`within` has the derived bits that are being shown, and so may not be relied on."""
        model, derived = self.model, self._task.derived
        if forbids & derived or needs & within:
            model.add_bool_or(~used)
            return
        for bit in bits_of(needs):
            if bit in self._tests:
                self._compare(self._tests[bit], self._numbers, used)
            elif bit & derived:
                checkpoint()
                rules = [rule for stratum in self._task.strata for rule in stratum if rule.adds == bit]
                cases = [model.new_bool_var("") for _ in rules]
                model.add_bool_or(~used, *cases)
                for rule, case in zip(rules, cases, strict=True):
                    self._require(rule.needs, rule.forbids, case, within | bit)
            else:
                model.add_implication(used, self._fact(bit))
        for bit in bits_of(forbids):
            model.add_implication(used, ~self._fact(bit))

    def _compare(self, test: Test, numbers: Mapping[int, _Total], used: cp_model.IntVar) -> None:
        if not (_is_linear(test.quantity) and test.quantity.reads <= numbers.keys()):
            self.model.add_bool_or(~used)
            return
        total, multiple = self._whole(test.quantity, numbers)
        limit = 2**60
        low, high = (
            min(max((bound - test.quantity.offset) * self._scale * multiple, -limit), limit)
            for bound in (test.low, test.high)
        )
        allowed = cp_model.Domain(math.ceil(low), math.floor(high))
        within = self.model.add_linear_expression_in_domain(
            total, allowed.complement() if test.is_negated else allowed
        )
        within.only_enforce_if(used)

    def _whole(self, quantity: Quantity, numbers: Mapping[int, _Total]) -> tuple[_Total, int]:
        """Its weighted variables, times a multiple that makes the weights whole; and that multiple."""
        weights = quantity.weights or {}
        multiple = _common_denominator(weights.values())
        return sum(round(weight * multiple) * numbers[index] for index, weight in weights.items()), multiple
