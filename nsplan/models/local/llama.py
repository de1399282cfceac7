"""The forward pass of Llama-like networks, over tokens packed without padding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from nsplan.models.local.attention import Memory, attend
from nsplan.models.local.linear import Linear, exact, quantized


class Feed(NamedTuple):
    """Tokens to append to a memory. Logits are computed for the last `wanted` of them."""

    memory: Memory
    tokens: Sequence[int]
    wanted: int = 0


@dataclass(frozen=True)
class _Layer:
    attention_norm: Linear
    qkv: Linear
    out: Linear
    mlp_norm: Linear
    gate_up: Linear
    down: Linear


def fits(config: Any) -> bool:
    """Whether `Llama` computes the same function as this checkpoint's own class."""
    return (
        config.model_type in ("llama", "mistral", "qwen2")
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and not getattr(config, "quantization_config", None)
        # Other kinds change with the sequence's length, which would spoil stored keys.
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
    )


class Llama:
    """Takes over the weights of a transformers network that `fits`."""

    def __init__(self, network: Any, device: torch.device, quantize: bool) -> None:
        config, body = network.config, network.model
        self.device, self.dtype = device, torch.float32 if device.type == "cpu" else network.dtype
        self.heads, self.key_heads = config.num_attention_heads, config.num_key_value_heads
        self.width = body.layers[0].self_attn.head_dim
        convert = (
            quantized
            if quantize and device.type == "cpu"
            else partial(exact, device=device, dtype=self.dtype)
        )

        def fuse(*parts: Any) -> Linear:
            bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts])
            return convert([part.weight for part in parts], bias)

        self.layers = [
            _Layer(
                layer.input_layernorm.to(device, self.dtype),
                fuse(layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj),
                fuse(layer.self_attn.o_proj),
                layer.post_attention_layernorm.to(device, self.dtype),
                fuse(layer.mlp.gate_proj, layer.mlp.up_proj),
                fuse(layer.mlp.down_proj),
            )
            for layer in body.layers
        ]
        self.head = fuse(network.lm_head)
        self.norm, self.rotary = body.norm.to(device, self.dtype), body.rotary_emb.to(device)
        self.embedding = body.embed_tokens.weight.to(device, copy=True)
        self.token_bytes = len(self.layers) * 2 * self.key_heads * self.width * self.dtype.itemsize

    def memory(self) -> Memory:
        shape = (len(self.layers), 2, self.key_heads, 0, self.width)
        return Memory(torch.empty(shape, device=self.device, dtype=self.dtype))

    def forward(self, prefix: Memory, feeds: Sequence[Feed], check: Callable[[], None]) -> Sequence[Tensor]:
        """The logits that each feed wants. `check` may raise, which leaves every memory as it was."""
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for feed in feeds:
            feed.memory.reserve(len(feed.tokens))
            start = len(prefix) + len(feed.memory)
            tokens += feed.tokens
            positions += range(start, start + len(feed.tokens))
            wanted += range(len(tokens) - feed.wanted, len(tokens))
        rows = [(feed.memory, len(feed.tokens)) for feed in feeds]
        x = self.embedding[tokens].to(self.dtype)
        cos, sin = (
            part[0, :, None] for part in self.rotary(x, torch.tensor([positions], device=self.device))
        )
        sin[..., : self.width // 2] *= -1
        for index, layer in enumerate(self.layers):
            check()
            qkv = layer.qkv(layer.attention_norm(x)).view(len(x), -1, self.width)
            turned = qkv[:, : self.heads + self.key_heads]
            swapped = turned.roll(self.width // 2, -1)
            turned.mul_(cos).addcmul_(swapped, sin)
            fresh = torch.unflatten(qkv[:, self.heads :], 1, (2, -1)).permute(1, 2, 0, 3)
            mixed = attend(index, qkv[:, : self.heads], fresh, prefix, rows)
            if layer is self.layers[-1]:  # from here on, only the logits depend on the work
                x, mixed = x[wanted], mixed[wanted]
                if not wanted:
                    break
            x += layer.out(mixed)
            gate, up = layer.gate_up(layer.mlp_norm(x)).chunk(2, -1)
            x += layer.down(functional.silu(gate).mul_(up))
        logits = self.head(self.norm(x)).float().cpu() if wanted else torch.empty(0)
        for feed in feeds:
            feed.memory.tokens += feed.tokens
        return logits.split_with_sizes([feed.wanted for feed in feeds])
