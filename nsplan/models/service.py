"""What the back ends of the model makers' own APIs share: keys, a client, and refused parameters."""

from __future__ import annotations

import json
import logging
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Set
from typing import Any, ClassVar

from nsplan.errors import AuthenticationError, ModelError
from nsplan.models.endpoint import Endpoint, is_same_server, key_from_environment
from nsplan.models.faults import Fault
from nsplan.models.parameters import Refusal, refusal
from nsplan.models.protocol import Reply, Request
from nsplan.models.remote import RemoteModel

logger = logging.getLogger(__name__)


class ServiceModel(RemoteModel):
    """A model at its maker's service, or on another server with the same API."""

    _official: ClassVar[str]
    _address_variable: ClassVar[str]
    # The first that is set counts.
    _key_variables: ClassVar[tuple[str, ...]]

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
        variable = self._address_variable
        named = None if base_url else os.environ.get(variable)
        url = base_url or named or self._official
        if api_key is None:
            source = named and variable
            keys = (key_from_environment(url, self._official, one, source) for one in self._key_variables)
            api_key = next(filter(None, keys), None)
        endpoint = Endpoint(url, api_key, "base_url" if base_url else variable)
        super().__init__(name, endpoint, temperature, timeout, retries)
        self._refused: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        # Another process opens its own connections.
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @property
    def _key(self) -> str:
        """Never empty: a client that is given no key looks for one, whatever server it talks to."""
        return self._endpoint.key or "none"

    @abstractmethod
    def _parameters(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        """What is to be sent, of the parameters that `offered` names."""

    @abstractmethod
    def _ask(self, request: Request, parameters: dict[str, Any], end: float) -> Reply:
        """One try with these parameters. `end` is a time of the monotonic clock."""

    def _exchange(self, request: Request, timeout: float) -> Reply:
        if self._endpoint.url == self._official and not self._endpoint.key:
            raise AuthenticationError(f"There is no key for {self._who}. {self._remedies.key}")
        end, known = time.monotonic() + timeout, self._refused.copy()
        tried: list[Refusal] = []
        while True:
            parameters = self._parameters(request, known | {one.entry for one in tried})
            try:
                reply = self._ask(request, parameters, end)
                break
            except Fault as fault:
                kind = type(self._diagnose(fault, request))
                plain = kind is ModelError or (kind is AuthenticationError and fault.status == 403)
                kept = () if self.temperature is None else ("temperature",)
                if not (plain and (found := refusal(fault, parameters, kept))):
                    raise
                tried.append(found)
        # Remembered only now that leaving them out is known to help. Of the guesses, only the last did.
        for one in tried:
            if not one.is_guess or one == tried[-1]:
                self._refused.add(one.entry)
                logger.info("%s refuses %s, so it is no longer sent.", self.name, one.entry.split()[0])
        return reply

    def _headers(self, omit: object, variable: str, *account: str) -> dict[str, Any]:
        """A client adds the `account` headers and those listed in `variable`. Only the maker gets them."""
        endpoint = self._endpoint
        if is_same_server(endpoint.url, self._official):
            return endpoint.headers
        custom = [line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n")]
        withheld = {name: omit for name in (*account, *custom) if name and name.lower() != "authorization"}
        return {**withheld, "Authorization": f"Bearer {self._key}", **endpoint.headers}

    def _declined(self, why: object) -> ModelError:
        said = self._endpoint.redact(str(why))
        return ModelError(f"{self._who} declined to answer ({said}). Reword the task, or use another model.")


def seconds_until(end: float) -> float:
    """The time that is left for a try. Raises `TimeoutError` if there is none."""
    if (left := end - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def read_reply(text: str, read: Callable[[dict[str, Any]], Reply]) -> Reply:
    """What `read` makes of a body. The clients would pass any 200 through unchecked."""
    try:
        answer = json.loads(text)
        if answer.get("error"):
            raise Fault.within_reply(answer["error"])
        if (reply := read(answer)).samples:
            return reply
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Fault(200, text or "an empty body")


def total(usage: dict[str, Any], *names: str) -> int:
    """The sum of the token counts that the server gave under these names."""
    return sum(int(usage.get(name) or 0) for name in names)
