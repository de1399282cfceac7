"""Models behind OpenAI's chat-completions API, at OpenAI or on any compatible server."""

from __future__ import annotations

import json
import logging
import os
import re
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nsplan.errors import AuthenticationError, ModelError, PromptTooLongError
from nsplan.models import ollama, openai_body
from nsplan.models.contract import images_of
from nsplan.models.endpoint import Endpoint, is_same_server, key_from_environment
from nsplan.models.faults import Fault, Remedies, cannot_see
from nsplan.models.protocol import Reply, Request, Sample, Token
from nsplan.models.remote import CONNECT_TIMEOUT, RemoteModel

if TYPE_CHECKING:
    import openai

_OFFICIAL = "https://api.openai.com/v1"
_CUSTOM_HEADERS = "OPENAI_CUSTOM_HEADERS"
# OpenAI reports a reply that was cut off while thinking as an error.
_NO_ROOM = re.compile(r"(max_\w*tokens|output limit) was reached")

logger = logging.getLogger(__name__)


class OpenAI(RemoteModel):
    """The model `name` at `base_url` (default: OPENAI_BASE_URL, else OpenAI).

    Without `api_key`, OpenAI gets OPENAI_API_KEY, and the server in OPENAI_BASE_URL gets
    OPENAI_BASE_URL_API_KEY. Any other gets no key.
    `temperature` replaces the 0 at which nsplan reads. A method that samples keeps its own.
    `timeout` is the most seconds for one exchange. `retries` is for a busy or unreachable server.
    """

    _prefix = "openai"
    _remedies = Remedies(
        key="Pass api_key; or set OPENAI_API_KEY for OpenAI, or OPENAI_BASE_URL_API_KEY for the server in "
        "OPENAI_BASE_URL.",
        model="Check the name, and that your key may use that model.",
        server="Check that the server is up, and that base_url or OPENAI_BASE_URL is its API (often …/v1).",
        context="Shorten it, lower max_tokens, or use a model with a larger context.",
    )

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        temperature: float | None = None,
        timeout: float = 600,
        retries: int = 2,
    ) -> None:
        named = None if base_url else os.environ.get("OPENAI_BASE_URL")
        url = base_url or named or _OFFICIAL
        if api_key is None:
            api_key = key_from_environment(url, _OFFICIAL, "OPENAI_API_KEY", named and "OPENAI_BASE_URL")
        endpoint = Endpoint(url, api_key, "base_url" if base_url else "OPENAI_BASE_URL")
        super().__init__(name, endpoint, temperature, timeout, retries)
        self._refused: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        # Another process opens its own connections.
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @cached_property
    def _client(self) -> openai.OpenAI:
        import openai

        endpoint = self._endpoint
        # The client insists on a key even where the server has no use for one.
        key = endpoint.key or "none"
        return openai.OpenAI(base_url=endpoint.url, api_key=key, default_query=endpoint.query, max_retries=0)

    def _headers(self) -> dict[str, Any]:
        """The client adds an account's names and headers from the environment. Only OpenAI gets those."""
        import openai

        endpoint = self._endpoint
        if is_same_server(endpoint.url, _OFFICIAL):
            return endpoint.headers
        custom = [line.partition(":")[0].strip() for line in os.environ.get(_CUSTOM_HEADERS, "").splitlines()]
        names = {"OpenAI-Organization", "OpenAI-Project", *custom}
        withheld = {name: openai.Omit() for name in names if name and name.lower() != "authorization"}
        return {**withheld, "Authorization": f"Bearer {endpoint.key or 'none'}", **endpoint.headers}

    def _exchange(self, request: Request, timeout: float) -> Reply:
        if self._endpoint.url == _OFFICIAL and not self._endpoint.key:
            raise AuthenticationError(f"There is no key for {self._who}. {self._remedies.key}")
        end, known = time.monotonic() + timeout, self._refused.copy()
        tried: list[openai_body.Refusal] = []
        while True:
            body = openai_body.build(request, known | {refusal.entry for refusal in tried})
            try:
                reply, server = self._read(self._post(body, end))
                break
            except Fault as fault:
                if fault.status == 400 and _NO_ROOM.search(fault.text):
                    reply, server = Reply((Sample("", cut_off=True),)), None
                    break
                plain = type(self._diagnose(fault, request)) in (ModelError, AuthenticationError)
                kept = () if self.temperature is None else ("temperature",)
                if not (plain and (refusal := openai_body.refusal(fault, body, kept))):
                    raise
                tried.append(refusal)
        # Remembered only now that leaving them out is known to help. Of the guesses, only the last did.
        for refusal in tried:
            if not refusal.is_guess or refusal == tried[-1]:
                self._refused.add(refusal.entry)
                logger.info("%s refuses %s, so it is no longer sent.", self.name, refusal.entry.split()[0])
        if server == "fp_ollama":
            self._check_ollama_read_all(request, reply, timeout)
        return reply

    def _post(self, body: dict[str, Any], end: float) -> str:
        import openai

        route: Any = self._client.completions if "prompt" in body else self._client.chat.completions
        if (left := end - time.monotonic()) <= 0:
            raise TimeoutError
        try:
            timeout = openai.Timeout(left, connect=min(left, CONNECT_TIMEOUT))
            answer = route.with_raw_response.create(
                model=self._model, timeout=timeout, extra_headers=self._headers(), **body
            )
            return str(answer.text)
        except openai.APIStatusError as error:
            raise Fault.of(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            # A read timeout comes at `end`, where the caller has already stopped waiting.
            raise Fault(None, str(error.__cause__ or "") or error.message) from None

    def _read(self, text: str) -> tuple[Reply, object]:
        """The reply and the server's fingerprint. The client would pass any 200 through unchecked."""
        try:
            answer = json.loads(text)
            if answer.get("error"):
                raise Fault.within_reply(answer["error"])
            samples = tuple(self._sample(choice) for choice in answer["choices"])
            usage = answer.get("usage") or {}
            if (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
                self._thinks = True
            counts = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
        except (ValueError, LookupError, TypeError, AttributeError):
            samples = ()
        if not samples:
            raise Fault(200, text or "an empty body")
        return Reply(samples, *counts), answer.get("system_fingerprint")

    def _sample(self, choice: dict[str, Any]) -> Sample:
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise Fault.within_reply(choice.get("error") or "the provider failed during the reply")
        message = {"content": choice["text"]} if "text" in choice else choice["message"]
        reason, scores = choice.get("finish_reason"), choice.get("logprobs") or {}
        if message.get("refusal") or reason == "content_filter":
            why = self._endpoint.redact(str(message.get("refusal") or "content filter"))
            raise ModelError(
                f"{self._who} declined to answer ({why}). Reword the task, or use another model."
            )
        if message.get("reasoning_content") or message.get("reasoning"):
            self._thinks = True
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if not isinstance(text, str):
            raise TypeError
        scored = [(token["token"], token["logprob"]) for token in scores.get("content") or ()]
        scored += zip(scores.get("tokens") or (), scores.get("token_logprobs") or (), strict=False)
        tokens = tuple(Token(str(piece), float(logprob)) for piece, logprob in scored)
        return Sample(text, tokens or None, cut_off=reason == "length")

    def _check_ollama_read_all(self, request: Request, reply: Reply, timeout: float) -> None:
        """Ollama's /v1 route drops images and text without saying so; its native API shows when it did."""
        # Every word costs a token or more, so a lower count means that messages were left out.
        shortened = 0 < reply.prompt_tokens < sum(len(message.text.split()) for message in request.messages)
        images = images_of(request)
        try:
            with ollama.connect(self._endpoint, timeout, self._endpoint.url.removesuffix("/v1")) as client:
                if images and not ollama.can_see(client, self._model):
                    raise cannot_see(self._who)
                shortened |= any(
                    reply.prompt_tokens >= loaded.context_length
                    for loaded in client.ps().models
                    if loaded.context_length and loaded.model in (self._model, f"{self._model}:latest")
                )
        except Fault:
            pass  # A proxy may pass on /v1 alone.
        if shortened:
            raise PromptTooLongError(
                f"The prompt is too long for {self._who}, which read only {reply.prompt_tokens} tokens. "
                f"Use 'ollama:{self._model}', which sets the context size."
            )
