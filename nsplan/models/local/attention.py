"""Attention for sequences that continue one shared prefix."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_SPARE = 128  # tokens of room to grow, so that few steps copy the memory


class Memory:
    """Keys and values of a run of tokens, shaped (layer, key or value, head, token, channel)."""

    def __init__(self, tensor: Tensor, tokens: Sequence[int] = ()) -> None:
        self.tensor, self.tokens = tensor, list(tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def reserve(self, count: int) -> None:
        """Make room for `count` more tokens."""
        old, used = self.tensor, len(self)
        if used + count > old.shape[3]:
            self.tensor = old.new_empty(*old.shape[:3], used + count + _SPARE, old.shape[4])
            self.tensor[:, :, :, :used] = old[:, :, :, :used]

    def head(self, count: int) -> Memory:
        """The first tokens. Their storage is shared until the result grows."""
        return Memory(self.tensor[:, :, :, :count], self.tokens[:count])


def attend(
    layer: int, queries: Tensor, fresh: Tensor, prefix: Memory, rows: Sequence[tuple[Memory, int]]
) -> Tensor:
    """Store `fresh` keys and values, and attend. Each row owns the next so many of the packed tokens.

    The prefix is read once for all rows, and each row's own tokens apart, with no padding. The two results
    are then mixed by their shares of the softmax. Queries are (token, head, channel).
    """
    count, _, width = queries.shape
    # Query heads that share a key head are treated as further tokens.
    queries = torch.unflatten(queries, 1, (fresh.shape[1], -1)).transpose(0, 1)
    group = queries.shape[2]
    queries = queries.reshape(1, -1, count * group, width)
    parts, start = [], 0
    for memory, new in rows:
        old = len(memory)
        stored = memory.tensor[layer, :, :, : old + new]
        stored[:, :, old:] = fresh[:, :, start : start + new]
        mask = None
        if new > 1:
            mask = queries.new_full((new, old + new), -math.inf).triu_(old + 1).repeat_interleave(group, 0)
        parts.append(_partial(queries[:, :, start * group : (start + new) * group], stored, mask))
        start += new
    result, mass = (torch.cat(part, dim=2) for part in zip(*parts, strict=True))
    if len(prefix):
        shared, shared_mass = _partial(queries, prefix.tensor[layer, :, :, : len(prefix)], None)
        result = result.lerp_(shared, (shared_mass - mass).sigmoid_()[..., None].to(result.dtype))
    return torch.unflatten(result[0], 1, (count, group)).transpose(0, 1).reshape(count, -1)


def _partial(queries: Tensor, stored: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """Attention over some of the keys, and the logarithm of its softmax's denominator."""
    if not queries.is_cpu:
        return _portable(queries, stored, mask)
    result, mass = torch._scaled_dot_product_flash_attention_for_cpu(
        queries, stored[:1], stored[1:], attn_mask=mask
    )
    return result, mass


def _portable(queries: Tensor, stored: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    scores = (queries / math.sqrt(queries.shape[-1]) @ stored[:1].mT).float()
    if mask is not None:
        scores += mask
    return scores.softmax(-1).to(stored.dtype) @ stored[1:], scores.logsumexp(-1)
