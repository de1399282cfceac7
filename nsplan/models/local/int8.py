"""Rewrite the matrix products of an ONNX graph so that they run in 8-bit integers.

A few input channels are far larger than the rest and would use up the whole range. Inputs and weights are
both rotated first, which leaves their product unchanged and spreads those channels over all. Then each
token and each output channel gets a scale of its own. Prompts take most of the time, and plain integer
products read them faster than the runtime's ready-made quantised formats.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

# Without VNNI, x86 adds pairs of products in 16 bits. Inputs of 7 bits cannot overflow them.
_INPUT_LEVELS, _INPUT_ZERO, _WEIGHT_LEVELS = 63, 64, 127
_TINY = 1e-12
_CHANNELS = 128  # weights are rounded in slices that stay in the processor's cache


def quantize(graph: ir.Graph) -> None:
    """Replace every product with a stored matrix."""
    rewriter = _Rewriter(graph)
    for node in list(graph):
        if node.op_type == "MatMul" and (weight := node.inputs[1]) and weight.is_initializer():
            rewriter.replace(node)


class _Rewriter:
    def __init__(self, graph: ir.Graph) -> None:
        self.graph, self.count = graph, 0
        self.rounded_input = cache(self._round_input)  # several products read the same input

    def replace(self, node: Any) -> None:
        (x, weight), (y,) = node.inputs, node.outputs
        levels, scales = _round_weight(weight.const_value.numpy())
        step, zero = self._constant(np.float32(1 / _INPUT_LEVELS)), self._constant(np.uint8(_INPUT_ZERO))
        inputs, peak = self.rounded_input(x, len(levels))
        product = self._add(
            "MatMulIntegerToFloat",
            *(inputs, self._constant(levels), step, self._constant(scales), zero),
            domain="com.microsoft",
        )
        result = self._add("Mul", product, peak)
        y.replace_all_uses_with(result, replace_graph_outputs=True)
        self.graph.remove(node, safe=True)
        result.name, result.type, result.shape = y.name, y.type, y.shape
        if not weight.uses():
            del self.graph.initializers[weight.name]

    def _round_input(self, x: ir.Value, width: int) -> tuple[ir.Value, ir.Value]:
        """The rotated input as integers, and each token's largest magnitude."""
        add, constant = self._add, self._constant
        left, right = _rotation(width)
        x = add("Reshape", x, constant(np.array([-1, len(left), len(right)], np.int64)))
        x = add("MatMul", constant(left), add("MatMul", x, constant(right)))
        x = add("Reshape", x, constant(np.array([1, -1, width], np.int64)))
        peak = add("ReduceMax", add("Abs", x), constant(np.array([-1], np.int64)))
        peak = add("Max", peak, constant(np.float32(_TINY)))
        step, zero = constant(np.float32(1 / _INPUT_LEVELS)), constant(np.uint8(_INPUT_ZERO))
        return add("QuantizeLinear", add("Div", x, peak), step, zero), peak

    def _add(self, operator: str, *inputs: ir.Value, domain: str = "") -> ir.Value:
        self.graph.append(node := ir.node(operator, inputs, domain=domain))
        return node.outputs[0]

    def _constant(self, array: Any) -> ir.Value:
        self.count += 1
        value = ir.Value(name=f"int8.{self.count}", const_value=ir.tensor(np.asarray(array)))
        self.graph.register_initializer(value)
        return value


def _round_weight(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    width, channels = weight.shape
    left, right = _rotation(width)
    levels, scales = np.empty(weight.shape, np.int8), np.empty(channels, np.float32)
    for start in range(0, channels, _CHANNELS):
        part = slice(start, start + _CHANNELS)
        rows = weight[:, part].T.reshape(-1, len(right)) @ right
        rows = (left @ rows.reshape(-1, len(left), len(right))).reshape(-1, width)
        scales[part] = np.abs(rows).max(axis=1).clip(min=_TINY) / _WEIGHT_LEVELS
        levels[:, part] = np.rint(rows / scales[part, None]).astype(np.int8).T
    return levels, scales


@cache
def _rotation(size: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two small orthogonal matrices, whose Kronecker product is the rotation."""
    side = max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
    return _hartley(side), _hartley(size // side)


def _hartley(size: int) -> NDArray[np.float32]:
    """Orthogonal at any size, and no entry stands out."""
    angles = np.outer(np.arange(size), np.arange(size)) * (2 * math.pi / size)
    return np.asarray((np.cos(angles) + np.sin(angles)) / math.sqrt(size), np.float32)
