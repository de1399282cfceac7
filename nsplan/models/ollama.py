"""Models on an Ollama server, through its native API."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from nsplan.errors import InputError, ModelError
from nsplan.models.abilities import Abilities
from nsplan.models.contract import images_of
from nsplan.models.endpoint import Endpoint, key_from_environment
from nsplan.models.faults import Fault, Remedies, cannot_see
from nsplan.models.ollama_host import full_url
from nsplan.models.protocol import Reply, Request, Sample, Token
from nsplan.models.remote import CONNECT_TIMEOUT, RemoteModel

if TYPE_CHECKING:
    import ssl

    import httpx
    import ollama

_CLOUD = "https://ollama.com"
_NO_KEY = "none"


class Ollama(RemoteModel):
    """The model `name` on the server `host` (default: OLLAMA_HOST, else this computer).

    Without `api_key`, ollama.com gets OLLAMA_API_KEY, and the server in OLLAMA_HOST gets
    OLLAMA_HOST_API_KEY. Any other gets no key.
    `context` is the room, in tokens, for prompt and reply together; the model's own limit caps it.
    `temperature` replaces the 0 at which nsplan reads. A method that samples keeps its own.
    `timeout` is the most seconds for one exchange. `retries` is for a busy or unreachable server.

    The hosts `0.0.0.0` and `::` mean this computer; ollama.com and port 443 mean HTTPS. Thinking is switched
    off, unless the model then gives no answer under a schema. A refused request is tried without its schema,
    then without `logprobs`.
    """

    _prefix = "ollama"

    def __init__(
        self,
        name: str,
        host: str | None = None,
        *,
        api_key: str | None = None,
        context: int = 16384,
        temperature: float | None = None,
        timeout: float = 600,
        retries: int = 2,
    ) -> None:
        if context < 1:
            raise InputError(f"context is a number of tokens and must be at least 1, not {context}.")
        address = _with_defaults(host)
        if api_key is None:
            variable = None if host or not os.environ.get("OLLAMA_HOST") else "OLLAMA_HOST"
            api_key = key_from_environment(address, _CLOUD, "OLLAMA_API_KEY", variable)
        endpoint = Endpoint(address, api_key, "host" if host else "OLLAMA_HOST")
        super().__init__(name, endpoint, temperature, timeout, retries)
        self._context = context
        self._remedies = Remedies(
            key="Pass api_key; or set OLLAMA_API_KEY for ollama.com, or OLLAMA_HOST_API_KEY for the server "
            "in OLLAMA_HOST.",
            model=f"Check the name, or download it with: ollama pull {name}",
            server="Check that `ollama serve` is running, and that host or OLLAMA_HOST is its address.",
            context=f"Shorten it, or raise Ollama(context={context}) if the model allows more.",
        )

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for caches."""
        return super().fingerprint, self._context

    @cached_property
    def abilities(self) -> Abilities:
        """By the size that the server reports. If it reports none, a request will say what is wrong."""
        try:
            with connect(self._endpoint, min(self._timeout, CONNECT_TIMEOUT)) as client:
                size = (client.show(self._model).modelinfo or {}).get("general.parameter_count")
        except (Fault, TimeoutError):
            return Abilities()
        return Abilities(parameters=size if isinstance(size, int) else None)

    def _exchange(self, request: Request, timeout: float) -> Reply:
        """Old and hosted servers refuse schemas or log-probabilities, each in its own words."""
        end = time.monotonic() + timeout
        while (left := end - time.monotonic()) > 0:
            try:
                # With thinking off, the server applies a schema from the first token. A model that has to
                # think, as gpt-oss does, then writes nothing.
                may_think = self._thinks and request.schema is not None
                reply = self._ask(request, left, may_think)
                if reply.text.strip() or request.schema is None or may_think:
                    return reply
                again = self._ask(request, max(end - time.monotonic(), 0.001), may_think=True)
                spent = reply.prompt_tokens + again.prompt_tokens, reply.output_tokens + again.output_tokens
                return Reply(again.samples, *spent)
            except Fault as fault:
                if fault.status != 400 or type(self._diagnose(fault, request)) is not ModelError:
                    raise
                if request.schema is not None:
                    request = replace(request, schema=None)
                elif request.logprobs:
                    request = replace(request, logprobs=False)
                else:
                    raise
        raise TimeoutError

    def _ask(self, request: Request, timeout: float, may_think: bool) -> Reply:
        options = {
            "num_ctx": self._context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
            "stop": list(request.stop) or None,
        }
        with connect(self._endpoint, timeout) as client:
            # The server would answer as if it had looked.
            if images_of(request) and not can_see(client, self._model):
                raise cannot_see(self._who)
            settings: dict[str, Any] = {
                "options": {name: value for name, value in options.items() if value is not None},
                "format": None if request.schema is None else dict(request.schema),
                "logprobs": request.logprobs or None,
                "think": None
                if may_think
                else False,  # Thinking would use up max_tokens before the answer begins.
            }
            if request.raw:
                answer = client.generate(self._model, request.messages[0].text, raw=True, **settings)
            else:
                chat = [{"role": m.role, "content": m.text, "images": m.images} for m in request.messages]
                answer = client.chat(self._model, chat, **settings)
        prompt_tokens = answer.prompt_eval_count or 0
        if prompt_tokens >= self._context:  # An old server, which does not know `truncate`.
            raise Fault(400, "the server shortened the prompt to the context length")
        if not request.raw and answer.message.thinking:  # Some models cannot switch it off.
            self._thinks = True
        tokens = tuple(Token(token.token, token.logprob) for token in answer.logprobs or ())
        cut_off = answer.done_reason == "length" or answer.done is False
        sample = Sample(
            (answer.response if request.raw else answer.message.content) or "", tokens or None, cut_off
        )
        return Reply((sample,), prompt_tokens, answer.eval_count or 0)


def _with_defaults(host: str | None) -> str:
    return full_url(host or os.environ.get("OLLAMA_HOST", ""))


def can_see(client: ollama.Client, model: str) -> bool:
    """Whether the server says that the model takes images."""
    return "vision" in (client.show(model).capabilities or ())


@contextmanager
def connect(endpoint: Endpoint, timeout: float, url: str | None = None) -> Iterator[ollama.Client]:
    """A client whose failures become `Fault`s. One for each exchange, since its timeout cannot change."""
    import httpx
    import ollama

    bearer = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    headers = bearer | endpoint.headers
    try:
        with ollama.Client(
            url or endpoint.url,
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
            # Without this header the client would send OLLAMA_API_KEY, to any server.
            headers=headers or {"Authorization": _NO_KEY},
            params=endpoint.query,
            verify=_certificates(),
            auth=_forbid_truncation,
            event_hooks={"request": [_drop_placeholder], "response": [_raise_fault]},
        ) as client:
            yield client
    except ollama.ResponseError as error:  # A redirect that leads nowhere.
        raise Fault(error.status_code, str(error.error)) from None
    except (httpx.ReadTimeout, httpx.WriteTimeout):
        raise TimeoutError from None
    except ConnectionError:
        raise Fault(None, "no connection") from None
    except httpx.HTTPError as error:
        raise Fault(None, str(error) or type(error).__name__) from None
    except (ValueError, TypeError, AttributeError) as error:
        # Only the type: the parser's message shows fragments of the body, which redaction could miss.
        raise Fault(200, f"unreadable body, {type(error).__name__}") from None


def _drop_placeholder(request: httpx.Request) -> None:
    if request.headers.get("Authorization") == _NO_KEY:
        del request.headers["Authorization"]


def _raise_fault(response: httpx.Response) -> None:
    """Ahead of the client, whose own error loses Retry-After and crashes on some bodies."""
    if response.is_error:
        response.read()
        raise Fault.of(response.status_code, response.text, response.headers)


def _forbid_truncation(request: httpx.Request) -> httpx.Request:
    """Have the server refuse a long prompt, and end a long reply, instead of silently forgetting text.

    The client has no argument for these two fields, and `auth` is the public hook that can replace a request.
    """
    import httpx

    if not request.url.path.endswith(("/api/chat", "/api/generate")):
        return request
    body: dict[str, Any] = json.loads(request.content) | {"truncate": False, "shift": False}
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return httpx.Request(
        request.method, request.url, headers=headers, json=body, extensions=request.extensions
    )


@cache
def _certificates() -> ssl.SSLContext:
    """Loading these is nearly all the cost of making a client."""
    import httpx

    return httpx.create_ssl_context()
