"""The public face of the embedded back end. Nothing here imports a runtime."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from nsplan.errors import InputError
from nsplan.extras import needing
from nsplan.models.abilities import Abilities
from nsplan.models.local import checkpoint
from nsplan.models.protocol import Reply, Request

if TYPE_CHECKING:
    from nsplan.models.local.engine import Engine

_engines: dict[tuple[str, str | None, bool, bool], Engine] = {}
_loading = threading.Lock()


@dataclass(frozen=True, init=False)
class Local:
    """A model from the Hugging Face hub or a folder, run in this process.

    Weights load on the first call and are shared by all objects with the same settings. `quantize` stores
    them in 8 bits on the fast path. `tuned=False` runs stock `generate`, as a baseline. `max_tokens` serves
    requests that set no limit. `device` is any torch device; by default CUDA, else MPS, else the CPU.
    Calls from several threads take turns. A timeout is checked at each token of the reply, and every 128
    tokens of the prompt (on the plain path, at every layer).

    On a CPU, Llama, Mistral, Qwen2, Qwen3, Granite and SmolLM3 text models take the fast path, on ONNX
    Runtime, unless they have a sliding window, quantised weights, or position scaling other than Llama 3's.
    They are converted once, to four bytes a parameter if not quantised. A new conversion replaces the older
    one, unless you have put files in its folder. Recent prompts are kept, so put examples first and the
    question last. All else takes the plain path, through transformers, in float32 on a CPU without
    bfloat16. Some vision models need `torchvision`.

    A name that nsplan has not pinned means the commit in the Hugging Face cache, else the newest. Missing
    files are fetched; without the hub, a cached copy with weights and a tokenizer is used as it is.

    A request's `grammar` is in the syntax of Rust's `regex` crate, which takes what `re.escape` gives. It has
    no look-around, back-references or word boundaries, lazy quantifiers act as ordinary ones, and its
    classes cover Unicode, so write `[0-9]` for a digit. A `schema` gives JSON on one line, and excludes a
    grammar. Log-probabilities are the model's own, before grammar, temperature and `top_p`. Chat templates
    get `enable_thinking=False` and a fixed date, so that a prompt is the same on every day.

    Unless they are set, loading sets ORT_DISABLE_TELEMETRY=1, against ONNX Runtime's usage reports, and
    OMP_WAIT_POLICY=PASSIVE, as spinning threads stall a busy machine. Each takes effect only if its library
    has not been imported yet.
    """

    source: str
    device: str | None
    quantize: bool
    tuned: bool
    max_tokens: int

    def __init__(
        self,
        name: str = "HuggingFaceTB/SmolLM3-3B",
        device: str | None = None,
        quantize: bool = True,
        *,
        tuned: bool = True,
        max_tokens: int = 1024,
    ) -> None:
        vars(self).update(
            source=str(name), device=device, quantize=quantize and tuned, tuned=tuned, max_tokens=max_tokens
        )

    @property
    def name(self) -> str:
        return f"local:{self.source}"

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for caches."""
        version = checkpoint.version(self.source)
        return self.name, version, self.device, self.quantize, self.tuned, self.max_tokens

    @property
    def abilities(self) -> Abilities:
        """The size is read from the model's files, which are downloaded if need be."""
        return Abilities(grammars=True, parameters=_count_parameters(self.source))

    def load(self) -> None:
        """Download and load the weights now, so that no request's timeout pays for it."""
        self._engine()

    def complete(self, request: Request) -> Reply:
        return self.complete_all([request])[0]

    def complete_all(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer the requests in one turn at the model. Every timeout counts from the start of this call."""
        start = time.monotonic()
        for request in requests:
            _check(request)
        return self._engine().answer(requests, self.max_tokens, start) if requests else []

    def _engine(self) -> Engine:
        key = (self.source, self.device, self.quantize, self.tuned)
        if key not in _engines:
            with _loading:
                with needing("local", f"The model {self.name}"):
                    from nsplan.models.local.engine import Engine
                if key not in _engines:
                    _engines[key] = Engine(*key)
        return _engines[key]


@cache
def _count_parameters(source: str) -> int:
    with needing("local", f"The model local:{source}"):
        from nsplan.models.local import hub
    return checkpoint.count_parameters(hub.locate(source))


def _check(request: Request) -> None:
    rules = {
        "at least one message": bool(request.messages),
        "samples of 1 or more": request.samples >= 1,
        "max_tokens of 1 or more": request.max_tokens is None or request.max_tokens >= 1,
        "a temperature of 0 or more": (request.temperature or 0) >= 0,
        "top_p from 0 to 1": 0 <= (request.top_p or 0) <= 1,
        "a grammar or a schema, not both": request.grammar is None or request.schema is None,
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise InputError(f"A request needs {' and '.join(broken)}.")
