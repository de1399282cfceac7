"""Write a checkpoint as an ONNX graph. Run as a program, so that the memory it takes is given back."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from onnxruntime_genai.models import builder

from nsplan.models.local import conversion, int8, loading


class _SmolLM3Model(builder.SmolLM3Model):  # type: ignore[misc]
    """The builder of onnxruntime-genai 0.18 fails on the layers that have no position encoding."""

    def make_attention(self, layer_id: int, *args: Any, **kwargs: Any) -> None:
        self.attention_attrs["rope"] = bool(self.no_rope_layers[layer_id])
        super().make_attention(layer_id, *args, **kwargs)


def export(checkpoint: Path, target: Path, quantize: bool) -> None:
    source, scratch = str(checkpoint), str(target)
    options = builder.parse_extra_options(
        source, source, scratch, "fp32", "cpu", scratch, ["hf_token=false", "shared_embeddings=false"]
    )
    config = options["hf_details"]["hf_config"]
    kind = getattr(builder, conversion.BUILDERS[config.architectures[0]])
    if kind is builder.SmolLM3Model:
        kind = _SmolLM3Model
    maker = kind(config, ir.DataType.FLOAT, ir.DataType.FLOAT, "cpu", scratch, options)
    maker.make_model(source)
    graph = maker.model.graph
    _score_last_tokens_only(graph)
    if quantize:
        int8.quantize(graph)
    graph.sort()
    ir.save(maker.model, target / conversion.GRAPH, external_data=conversion.WEIGHTS)
    loading.describe(checkpoint).save(target / conversion.DESCRIPTION)


def _score_last_tokens_only(graph: Any) -> None:
    """Add the input `first_scored`, the position among the new tokens at which the logits begin."""
    head = next(node for node in graph if node.name == "/lm_head/MatMul")
    first = ir.val("first_scored", ir.DataType.INT64, [1])
    graph.inputs.append(first)
    end, axis = (
        ir.node("Constant", [], {"value": ir.tensor(np.array([n], np.int64))}) for n in (sys.maxsize, 1)
    )
    cut = ir.node("Slice", [head.inputs[0], first, end.outputs[0], axis.outputs[0]])
    graph.extend([end, axis, cut])
    head.replace_input_with(0, cut.outputs[0])
    for value in (head.outputs[0], graph.outputs[0]):
        value.shape = ir.Shape([1, "scored", value.shape[-1]])


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]), quantize=sys.argv[3] == "int8")
