"""The fast path: reuse what prompts share, and take no step over which there is no choice."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.models.local.completion import Completion
from nsplan.models.local.network import Network


class Tuned:
    """Writes completions one after another. Samples that agree so far are computed once."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def write(self, completions: Sequence[Completion]) -> None:
        def check_time() -> None:
            for completion in completions:
                completion.check_time()

        for completion in completions:
            completion.skip_forced()
        # Sorting puts prompts that share a prefix side by side.
        waiting = _alike(sorted(completions, key=lambda completion: completion.prompt.tokens))
        while waiting:
            twins = waiting.pop()
            first = twins[0]
            logits = self.network.logits(first.prompt.tokens + first.tokens, first.unscored + 1, check_time)
            for completion in twins:
                completion.advance(logits)
                completion.skip_forced()
            waiting += _alike(twins)


def _alike(completions: Sequence[Completion]) -> list[list[Completion]]:
    """The unfinished completions, grouped by what they need computed."""
    found: dict[object, list[Completion]] = {}
    for completion in completions:
        if not completion.done:
            work = id(completion.prompt), tuple(completion.tokens), completion.unscored
            found.setdefault(work, []).append(completion)
    return list(found.values())
