"""What makes a state new: a feature or a pair of them, or more of a resource than before."""

from __future__ import annotations

import math
import operator
import random
from collections import Counter
from collections.abc import Hashable, Iterator

from nsplan.planners.numeric.quantities import Test, Values
from nsplan.planners.numeric.scores import picker
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import State, bits_of

# A number's feature is how far it is from its first value: exactly up to here, and then by its logarithm.
_EXACT, _BANDS_PER_DOUBLING = 16, 8
_SAMPLED_STEPS, _CELLS_PER_STRIDE = 200, 2


class Novelty:
    """The features are a state's bits, and the band in which each of these variables is."""

    def __init__(self, space: Space, variables: list[int]) -> None:
        self._space, self._variables = space, variables
        task = space.task
        used = [test.bit for test in task.tests] + [o.adds for move in task.moves for o in move.outcomes]
        self._width = max([task.facts, task.derived, *used]).bit_length()
        self._bands: dict[tuple[int, float], int] = {}
        self._known: list[dict[float, int]] = [{} for _ in task.values]
        self._seen: dict[Hashable, dict[int, int]] = {}

    def features(self, state: State) -> int:
        found, values = state
        known = self._known
        for index in self._variables:
            found |= known[index].get(values[index]) or self._feature(index, values[index])
        self._space.effort += 1 + len(self._variables) // 6
        return found

    def width(self, features: int, kind: Hashable, before: int) -> int:
        """1 or 2 for a new feature or pair, and else 3. `before` are those of a state of this kind, or 0."""
        partners = self._seen.setdefault(kind, {0: 0})
        width = 1 if features & ~partners[0] else 3
        partners[0] |= features
        for bit in bits_of(features & ~before):
            self._space.effort += 1
            if features & ~(known := partners.get(bit, 0)):
                partners[bit], width = known | features, min(width, 2)
        return width

    def _feature(self, index: int, value: float) -> int:
        away = value - self._space.task.values[index]
        if away != away:
            away = value if value == value else 0
        if abs(away) > _EXACT:
            away = math.copysign(_EXACT + int(math.log2(abs(away)) * _BANDS_PER_DOUBLING), away)
        band = self._bands.setdefault((index, round(away)), len(self._bands))
        feature = 1 << self._width + band
        if value == value and len(self._known[index]) < 10_000:
            self._known[index][value] = feature
        return feature


class Records:
    """Whether a state has more of some resource than any state that is otherwise the same had before.

    A resource is a variable of which every comparison wants more, or every comparison less.
    """

    def __init__(self, space: Space, variables: list[int]) -> None:
        self._space = space
        wishes = {index: {_wish(test, index) for test in space.task.readers[index]} for index in variables}
        self._signs = {index: min(wish) for index, wish in wishes.items() if wish in ({1}, {-1})}
        self._others = picker([index for index in variables if index not in self._signs])
        self._most: dict[Hashable, list[float]] = {}

    def is_set_by(self, state: State) -> bool:
        bits, values = state
        amounts = [values[index] * sign for index, sign in self._signs.items()]
        most = self._most.get(kind := (bits, self._others(values)))
        self._space.effort += 1 + len(amounts) // 4
        if most is not None and not any(map(operator.gt, amounts, most)):
            return False
        self._most[kind] = amounts if most is None else list(map(max, amounts, most))
        return True


def _wish(test: Test, index: int) -> int:
    """1 if a rise of the variable can only help the test, -1 if a fall can, and else 0."""
    weight = (test.quantity.weights or {}).get(index, 0)
    side = (test.high == math.inf) - (test.low == -math.inf)
    return side * ((weight > 0) - (weight < 0)) * (-1 if test.is_negated else 1)


class Grid:
    """Counts the states in each cell. Fractions give endless states that hardly differ, and share a cell."""

    def __init__(self, space: Space, variables: list[int]) -> None:
        self._space = space
        strides = dict.fromkeys(variables, 0.0)
        fractional = set()
        for before, after in _sampled_steps(space):
            for index in variables:
                if (change := abs(after[index] - before[index])) > 0:
                    strides[index] = max(strides[index], change)
                    if not change.is_integer():
                        fractional.add(index)
        self._cells = [(index, strides[index] / _CELLS_PER_STRIDE) for index in sorted(fractional)]
        self._whole = picker([index for index in variables if index not in fractional])
        self._counts: Counter[Hashable] = Counter()
        self.has_fractions = bool(fractional)

    def crowding(self, state: State) -> int:
        """How many states have been in its cell before."""
        if not self.has_fractions:
            return 0
        bits, values = state
        self._space.effort += 2
        cell = bits, self._whole(values), *[values[index] // size for index, size in self._cells]
        self._counts[cell] += 1
        return self._counts[cell] - 1


def _sampled_steps(space: Space) -> Iterator[tuple[Values, Values]]:
    """The numbers before and after each step of a walk, which is the same on every run."""
    state, choose = space.start, random.Random(0).choice
    for _ in range(_SAMPLED_STEPS):
        moves = space.applicable(state[0])
        if following := moves and space.after(state, choose(moves)):
            yield state[1], following[1]
        state = following or space.start
