"""Keys and values of recent prompts, kept between calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from nsplan.models.local.attention import Memory


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class Prefixes:
    """Holds about `budget` bytes, dropping the least recently used prefix first."""

    def __init__(self, empty: Callable[[], Memory], budget: int) -> None:
        self.empty, self.budget = empty, budget
        self.memories: list[Memory] = []

    def claim(self, tokens: Sequence[int]) -> Memory:
        """A memory with as many of the first `tokens` as are known, and room for the rest to be added."""
        best = max(
            self.memories, key=lambda memory: common_length(memory.tokens, tokens), default=self.empty()
        )
        shared = common_length(best.tokens, tokens)
        if shared == len(tokens):
            self.memories.sort(key=lambda memory: memory is best)
            return best.head(shared)
        if shared > 0.7 * len(best):
            # The same examples with a new question: reuse the entry, or its variants would evict all others.
            self.memories.remove(best)
            del best.tokens[shared:]
        else:
            best = best.head(shared)
        best.reserve(len(tokens) - shared)
        self.memories.append(best)
        while len(self.memories) > 1 and sum(memory.tensor.nbytes for memory in self.memories) > self.budget:
            del self.memories[0]
        return best
