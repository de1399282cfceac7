"""The fast path: prefill what prompts share once, then decode them together."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from nsplan.models.local.attention import Memory
from nsplan.models.local.draft import Draft
from nsplan.models.local.llama import Feed, Llama
from nsplan.models.local.prefixes import Prefixes, common_length

_CHUNK = 256  # tokens in a forward pass; more is no faster
_ROWS = 32
_PREFIX_BYTES = _BATCH_BYTES = 2 << 30


class Batcher:
    """Schedules drafts on a network."""

    def __init__(self, network: Llama) -> None:
        self.network = network
        self.prefixes = Prefixes(network.memory, _PREFIX_BYTES)

    def write(self, drafts: Sequence[Draft]) -> None:
        def check_time() -> None:
            for draft in drafts:
                draft.check_time()

        for draft in drafts:
            draft.skip_forced()
        for group in _groups([draft for draft in drafts if not draft.done]):
            # A prompt's last token stays out of the prefix, since its logits are needed.
            first, last = group[0].prompt.tokens, group[-1].prompt.tokens
            shared = first[: common_length(first[:-1], last[:-1])]
            prefix = self.prefixes.claim(shared)
            for start in range(len(prefix), len(shared), _CHUNK):
                feed = Feed(prefix, shared[start : start + _CHUNK])
                self.network.forward(self.network.memory(), [feed], check_time)
            self._decode(prefix, deque(group), check_time)

    def _decode(self, prefix: Memory, waiting: deque[Draft], check_time: Callable[[], None]) -> None:
        active: dict[Draft, Memory] = {}
        while waiting or active:
            feeds = [_next_feed(draft, prefix, memory) for draft, memory in active.items()]
            while waiting and self._has_room(feeds):
                draft = waiting.popleft()
                active[draft] = self.network.memory()
                feeds.append(_next_feed(draft, prefix, active[draft]))
            for draft, logits in zip(
                list(active), self.network.forward(prefix, feeds, check_time), strict=True
            ):
                if len(logits):
                    draft.advance(logits)
                    draft.skip_forced()
                if draft.done:
                    del active[draft]

    def _has_room(self, feeds: Sequence[Feed]) -> bool:
        new, old = sum(len(feed.tokens) for feed in feeds), sum(len(feed.memory) for feed in feeds)
        return len(feeds) < _ROWS and new < _CHUNK and (new + old) * self.network.token_bytes < _BATCH_BYTES


def _next_feed(draft: Draft, prefix: Memory, memory: Memory) -> Feed:
    unseen = (draft.prompt.tokens + draft.tokens)[len(prefix) + len(memory) :]
    wanted = draft.unscored + 1
    if len(unseen) - wanted > _CHUNK:
        return Feed(memory, unseen[:_CHUNK])
    return Feed(memory, unseen, wanted)


def _groups(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    """Sorted runs of drafts whose prompts are short or mostly the same."""
    group: list[Draft] = []
    for draft in sorted(drafts, key=lambda draft: draft.prompt.tokens):
        if group:
            first, tokens = group[0].prompt.tokens, draft.prompt.tokens
            shared = common_length(first, tokens)
            if max(len(first), len(tokens)) - shared > max(shared, 128):
                yield group
                group = []
        group.append(draft)
    if group:
        yield group
