"""Keys and values of recent token sequences, kept between calls."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Generic, TypeVar

State = TypeVar("State")
_ROOT = -1


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class Prefixes(Generic[State]):
    """A trie with a state for each token. Past `capacity` tokens, the least recently used leaf goes."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._numbers = capacity, count()
        # From a parent's number and a token to the child's number and state.
        self._nodes: OrderedDict[tuple[int, int], tuple[int, State]] = OrderedDict()

    def find(self, tokens: Sequence[int]) -> list[State]:
        """The states of as many of the first `tokens` as are known."""
        states, parent = [], _ROOT
        for token in tokens:
            if (parent, token) not in self._nodes:
                break
            parent, state = self._nodes[parent, token]
            states.append(state)
        return states

    def add(self, tokens: Sequence[int], state_at: Callable[[int], State]) -> None:
        """Store a sequence. `state_at` is asked only for the positions that are new."""
        path, parent = [], _ROOT
        for position, token in enumerate(tokens[: self.capacity]):
            path.append(key := (parent, token))
            if key not in self._nodes:
                self._nodes[key] = next(self._numbers), state_at(position)
            parent, _ = self._nodes[key]
        for key in reversed(path):  # a parent outlives its children
            self._nodes.move_to_end(key)
        while len(self._nodes) > self.capacity:
            self._nodes.popitem(last=False)
