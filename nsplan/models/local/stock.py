"""The plain path: transformers' own `generate`, for any architecture and as the baseline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from nsplan.models.local.completion import Completion
from nsplan.models.local.loading import quiet


class Stock:
    """Runs one request at a time, with its samples as a batch."""

    def __init__(self, network: Any) -> None:
        self.network = network
        # The request decides how to sample, not the penalties that a checkpoint suggests.
        network.generation_config = type(network.generation_config)()
        lists = [module for module in network.modules() if isinstance(module, torch.nn.ModuleList)]
        self.layers = [layer for layers in lists for layer in layers]

    def write(self, completions: Sequence[Completion]) -> None:
        for _, samples in groupby(completions, key=lambda completion: id(completion.prompt)):
            self._generate(list(samples))

    def _generate(self, completions: list[Completion]) -> None:
        def choose(_: Tensor, scores: Tensor) -> Tensor:
            chosen = torch.full_like(scores, -math.inf)
            for row, completion in enumerate(completions):
                if not completion.done:
                    completion.advance(scores[row : row + 1].float().cpu().numpy())
                chosen[row, completion.tokens[-1] if completion.tokens else 0] = 0
            return chosen

        def finished(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.tensor([completion.done for completion in completions], device=tokens.device)

        def check_time(*_: Any) -> None:
            for completion in completions:
                completion.check_time()

        prompt, network = completions[0].prompt, self.network
        tokens = torch.tensor([prompt.tokens])
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), **prompt.extras}
        for key, value in inputs.items():
            dtype = network.dtype if value.is_floating_point() else value.dtype
            inputs[key] = torch.cat([value.to(network.device, dtype)] * len(completions))
        hooks = [layer.register_forward_pre_hook(check_time) for layer in self.layers]
        try:
            with quiet(), torch.inference_mode():
                network.generate(
                    **inputs,
                    do_sample=False,
                    max_new_tokens=completions[0].limit,
                    logits_processor=[choose],
                    stopping_criteria=[finished],
                )
        finally:
            for hook in hooks:
                hook.remove()
