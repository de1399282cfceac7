"""Gemini, through Google's Gemini API. Vertex AI and Google Cloud credentials are never used."""

from __future__ import annotations

import math
import weakref
from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nsplan.errors import InputError
from nsplan.extras import needing
from nsplan.models.faults import Fault, Remedies
from nsplan.models.parameters import offered
from nsplan.models.protocol import Message, Reply, Request, Sample, Token
from nsplan.models.remote import CONNECT_TIMEOUT
from nsplan.models.service import ServiceModel, read_reply, seconds_until, total
from nsplan.models.turns import media_type, system_and_turns

if TYPE_CHECKING:
    import httpx
    from google import genai

_MOST_CANDIDATES = 8
_SEEDS = 2**31
_NAMES = {"n": "candidate_count", "stop": "stop_sequences", "logprobs": "response_logprobs"}
_UNFINISHED = ("MAX_TOKENS", "CONTINUATION", None)


class Gemini(ServiceModel):
    """The model `name` at `base_url` (default: GOOGLE_GEMINI_BASE_URL, else Google).

    Without `api_key`, Google gets GOOGLE_API_KEY, else GEMINI_API_KEY, and the server in
    GOOGLE_GEMINI_BASE_URL gets GOOGLE_GEMINI_BASE_URL_API_KEY. Any other gets no key.
    `temperature` replaces the 0 at which nsplan reads. A method that samples keeps its own.
    `timeout` is the most seconds for one exchange. `retries` is for a busy or unreachable server.
    """

    _prefix = "gemini"
    _official = "https://generativelanguage.googleapis.com"
    _address_variable = "GOOGLE_GEMINI_BASE_URL"
    _key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")  # In the order of Google's own client.
    _remedies = Remedies(
        key="Pass api_key; or set GEMINI_API_KEY (or GOOGLE_API_KEY, which goes first) for Google, or "
        "GOOGLE_GEMINI_BASE_URL_API_KEY for the server in GOOGLE_GEMINI_BASE_URL.",
        model="Check the name, and that your key may use that model.",
        server="Check that the server is up, and that base_url or GOOGLE_GEMINI_BASE_URL is its address, "
        "without /v1.",
        context="Shorten it, or use a model with a larger context.",
    )

    @cached_property
    def _client(self) -> genai.Client:
        import httpx

        with needing("gemini", self.name):
            from google import genai

        connection = httpx.Client(
            follow_redirects=False,  # The key's header would go along.
            params=self._endpoint.query,
            event_hooks={"request": [_limit_connecting], "response": [_raise_fault]},
        )
        client = genai.Client(
            # Left unset, these two are read from the environment. One would search for cloud credentials,
            # and the other would record the exchanges in files.
            vertexai=False,
            debug_config=genai.client.DebugConfig(client_mode=None),
            api_key=self._key,
            http_options=genai.types.HttpOptions(
                base_url=self._endpoint.url,
                headers=self._endpoint.headers,
                httpx_client=connection,
                retry_options=genai.types.HttpRetryOptions(attempts=1),
            ),
        )
        weakref.finalize(client, connection.close)
        return client

    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        parameters = offered(request, refused)
        if "n" in parameters:
            parameters["n"] = min(parameters["n"], _MOST_CANDIDATES)
        if "seed" in parameters:
            parameters["seed"] %= _SEEDS
        return parameters

    def _ask(self, request: Request, parameters: dict[str, Any], end: float) -> Reply:
        import httpx

        system, turns = system_and_turns(request, self.name)
        contents: Any = [_turn(message) for message in turns]
        route = self._client.models
        config: Any = {_NAMES.get(name, name): value for name, value in parameters.items()}
        if config.pop("response_format", None):
            config["response_mime_type"] = "application/json"
            config["response_json_schema"] = dict(request.schema or {})
        config |= {
            "system_instruction": system or None,
            "max_output_tokens": request.max_tokens,
            "automatic_function_calling": {"disable": True},
            "automatic_continuation": False,  # It would go on asking after the timeout.
            "should_return_http_response": True,
            "http_options": {"timeout": math.ceil(seconds_until(end) * 1000)},
        }
        try:
            answer = route.generate_content(model=self._model, contents=contents, config=config)
        except httpx.HTTPError as error:
            raise Fault(None, str(error) or type(error).__name__) from None
        except (ValueError, httpx.InvalidURL) as error:
            said = self._endpoint.redact(str(error))
        else:
            return read_reply(getattr(answer.sdk_http_response, "body", None) or "", self._read)
        raise InputError(f"The request for {self._who} cannot be sent ({said}). Check the name and the key.")

    def _read(self, answer: dict[str, Any]) -> Reply:
        if why := (answer.get("promptFeedback") or {}).get("blockReason"):
            raise self._declined(why)
        samples = tuple(self._sample(candidate) for candidate in answer["candidates"])
        usage = answer.get("usageMetadata") or {}
        if usage.get("thoughtsTokenCount"):
            self._thinks = True
        # The prompt's count includes what was cached, but the candidates' leaves out the thinking.
        written = total(usage, "candidatesTokenCount", "thoughtsTokenCount")
        return Reply(samples, total(usage, "promptTokenCount"), written)

    def _sample(self, candidate: dict[str, Any]) -> Sample:
        reason = candidate.get("finishReason")
        if str(reason).startswith("MALFORMED"):
            raise Fault.within_reply(f"the model failed during the reply: {reason}")
        if reason not in ("STOP", *_UNFINISHED):
            raise self._declined(reason)
        parts = (candidate.get("content") or {}).get("parts") or ()
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        scored = (candidate.get("logprobsResult") or {}).get("chosenCandidates") or ()
        # The service leaves out an empty text and a zero.
        tokens = tuple(
            Token(str(one.get("token", "")), float(one.get("logProbability", 0))) for one in scored
        )
        return Sample(text, tokens or None, cut_off=reason in _UNFINISHED)


def _turn(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [
        {"inline_data": {"mime_type": media_type(image), "data": image}} for image in message.images
    ]
    if message.text.strip() or not parts:
        parts.append({"text": message.text})
    return {"role": "model" if message.role == "assistant" else "user", "parts": parts}


def _limit_connecting(request: httpx.Request) -> None:
    """The client has one timeout for everything, so an unreachable server would use it all up."""
    limits = request.extensions["timeout"]
    limits["connect"] = min(limits["connect"], CONNECT_TIMEOUT)


def _raise_fault(response: httpx.Response) -> None:
    """Ahead of the client, whose own error crashes on some bodies."""
    if response.status_code != 200:
        response.read()
        raise Fault.of(response.status_code, response.text, response.headers)
