"""A loaded model: requests in, replies out, one caller at a time."""

from __future__ import annotations

import os
import platform
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from nsplan.errors import ModelError, ModelTimeoutError, NsplanError, PromptTooLongError, ReplyCutOffError
from nsplan.extras import needing
from nsplan.models.billing import billing
from nsplan.models.local import conversion, hub
from nsplan.models.local.completion import Completion
from nsplan.models.local.description import Description
from nsplan.models.local.prompt import Prompter
from nsplan.models.local.vocabulary import Vocabulary
from nsplan.models.protocol import Reply, Request

if TYPE_CHECKING:
    from nsplan.models.local.stock import Stock
    from nsplan.models.local.tuned import Tuned

# Neither runtime has an exception of its own for a CPU allocation that failed.
_OUT_OF_MEMORY = ("out of memory", "bad_alloc", "bad allocation", "allocate memory", "memoryerror")


class Engine:
    """Loads the weights, and picks the fast path if they fit it."""

    def __init__(self, name: str, device: str | None, quantize: bool, tuned: bool) -> None:
        self.name, self.lock = f"local:{name}", threading.Lock()
        # Each library reads its variable when it is first imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        self.writer: Tuned | Stock
        with self._explaining("could not be loaded"):
            on_cpu, folder = _is_cpu(device), hub.locate(name)
            if tuned and on_cpu and conversion.fits(folder):
                self._load_tuned(name, folder, quantize)
            else:
                self._load_stock(name, folder, device)

    def _load_tuned(self, name: str, checkpoint: Path, quantize: bool) -> None:
        with needing("local", f"The model {self.name}"):
            from nsplan.models.local.network import Network
            from nsplan.models.local.tuned import Tuned

        folder = conversion.converted(name, checkpoint, quantize)
        _check_memory(folder)
        with ThreadPoolExecutor(1) as pool:  # the weights and the tokenizer each take seconds on one core
            network = pool.submit(Network, folder / conversion.GRAPH, checkpoint)
            self._load_text(name, Description.read(folder / conversion.DESCRIPTION), processor=None)
            self.writer = Tuned(network.result())

    def _load_stock(self, name: str, checkpoint: Path, device: str | None) -> None:
        with needing("local", f"The model {self.name}"):
            from nsplan.models.local import loading
            from nsplan.models.local.stock import Stock

        network, processor = loading.load(checkpoint, loading.choose_device(device))
        self._load_text(name, loading.describe(checkpoint), processor)
        self.writer = Stock(network)

    def _load_text(self, name: str, description: Description, processor: Any) -> None:
        self.prompter = Prompter(name, description, processor)
        self.vocabulary = Vocabulary(description, self.prompter.special_tokens)
        self.context = description.context

    def answer(self, requests: Sequence[Request], max_tokens: int, start: float) -> list[Reply]:
        timeout = min((r.timeout for r in requests if r.timeout is not None), default=threading.TIMEOUT_MAX)
        if not self.lock.acquire(
            timeout=min(max(0, start + timeout - time.monotonic()), threading.TIMEOUT_MAX)
        ):
            raise ModelTimeoutError(
                f"{self.name} was busy with other calls for {timeout:g} s. Allow more time."
            )
        try:
            with self._explaining("could not answer"):
                jobs = [self._completions(request, max_tokens, start) for request in requests]
                self.writer.write([completion for completions in jobs for completion in completions])
        finally:
            self.lock.release()
        with billing(len(jobs)) as bill:  # Spent even if a reply was cut off.
            bill.tokens = [(len(job[0].prompt.tokens), sum(len(one.tokens) for one in job)) for job in jobs]
            return [self._reply(completions) for completions in jobs]

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        try:
            yield
        except NsplanError:
            raise
        except Exception as error:  # each runtime and file format has errors of its own
            if any(sign in f"{type(error).__name__} {error}".lower() for sign in _OUT_OF_MEMORY):
                raise ModelError(
                    f"{self.name} {failure}: it ran out of memory. Close other programs, or use a smaller "
                    "model or another device."
                ) from error
            raise ModelError(f"{self.name} {failure}: {error}") from error

    def _completions(self, request: Request, max_tokens: int, start: float) -> list[Completion]:
        prompt = self.prompter.encode(request.messages, request.raw)
        room = self.context - len(prompt.tokens)
        if room < 1:
            raise PromptTooLongError(
                f"The prompt has {len(prompt.tokens)} tokens, and {self.name} holds {self.context} with its "
                "reply. Shorten the prompt, or use a model with a longer context."
            )
        matcher, limit = self.vocabulary.matcher(request), min(room, request.max_tokens or max_tokens)
        return [
            Completion(request, prompt, self.vocabulary, matcher, index=index, limit=limit, start=start)
            for index in range(request.samples if request.temperature else 1)  # greedy samples are all alike
        ]

    def _reply(self, completions: Sequence[Completion]) -> Reply:
        request, prompt, limit = completions[0].request, completions[0].prompt, completions[0].limit
        if not request.allow_cut_off and any(completion.cut_off for completion in completions):
            remedy = (
                "Shorten the prompt" if len(prompt.tokens) + limit == self.context else "Raise max_tokens"
            )
            raise ReplyCutOffError(
                f"The reply of {self.name} was cut off at {limit} tokens. {remedy}, or set allow_cut_off."
            )
        completions = list(completions) * (request.samples // len(completions))
        samples = tuple(completion.sample() for completion in completions)
        return Reply(samples, len(prompt.tokens), sum(len(completion.tokens) for completion in completions))


def _check_memory(converted: Path) -> None:
    """Linux grants memory that it lacks and then ends the process, so ask first."""
    if platform.system() == "Linux":
        needed = sum(file.stat().st_size for file in converted.iterdir())
        if needed > psutil.virtual_memory().available + psutil.swap_memory().free:
            raise MemoryError


def _is_cpu(device: str | None) -> bool:
    """Asks torch, which takes seconds to import, only if there may be a GPU."""
    has_apple_gpu = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    may_have_gpu = has_apple_gpu or shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    if device == "cpu" or (device is None and not may_have_gpu):
        return True
    with needing("local", "The embedded model"):
        from nsplan.models.local import loading

    return loading.choose_device(device).type == "cpu"
