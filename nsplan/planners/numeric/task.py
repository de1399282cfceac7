"""A ground task with numbers. Facts are bits, and so is the truth of each comparison."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nsplan.pddl import Step
from nsplan.planners.numeric.quantities import Quantity, Test
from nsplan.planners.search.grounding import GroundEffect

State = tuple[int, tuple[float, ...]]
_DECIMALS = 9


class Change(NamedTuple):
    """`symbol` joins the amount to the old value, and is empty if it replaces that."""

    variable: int
    symbol: str
    amount: Quantity

    @property
    def is_sum(self) -> bool:
        return self.symbol == "+"

    @property
    def is_fixed_sum(self) -> bool:
        return self.is_sum and not self.amount.reads


class Outcome(NamedTuple):
    """What a step does where the bits in `needs` are set and those in `forbids` clear."""

    needs: int
    forbids: int
    adds: int
    deletes: int
    changes: tuple[Change, ...]


@dataclass(frozen=True, eq=False)
class Move:
    """A ground step. It can be taken where the condition of `main` holds."""

    step: Step
    main: Outcome
    conditional: tuple[Outcome, ...]

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        return (self.main, *self.conditional)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return tuple(change for outcome in self.outcomes for change in outcome.changes)

    @cached_property
    def shifts(self) -> dict[int, float] | None:
        """What it adds to each variable, if that is the same in every state."""
        if self.conditional or not all(change.is_fixed_sum for change in self.changes):
            return None
        return fixed_sums(self.changes)

    def is_repeatable(self, derived: int) -> bool:
        """Whether only a comparison can keep it from being made again."""
        needs, forbids, adds, deletes, _ = self.main
        return not (needs & deletes or forbids & adds or (needs | forbids) & derived)


def changed(old: float, symbol: str, amount: float) -> float:
    if symbol == "/":
        return old / (amount or math.nan)
    return old + amount if symbol == "+" else old * amount if symbol else amount


def fixed_sums(changes: tuple[Change, ...]) -> dict[int, float]:
    sums: dict[int, float] = {}
    for change in changes:
        sums[change.variable] = sums.get(change.variable, 0.0) + change.amount.offset
    return sums


@dataclass(frozen=True, eq=False)
class Task:
    """`strata` derive bits in order. `score` is the metric, turned so that less is better."""

    facts: int
    values: tuple[float, ...]
    goal: tuple[int, int]
    moves: list[Move]
    tests: list[Test]
    strata: list[list[GroundEffect]]
    score: Quantity

    @cached_property
    def changes(self) -> list[Change]:
        return [change for move in self.moves for change in move.changes]

    @cached_property
    def derived(self) -> int:
        return sum({rule.adds for stratum in self.strata for rule in stratum})

    @cached_property
    def readers(self) -> list[list[Test]]:
        """The tests that read each variable."""
        found: list[list[Test]] = [[] for _ in self.values]
        for test in self.tests:
            for index in test.quantity.reads:
                found[index].append(test)
        return found

    def score_of(self, state: State) -> float:
        """Without the noise in its last digits. It is infinite where the metric has no value."""
        score = self.score.at(state[1])
        return round(score, _DECIMALS) if score == score else math.inf

    def tests_after(self, changes: tuple[Change, ...]) -> list[Test]:
        """Those whose truth may change."""
        return list({test: None for change in changes for test in self.readers[change.variable]})

    def rates(self, changes: tuple[Change, ...]) -> dict[Test, float | None]:
        """What the changes add to the quantity of each test. None where that depends on the state."""
        shifts = fixed_sums(tuple(change for change in changes if change.is_fixed_sum))
        varying = {change.variable for change in changes if not change.is_fixed_sum}
        return {
            test: test.slope(shifts) if varying.isdisjoint(test.quantity.reads) else None
            for test in self.tests_after(changes)
        }

    def deciding(self, also: frozenset[int] = frozenset()) -> list[int]:
        """The variables that decide what can be done, with these others and all that they depend on."""
        found = {i for i, value in enumerate(self.values) if self.readers[i] or value != value} | also
        found.update(index for change in self.changes for index in change.amount.reads)
        return sorted(found)


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        yield (bit := mask & -mask)
        mask ^= bit
