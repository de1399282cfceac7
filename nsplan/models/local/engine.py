"""A loaded model: requests in, replies out, one caller at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence

import torch

from nsplan.errors import ModelError, ModelTimeoutError, PromptTooLongError, ReplyCutOffError
from nsplan.models.local import hub, llama, loading
from nsplan.models.local.batching import Batcher
from nsplan.models.local.draft import Draft
from nsplan.models.local.prompt import Prompter
from nsplan.models.local.stock import Stock
from nsplan.models.local.vocabulary import Vocabulary
from nsplan.models.protocol import Reply, Request


class Engine:
    """Loads the weights, and picks the fast path if they fit it."""

    def __init__(self, name: str, device: str | None, quantize: bool, tuned: bool) -> None:
        self.name, self.lock = f"local:{name}", threading.Lock()
        place, folder = loading.choose_device(device), hub.locate(name)
        try:
            network, tokenizer, processor = loading.load(folder)
            config = network.config.get_text_config()
            ends = network.generation_config.eos_token_id
            ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
            self.vocabulary = Vocabulary(tokenizer, config.vocab_size, ends)
        except Exception as error:  # each file format has errors of its own
            raise ModelError(f"{self.name} could not be loaded from {folder}: {error}") from error
        self.prompter = Prompter(name, tokenizer, processor)
        self.context: int = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
        self.writer: Batcher | Stock
        if tuned and llama.fits(network.config):
            self.writer = Batcher(llama.Llama(network, place, quantize))
        else:
            self.writer = Stock(network.to(place, loading.working_dtype(place, network.dtype)))

    def answer(self, requests: Sequence[Request], max_tokens: int, start: float) -> list[Reply]:
        timeout = min((r.timeout for r in requests if r.timeout is not None), default=threading.TIMEOUT_MAX)
        if not self.lock.acquire(
            timeout=min(max(0, start + timeout - time.monotonic()), threading.TIMEOUT_MAX)
        ):
            raise ModelTimeoutError(
                f"{self.name} was busy with other calls for {timeout:g} s. Allow more time."
            )
        try:
            jobs = [self._drafts(request, max_tokens, start) for request in requests]
            with torch.inference_mode():
                self.writer.write([draft for drafts in jobs for draft in drafts])
        except torch.OutOfMemoryError as error:
            raise ModelError(
                f"{self.name} ran out of memory. Use a smaller model or device='cpu'."
            ) from error
        finally:
            self.lock.release()
        return [self._reply(drafts) for drafts in jobs]

    def _drafts(self, request: Request, max_tokens: int, start: float) -> list[Draft]:
        prompt = self.prompter.encode(request.messages, request.raw)
        room = self.context - len(prompt.tokens)
        if room < 1:
            raise PromptTooLongError(
                f"The prompt has {len(prompt.tokens)} tokens, and {self.name} holds {self.context} with its "
                "reply. Shorten the prompt, or use a model with a longer context."
            )
        matcher, limit = self.vocabulary.matcher(request), min(room, request.max_tokens or max_tokens)
        return [
            Draft(request, prompt, self.vocabulary, matcher, index=index, limit=limit, start=start)
            for index in range(request.samples if request.temperature else 1)  # greedy samples are all alike
        ]

    def _reply(self, drafts: Sequence[Draft]) -> Reply:
        request, prompt, limit = drafts[0].request, drafts[0].prompt, drafts[0].limit
        if not request.allow_cut_off and any(draft.cut_off for draft in drafts):
            remedy = (
                "Shorten the prompt" if len(prompt.tokens) + limit == self.context else "Raise max_tokens"
            )
            raise ReplyCutOffError(
                f"The reply of {self.name} was cut off at {limit} tokens. {remedy}, or set allow_cut_off."
            )
        drafts = list(drafts) * (request.samples // len(drafts))
        samples = tuple(draft.sample() for draft in drafts)
        return Reply(samples, len(prompt.tokens), sum(len(draft.tokens) for draft in drafts))
