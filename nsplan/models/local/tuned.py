"""The fast path: reuse what prompts share, and take no step over which there is no choice."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.models.local.draft import Draft
from nsplan.models.local.network import Network


class Tuned:
    """Writes drafts one after another. Samples that agree so far are computed once."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def write(self, drafts: Sequence[Draft]) -> None:
        def check_time() -> None:
            for draft in drafts:
                draft.check_time()

        for draft in drafts:
            draft.skip_forced()
        # Sorting puts prompts that share a prefix side by side.
        waiting = _alike(sorted(drafts, key=lambda draft: draft.prompt.tokens))
        while waiting:
            twins = waiting.pop()
            first = twins[0]
            logits = self.network.logits(first.prompt.tokens + first.tokens, first.unscored + 1, check_time)
            for draft in twins:
                draft.advance(logits)
                draft.skip_forced()
            waiting += _alike(twins)


def _alike(drafts: Sequence[Draft]) -> list[list[Draft]]:
    """The unfinished drafts, grouped by what they need computed."""
    found: dict[object, list[Draft]] = {}
    for draft in drafts:
        if not draft.done:
            found.setdefault((id(draft.prompt), tuple(draft.tokens), draft.unscored), []).append(draft)
    return list(found.values())
