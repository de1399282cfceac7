"""Claude, through Anthropic's Messages API."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

from nsplan.errors import InputError
from nsplan.extras import needing
from nsplan.models.faults import Fault, Remedies
from nsplan.models.parameters import offered, schema_parts
from nsplan.models.protocol import Message, Reply, Request, Sample
from nsplan.models.remote import CONNECT_TIMEOUT
from nsplan.models.service import ServiceModel, read_reply, seconds_until, total
from nsplan.models.turns import media_type, system_and_turns

if TYPE_CHECKING:
    import anthropic

_PROMPT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_UNFINISHED = ("max_tokens", "model_context_window_exceeded", "pause_turn", "schema_enforcement_failed")


class Anthropic(ServiceModel):
    """The model `name` at `base_url` (default: ANTHROPIC_BASE_URL, else Anthropic).

    Without `api_key`, Anthropic gets ANTHROPIC_API_KEY, and the server in ANTHROPIC_BASE_URL gets
    ANTHROPIC_BASE_URL_API_KEY. Any other gets no key.
    `max_tokens` limits thinking and answer together, for requests that set no limit.
    `timeout` is the most seconds for one exchange. `retries` is for a busy or unreachable server.
    The API has no temperature, top_p, seed or log-probabilities.
    """

    _prefix = "anthropic"
    _official = "https://api.anthropic.com"
    _address_variable = "ANTHROPIC_BASE_URL"
    _key_variables = ("ANTHROPIC_API_KEY",)
    _remedies = Remedies(
        key="Pass api_key; or set ANTHROPIC_API_KEY for Anthropic, or ANTHROPIC_BASE_URL_API_KEY for the "
        "server in ANTHROPIC_BASE_URL.",
        model="Check the name, and that your key may use that model.",
        server="Check that the server is up, and that base_url or ANTHROPIC_BASE_URL is its address, "
        "without /v1.",
        context="Shorten it, lower max_tokens, or use a model with a larger context.",
    )

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        max_tokens: int = 32000,
        timeout: float = 600,
        retries: int = 2,
    ) -> None:
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise InputError(f"max_tokens is a whole number from 1 up, not {max_tokens!r}.")
        super().__init__(name, base_url, api_key, timeout=timeout, retries=retries)
        self._max_tokens = max_tokens

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for caches."""
        return super().fingerprint, self._max_tokens

    @property
    def _library(self) -> ModuleType:
        with needing("anthropic", self.name):
            import anthropic
        return anthropic

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        client: anthropic.Anthropic = self._library.Anthropic(
            base_url=self._endpoint.url,
            api_key=self._key,
            default_query=self._endpoint.query,
            max_retries=0,
            open_telemetry=False,  # Traces would not be cleared of keys.
            # A redirect would take every header but Authorization along.
            http_client=self._library.DefaultHttpxClient(follow_redirects=False),
        )
        return client

    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        on_offer, parameters = offered(request, refused), {}
        # Blank stop texts are refused. Like any other, they are applied to the reply.
        if stop := [text for text in on_offer.get("stop", ()) if text.strip()]:
            parameters["stop"] = stop
        if "response_format" in on_offer and request.schema and not _has_free_keys(request.schema):
            parameters["response_format"] = on_offer["response_format"]
        return parameters

    def _ask(self, request: Request, parameters: dict[str, Any], end: float) -> Reply:
        system, turns = system_and_turns(request, self.name)
        body: dict[str, Any] = {
            "messages": [_turn(message) for message in turns],
            "max_tokens": request.max_tokens or self._max_tokens,
        }
        if system:
            body["system"] = system
        if "stop" in parameters:
            body["stop_sequences"] = parameters["stop"]
        schema = None
        if "response_format" in parameters:
            # The client moves what cannot be enforced, such as a pattern, into the descriptions.
            with suppress(ValueError, TypeError):  # It has no form for a value of any type.
                schema = self._library.transform_schema(dict(request.schema or {}))
        if schema is None:
            return self._post(body, end)[0]
        form = {"format": {"type": "json_schema", "schema": schema}}
        reply, reason = self._post(body | {"output_config": form}, end)
        if reason != "schema_enforcement_failed":
            return reply
        again, _ = self._post(body, end)  # The API says to discard such a reply.
        spent = reply.prompt_tokens + again.prompt_tokens, reply.output_tokens + again.output_tokens
        return Reply(again.samples, *spent)

    def _post(self, body: dict[str, Any], end: float) -> tuple[Reply, object]:
        """The reply, and why it ended."""
        library, route = self._library, self._client.messages.with_raw_response
        left = seconds_until(end)
        try:
            text = route.create(
                model=self._model,
                timeout=library.Timeout(left, connect=min(left, CONNECT_TIMEOUT)),
                extra_headers=self._headers(library.Omit(), "ANTHROPIC_CUSTOM_HEADERS"),
                **body,
            ).text()
        except library.APIStatusError as error:
            raise Fault.of(error.status_code, error.response.text, error.response.headers) from None
        except library.APIConnectionError as error:
            raise Fault(None, str(error.__cause__ or "") or error.message) from None
        return read_reply(text, self._read), json.loads(text).get("stop_reason")

    def _read(self, answer: dict[str, Any]) -> Reply:
        reason, usage = answer.get("stop_reason"), answer.get("usage") or {}
        if reason == "refusal":
            details = answer.get("stop_details") or {}
            raise self._declined(details.get("explanation") or details.get("category") or "no reason given")
        blocks = answer["content"]
        has_thinking = any(block["type"] in ("thinking", "redacted_thinking") for block in blocks)
        if has_thinking or (usage.get("output_tokens_details") or {}).get("thinking_tokens"):
            self._thinks = True
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        sample = Sample(text, cut_off=reason in _UNFINISHED)
        return Reply((sample,), total(usage, *_PROMPT_TOKENS), total(usage, "output_tokens"))


def _has_free_keys(schema: Mapping[str, Any]) -> bool:
    """The API closes every object, so one that lists no keys, or asks for more, would come back short."""
    return any(
        part.get("additionalProperties", "properties" not in part) is not False or "patternProperties" in part
        for part in schema_parts(schema)
        if part.get("type") == "object" or (isinstance(part.get("type"), list) and "object" in part["type"])
    )


def _turn(message: Message) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = [{"type": "image", "source": _source(image)} for image in message.images]
    if message.text.strip() or not blocks:  # A blank text is refused even beside an image.
        blocks.append({"type": "text", "text": message.text})
    return {"role": "assistant" if message.role == "assistant" else "user", "content": blocks}


def _source(image: bytes) -> dict[str, str]:
    return {"type": "base64", "media_type": media_type(image), "data": b64encode(image).decode()}
