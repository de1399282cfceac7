"""A task's state space: successors, and the relaxed-plan heuristic. Sets of operators are bits too."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import getitem, or_

from nsplan.budget import checkpoint
from nsplan.planners.search.grounding import GroundEffect, GroundTask, checked

# A rough fit of the time for one heuristic value: a fixed part, and a microsecond a fact,
# which grows by as much again with each so many operators.
_BASE_MICROSECONDS = 30
_OPERATORS_PER_MICROSECOND = 2000
_LAYERS_BETWEEN_CHECKS = 16
# Up to this many operators, looking up what they add beats asking each missing fact for its adders.
_FEW_OPERATORS = 600


def bits_of(mask: int) -> Iterator[int]:
    """The indexes of the set bits, lowest first."""
    while mask:
        low = mask & -mask
        yield low.bit_length() - 1
        mask ^= low


class _ByteTable(dict[int, int]):
    """For each value of a byte, the union of the masks of its set bits; filled as values turn up."""

    def __init__(self, masks: list[int]) -> None:
        self.masks = masks

    def __missing__(self, byte: int) -> int:
        top = byte.bit_length() - 1
        union = self[byte] = self[byte ^ 1 << top] | self.masks[top] if byte else 0
        return union


class Unions:
    """Maps a set of indexes to the union of their masks, eight indexes to a look-up."""

    def __init__(self, masks: list[int]) -> None:
        self.tables = [_ByteTable(masks[start : start + 8]) for start in range(0, len(masks), 8)]
        self.size = len(self.tables)

    def of(self, indexes: int) -> int:
        return reduce(or_, map(getitem, self.tables, indexes.to_bytes(self.size, "little")), 0)


def transposed(masks: list[int], width: int) -> list[int]:
    """For each bit, the set of the masks that have it."""
    rows = [bytearray(len(masks) // 8 + 1) for _ in checked(range(width))]
    for index, mask in checked(enumerate(masks)):
        byte, bit = index // 8, 1 << (index % 8)
        while mask:
            top = mask.bit_length() - 1
            rows[top][byte] |= bit
            mask ^= 1 << top
    return [int.from_bytes(row, "little") for row in checked(rows)]


class GroundStateSpace:
    """The states of a ground task. Operators are named by their indexes in the task."""

    def __init__(self, task: GroundTask) -> None:
        self.task = task
        operators = task.operators
        self.is_plain = not task.strata and not any(operator.conditional for operator in operators)
        self._all_facts = (1 << task.width) - 1
        self._all_operators = (1 << len(operators)) - 1
        self._derived = reduce(or_, (rule.adds for stratum in task.strata for rule in stratum), 0)
        # The relaxation treats conditional effects and derivations as further operators.
        self._relaxed = [(o.needs, o.adds, 1 << index) for index, o in checked(enumerate(operators))]
        for index, o in checked(enumerate(operators)):
            self._relaxed += [(o.needs | c.needs, c.adds, 1 << index) for c in o.conditional]
        self._relaxed += [(rule.needs, rule.adds, 0) for stratum in task.strata for rule in stratum]
        self.needed_by = Unions(transposed([needs for needs, _, _ in self._relaxed], task.width))
        self._forbidden_by = (
            Unions(transposed([operator.forbids for operator in operators], task.width))
            if any(operator.forbids for operator in operators)
            else None
        )
        self.start = self._derive(task.init)
        # About how many microseconds one heuristic value takes.
        self.expense = _BASE_MICROSECONDS + task.width * (1 + len(self._relaxed) / _OPERATORS_PER_MICROSECOND)

    @cached_property
    def _adders(self) -> list[int]:
        return transposed([adds for _, adds, _ in self._relaxed], self.task.width)

    @cached_property
    def adds(self) -> Unions:
        return Unions([adds for _, adds, _ in self._relaxed])

    @cached_property
    def added_by(self) -> Unions:
        return Unions(self._adders)

    def is_goal(self, state: int) -> bool:
        needs, forbids = self.task.goal
        return state & needs == needs and not state & forbids

    def applicable(self, state: int) -> int:
        blocked = self.needed_by.of(self._all_facts ^ state)
        if self._forbidden_by:
            blocked |= self._forbidden_by.of(state)
        return self._all_operators & ~blocked

    def successor(self, state: int, index: int) -> int:
        _, _, _, adds, deletes, conditional = self.task.operators[index]
        for change in conditional:
            if _fires(change, state):
                adds, deletes = adds | change.adds, deletes | change.deletes
        state = state & ~deletes | adds
        return self._derive(state) if self._derived else state

    def _derive(self, state: int) -> int:
        checkpoint()
        state &= ~self._derived
        for stratum in self.task.strata:
            before = None
            while state != before:
                before = state
                for needs, forbids, adds, _ in stratum:
                    if state & needs == needs and not state & forbids:
                        state |= adds
        return state

    def relaxed_plan(self, state: int) -> tuple[int, int] | None:
        """The length and the operators of a plan that ignores deletes; None proves a dead end."""
        goal, forbidden = self.task.goal
        adders, relaxed = self._adders, self._relaxed
        is_small = len(relaxed) <= _FEW_OPERATORS
        missing = [] if is_small else [(1 << fact, adders[fact]) for fact in bits_of(self._all_facts ^ state)]
        everything = (1 << len(relaxed)) - 1
        reached = state
        layers: list[tuple[int, int]] = []
        while goal & ~reached:
            if (len(layers) + 1) % _LAYERS_BETWEEN_CHECKS == 0:
                checkpoint()
            enabled = everything ^ self.needed_by.of(self._all_facts ^ reached)
            if is_small:
                new = self.adds.of(enabled) & ~reached
            else:
                new = sum([bit for bit, by in missing if by & enabled])
                missing = [item for item in missing if not item[0] & new]
            if not new:
                return None
            layers.append((new, enabled))
            reached |= new
        wanted, chosen = goal, 0
        for new, enabled in reversed(layers):
            open_facts = wanted & new
            while open_facts:
                candidates = adders[open_facts.bit_length() - 1] & enabled
                lowest_bit = candidates & -candidates
                needs, adds, operator = relaxed[lowest_bit.bit_length() - 1]
                open_facts &= ~adds
                wanted |= needs
                chosen |= operator
        return chosen.bit_count() + (state & forbidden).bit_count(), chosen


def _fires(change: GroundEffect, state: int) -> bool:
    return state & change.needs == change.needs and not state & change.forbids
