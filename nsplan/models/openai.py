"""Models behind OpenAI's chat-completions API, at OpenAI or on any compatible server."""

from __future__ import annotations

import json
import re
from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nsplan.errors import PromptTooLongError
from nsplan.models import ollama, openai_body
from nsplan.models.contract import images_of
from nsplan.models.faults import Fault, Remedies, cannot_see
from nsplan.models.protocol import Reply, Request, Sample, Token
from nsplan.models.remote import CONNECT_TIMEOUT
from nsplan.models.service import ServiceModel, read_reply, seconds_until, total

if TYPE_CHECKING:
    import openai

_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")
# OpenAI reports a reply that was cut off while thinking as an error.
_NO_ROOM = re.compile(r"(max_\w*tokens|output limit) was reached")


class OpenAI(ServiceModel):
    """The model `name` at `base_url` (default: OPENAI_BASE_URL, else OpenAI).

    Without `api_key`, OpenAI gets OPENAI_API_KEY, and the server in OPENAI_BASE_URL gets
    OPENAI_BASE_URL_API_KEY. Any other gets no key.
    `temperature` replaces the 0 at which nsplan reads. A method that samples keeps its own.
    `timeout` is the most seconds for one exchange. `retries` is for a busy or unreachable server.

    Once the server refuses `n`, `stop`, `seed`, `top_p`, a schema, `logprobs` or `temperature`, that is no
    longer sent, which is logged at INFO. If a refusal names none, they are left out in that order until the
    request passes, and only the last stays out. Without `n`, each sample takes a call; without `stop`, the
    reply is cut here. A raw request goes to the completions route, where Ollama still applies its template.
    """

    _prefix = "openai"
    _official = "https://api.openai.com/v1"
    _address_variable = "OPENAI_BASE_URL"
    _key_variables = ("OPENAI_API_KEY",)
    _remedies = Remedies(
        key="Pass api_key; or set OPENAI_API_KEY for OpenAI, or OPENAI_BASE_URL_API_KEY for the server in "
        "OPENAI_BASE_URL.",
        model="Check the name, and that your key may use that model.",
        server="Check that the server is up, and that base_url or OPENAI_BASE_URL is its API (often …/v1).",
        context="Shorten it, lower max_tokens, or use a model with a larger context.",
    )

    @cached_property
    def _client(self) -> openai.OpenAI:
        import openai

        url, query = self._endpoint.url, self._endpoint.query
        return openai.OpenAI(base_url=url, api_key=self._key, default_query=query, max_retries=0)

    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        return openai_body.build(request, refused)

    def _ask(self, request: Request, parameters: dict[str, Any], end: float) -> Reply:
        try:
            text = self._post(parameters, end)
            reply = read_reply(text, self._read)
        except Fault as fault:
            if fault.status == 400 and _NO_ROOM.search(fault.text):
                return Reply((Sample("", cut_off=True),))
            raise
        if json.loads(text).get("system_fingerprint") == "fp_ollama":
            self._check_ollama_read_all(request, reply, seconds_until(end))
        return reply

    def _post(self, body: dict[str, Any], end: float) -> str:
        import openai

        route: Any = self._client.completions if "prompt" in body else self._client.chat.completions
        left = seconds_until(end)
        try:
            answer = route.with_raw_response.create(
                model=self._model,
                timeout=openai.Timeout(left, connect=min(left, CONNECT_TIMEOUT)),
                extra_headers=self._headers(openai.Omit(), "OPENAI_CUSTOM_HEADERS", *_ACCOUNT_HEADERS),
                **body,
            )
            return str(answer.text)
        except openai.APIStatusError as error:
            raise Fault.of(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            # A read timeout comes at `end`, where the caller has already stopped waiting.
            raise Fault(None, str(error.__cause__ or "") or error.message) from None

    def _read(self, answer: dict[str, Any]) -> Reply:
        samples = tuple(self._sample(choice) for choice in answer["choices"])
        usage = answer.get("usage") or {}
        if (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
            self._thinks = True
        return Reply(samples, total(usage, "prompt_tokens"), total(usage, "completion_tokens"))

    def _sample(self, choice: dict[str, Any]) -> Sample:
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise Fault.within_reply(choice.get("error") or "the provider failed during the reply")
        message = {"content": choice["text"]} if "text" in choice else choice["message"]
        reason, scores = choice.get("finish_reason"), choice.get("logprobs") or {}
        if message.get("refusal") or reason == "content_filter":
            raise self._declined(message.get("refusal") or "content filter")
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
