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
            self._decode(prefix, group, check_time)

    def _decode(self, prefix: Memory, drafts: Sequence[Draft], check_time: Callable[[], None]) -> None:
        """Samples that agree so far are one row, which forks where they part."""
        waiting, active = deque(_alike(drafts)), list[tuple[list[Draft], Memory]]()
        while waiting or active:
            feeds = [_next_feed(twins[0], prefix, memory) for twins, memory in active]
            while waiting and self._has_room(feeds):
                active.append((twins := waiting.popleft(), memory := self.network.memory()))
                feeds.append(_next_feed(twins[0], prefix, memory))
            rows, active = zip(active, self.network.forward(prefix, feeds, check_time), strict=True), []
            for (twins, memory), logits in rows:
                for draft in twins if len(logits) else ():
                    draft.advance(logits)
                    draft.skip_forced()
                forks = _alike([draft for draft in twins if not draft.done])
                active += [(fork, memory.head(len(memory)) if n else memory) for n, fork in enumerate(forks)]

    def _has_room(self, feeds: Sequence[Feed]) -> bool:
        new, old = sum(len(feed.tokens) for feed in feeds), sum(len(feed.memory) for feed in feeds)
        return len(feeds) < _ROWS and new < _CHUNK and (new + old) * self.network.token_bytes < _BATCH_BYTES


def _alike(drafts: Sequence[Draft]) -> list[list[Draft]]:
    found: dict[object, list[Draft]] = {}
    for draft in drafts:
        found.setdefault((id(draft.prompt), tuple(draft.tokens), draft.unscored), []).append(draft)
    return list(found.values())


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
