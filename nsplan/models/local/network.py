"""A converted model in ONNX Runtime, which never computes a recent prefix twice."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from loky import cpu_count
from numpy.typing import NDArray

from nsplan.models.local.prefixes import Prefixes, common_length

Floats = NDArray[np.float32]

_CHUNK = 128  # tokens in a forward pass; more is no faster, and time is checked between passes
_PREFIX_BYTES = 2 << 30
_GROWTH = 512  # tokens by which the room for keys and values grows
_FATAL_ONLY = 4  # errors reach the caller as exceptions, so they need no log line


class Network:
    """Holds the keys and values of one sequence, which the runtime extends in place."""

    def __init__(self, graph: Path, checkpoint: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cpu_count(only_physical_cores=True)
        # On a busy machine, a spinning thread takes the core from the one that it waits for.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = _FATAL_ONLY
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        pasts = [value for value in self._session.get_inputs() if value.name.startswith("past_key_values.")]
        self._pasts = [past.name for past in pasts]
        config = json.loads((checkpoint / "config.json").read_bytes())
        width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
        heads = pasts[0].shape[1]
        self._memory: Floats = np.zeros((len(pasts), heads, 0, width), np.float32)
        self._tokens: list[int] = []
        token_bytes = len(pasts) * heads * width * self._memory.itemsize
        self._prefixes = Prefixes[Floats](_PREFIX_BYTES // token_bytes)

    def logits(self, tokens: Sequence[int], wanted: int, check: Callable[[], None]) -> Floats:
        """What the model predicts after each of the last `wanted` tokens. `check` may raise."""
        first = len(tokens) - wanted
        self._reserve(len(tokens))
        self._rewind(tokens[:first])
        new = len(tokens) - len(self._tokens)
        size, rows = math.ceil(new / math.ceil(new / _CHUNK)), []
        for start in range(len(self._tokens), len(tokens), size):
            check()
            chunk = tokens[start : start + size]
            rows.append(self._extend(chunk, min(max(first - start, 0), len(chunk) - 1)))
        return np.concatenate(rows)[-wanted:]

    def _reserve(self, length: int) -> None:
        if (missing := length - self._memory.shape[2]) > 0:
            self._memory = np.pad(self._memory, [(0, 0), (0, 0), (0, missing + _GROWTH), (0, 0)])

    def _rewind(self, tokens: Sequence[int]) -> None:
        """Hold the longest known prefix of `tokens`."""
        shared = common_length(self._tokens, tokens)
        if shared < len(self._tokens):
            self._prefixes.add(self._tokens, lambda position: self._memory[:, :, position].copy())
            del self._tokens[shared:]
        if shared < len(tokens):
            for position, state in enumerate(self._prefixes.find(tokens)[shared:], shared):
                self._memory[:, :, position] = state
                self._tokens.append(tokens[position])

    def _extend(self, tokens: Sequence[int], first_scored: int) -> Floats:
        binding = self._session.io_binding()
        binding.bind_cpu_input("input_ids", np.array([tokens], np.int64))
        binding.bind_cpu_input("attention_mask", np.ones((1, len(self._tokens) + len(tokens)), np.int64))
        binding.bind_cpu_input("first_scored", np.array([first_scored], np.int64))
        binding.bind_output("logits")
        for name, memory in zip(self._pasts, self._memory, strict=True):
            place = ("cpu", 0, np.float32, (1, *memory.shape), memory.ctypes.data)
            binding.bind_input(name, *place)
            binding.bind_output(name.replace("past_key_values", "present"), *place)
        self._session.run_with_iobinding(binding)
        self._tokens += tokens
        return np.array(binding.get_outputs()[0].numpy()[0])
