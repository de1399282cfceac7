"""Matrix products, in floating point or with 8-bit weights. Several weights are stacked into one."""

from __future__ import annotations

import math
import platform
from collections.abc import Callable, Sequence
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]

# Without VNNI, x86 adds pairs of products in 16 bits. Activations of 7 bits cannot overflow them.
_LEVELS, _ZERO = 63, 64
_SLICE = 1 << 19  # weights are converted in slices that stay in the processor's cache


def exact(
    weights: Sequence[Tensor], bias: Tensor | None, *, device: torch.device, dtype: torch.dtype
) -> Linear:
    bias = None if bias is None else bias.to(device, dtype)
    return partial(functional.linear, weight=torch.cat([w.to(device, dtype) for w in weights]), bias=bias)


def quantized(weights: Sequence[Tensor], bias: Tensor | None) -> Linear:
    """The fastest 8-bit product that this CPU computes correctly."""
    return (Int8 if _has_int8_kernel() else Int8Weights)(weights, bias)


class Int8:
    """Integer products through oneDNN, with a scale for each token and each output channel.

    A few input channels are far larger than the rest and would use up the whole range. Inputs and weights
    are both rotated first, which leaves their product unchanged and spreads those channels over all.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        levels, self.scales = _round(weights, _rotate)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zeros = torch.zeros(len(levels), dtype=torch.long)
        self.bias = None if bias is None else bias.float()

    def __call__(self, x: Tensor) -> Tensor:
        x = _rotate(x)
        step = x.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(_LEVELS)
        levels = x.div_(step).add_(_ZERO + 0.5).to(torch.uint8)
        inputs, weights = (levels, 1.0, _ZERO), (self.packed, self.scales, self.zeros)
        output = (1.0, 0, torch.float32)
        y: Tensor = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, *output, "none", [], "")
        y *= step
        return y if self.bias is None else y.add_(self.bias)


class Int8Weights:
    """8-bit weights with floating-point inputs, for processors that oneDNN does not serve, such as Arm."""

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        self.levels, self.scales = _round(weights, torch.clone)
        self.bias = None if bias is None else bias.float()

    def __call__(self, x: Tensor) -> Tensor:
        if len(x) <= 8 and x.shape[1] % 16 == 0:  # bound by memory, so read the weights as they are
            y = torch._weight_int8pack_mm(
                x.bfloat16(), self.levels, self.scales.new_ones(len(self.scales)).bfloat16()
            )
        else:
            y = torch.cat(
                [x @ rows.float().T for rows in torch.split(self.levels, _SLICE // x.shape[1])], dim=1
            )
        y = y * self.scales
        return y if self.bias is None else y.add_(self.bias)


def _round(weights: Sequence[Tensor], transform: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    count, width, start = sum(map(len, weights)), weights[0].shape[1], 0
    levels, scales = torch.empty(count, width, dtype=torch.int8), torch.empty(count)
    for rows in (
        transform(part.float()) for weight in weights for part in torch.split(weight, _SLICE // width)
    ):
        step = rows.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(127)
        levels[start : start + len(rows)] = rows.div_(step).round_()
        scales[start : start + len(rows)] = step[:, 0]
        start += len(rows)
    return levels, scales


def _rotate(x: Tensor) -> Tensor:
    """Multiply by the Kronecker product of two small orthogonal matrices."""
    left, right = _factors(x.shape[1])
    return (left @ (x.reshape(-1, len(right)) @ right).view(len(x), len(left), -1)).view(x.shape)


@cache
def _factors(size: int) -> tuple[Tensor, Tensor]:
    side = max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
    return _mixer(side), _mixer(size // side)


def _mixer(size: int) -> Tensor:
    """The Hartley matrix: orthogonal at any size, and no entry stands out."""
    angles = torch.outer(*[torch.arange(size, dtype=torch.float64)] * 2) * (2 * math.pi / size)
    return ((angles.cos() + angles.sin()) / math.sqrt(size)).float()


@cache
def _has_int8_kernel() -> bool:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    weight = torch.randn(64, 64, generator=torch.Generator().manual_seed(0))
    try:  # the operators are internal to torch, so try them before relying on them
        return torch.allclose(Int8([weight], None)(weight), weight @ weight.T, atol=2)
    except (AttributeError, RuntimeError):
        return False
