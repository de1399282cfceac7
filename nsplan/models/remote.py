"""What the back ends that talk to a server share: samples, deadlines, retries and safe errors."""

from __future__ import annotations

import math
import random
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import replace

from nsplan.errors import InputError, ModelTimeoutError, NsplanError, ServerUnavailableError
from nsplan.models.billing import Bill, billing
from nsplan.models.contract import apply_stop, check_request, images_of, refuse_cut_off
from nsplan.models.endpoint import Endpoint
from nsplan.models.faults import Fault, Remedies, diagnose
from nsplan.models.protocol import Message, Reply, Request, Sample, answer_of, encodable
from nsplan.models.thinking import answer_in
from nsplan.models.waiting import LONGEST_PAUSE, backoff

CONNECT_TIMEOUT = 5.0
# A limit up to this is meant for the length of the answer; a larger one is taken as a cap on cost.
_SHORT_LIMIT = 256
_THINKING_TOKENS = 4096


class RemoteModel(ABC):
    """A subclass makes one exchange with its server; this class makes a whole reply of such exchanges."""

    _prefix: str
    _remedies: Remedies
    # Set once a reply shows that the model thinks before it answers.
    _thinks = False

    def __init__(
        self, name: str, endpoint: Endpoint, temperature: float | None, timeout: float, retries: int
    ) -> None:
        if not isinstance(name, str) or not name.strip() or "://" in name:
            raise InputError(f"{type(self).__name__} takes a model's name first, then the server's address.")
        if not timeout > 0 or retries < 0:
            raise InputError(f"timeout must be above 0 and retries 0 or more, not {timeout} and {retries}.")
        if temperature is not None and not (
            isinstance(temperature, int | float) and 0 <= temperature < math.inf
        ):
            raise InputError(f"temperature is a number from 0 up, not {temperature!r}.")
        self.temperature = None if temperature is None else float(temperature)
        self._model, self._endpoint, self._timeout, self._retries = name, endpoint, timeout, retries
        self._who = f"{self.name} at {endpoint.url}"

    @property
    def name(self) -> str:
        """The back end and the model, as `resolve` takes them."""
        return f"{self._prefix}:{self._model}"

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for caches."""
        return self.name, self._endpoint, self.temperature

    def __repr__(self) -> str:
        return f"<{self._who}>"

    def complete(self, request: Request) -> Reply:
        """Answer the request, or raise one of nsplan's errors."""
        check_request(request)
        with billing() as bill:
            return self._complete(request, bill)

    def _complete(self, request: Request, bill: Bill) -> Reply:
        if self.temperature is not None and not request.temperature:
            request = replace(request, temperature=self.temperature)
        deadline = time.monotonic() + (math.inf if request.timeout is None else request.timeout)
        samples: list[Sample] = []
        prompt_tokens = output_tokens = 0
        sendable = replace(request, messages=tuple(map(_sendable, request.messages)))
        while missing := request.samples - len(samples):
            rest = replace(sendable, samples=missing, seed=_seed(request.seed, len(samples)))
            roomy = _with_room_to_think(rest)
            sent = roomy if self._thinks else rest
            part = self._with_retries(sent, deadline)
            prompt_tokens += part.prompt_tokens
            output_tokens += part.output_tokens
            bill.tokens = [(prompt_tokens, output_tokens)]  # Spent even if no reply comes of it.
            if not request.raw and any(map(_shows_thinking, part.samples)):
                self._thinks = True
            answers = [self._clean(sample, request) for sample in part.samples[:missing]]
            if self._thinks and sent != roomy and any(one.cut_off or not one.text for one in answers):
                continue
            samples += answers
            refuse_cut_off(Reply(tuple(samples)), request, self.name)
        return Reply(tuple(samples), prompt_tokens, output_tokens)

    @abstractmethod
    def _exchange(self, request: Request, timeout: float) -> Reply:
        """Get one sample or more, or raise `Fault`, `TimeoutError` or one of nsplan's errors."""

    def _with_retries(self, request: Request, deadline: float) -> Reply:
        attempt = 0
        while True:
            left = deadline - time.monotonic()
            try:
                return self._within(request, min(left, self._timeout))
            except TimeoutError:
                limit = request.timeout if left < self._timeout else self._timeout
                error: NsplanError = ModelTimeoutError(
                    f"{self._who} did not answer within {limit:.3g} s. "
                    "Raise the timeout, or use a faster model."
                )
                pause = math.inf
            except Fault as fault:
                error = self._diagnose(fault, request)
                usual = backoff(fault.status, attempt, deadline - time.monotonic())
                pause = usual if fault.retry_after is None else fault.retry_after
            # Raised outside the handlers, so that no traceback leads back to the server's own words.
            if (
                not isinstance(error, ServerUnavailableError)
                or attempt >= self._retries
                or pause > LONGEST_PAUSE
            ):
                raise error
            if time.monotonic() + pause >= deadline:
                raise ModelTimeoutError(f"The timeout of {request.timeout:.3g} s allows no retry. {error}")
            time.sleep(pause)
            attempt += 1

    def _within(self, request: Request, seconds: float) -> Reply:
        """Wait from outside: a client's timeout restarts at each byte, so a trickle would never end."""
        if seconds <= 0:
            raise TimeoutError
        seconds, end = min(seconds, threading.TIMEOUT_MAX / 2), time.monotonic() + seconds
        outcome: Future[Reply] = Future()

        def work() -> None:
            self._endpoint.guard_logs()
            try:
                outcome.set_result(self._exchange(request, seconds))
            except BaseException as error:
                outcome.set_exception(TimeoutError() if time.monotonic() >= end else error)

        threading.Thread(target=work, name="nsplan-model", daemon=True).start()
        return outcome.result(seconds)

    def _diagnose(self, fault: Fault, request: Request) -> NsplanError:
        said = " ".join(self._endpoint.redact(encodable(fault.text)).split())[:300]
        has_images = bool(images_of(request))
        return diagnose(fault, has_images=has_images, who=self._who, said=said, remedies=self._remedies)

    def _clean(self, sample: Sample, request: Request) -> Sample:
        text = self._endpoint.redact_reply(sample.text)
        # The tokens of a redacted text would spell the key out again.
        tokens = sample.tokens if request.logprobs and text == sample.text else None
        if self._thinks and not request.raw:
            text = text.lstrip()  # The line breaks after hidden thinking would match a stop text.
        return apply_stop(answer_of(Sample(text, tokens, sample.cut_off)), request.stop)


def _sendable(message: Message) -> Message:
    """Some servers refuse an empty turn, which a repair of an empty reply would hold."""
    is_empty_reply = message.role == "assistant" and not message.text.strip()
    return replace(message, text="(no answer)" if is_empty_reply else encodable(message.text))


def _shows_thinking(sample: Sample) -> bool:
    return answer_in(sample.text) != sample.text or (sample.cut_off and not sample.text)


def _with_room_to_think(request: Request) -> Request:
    """Servers apply stop texts and the token limit to the thinking too."""
    if request.raw:
        return request
    limit = request.max_tokens
    if request.allow_cut_off and limit is not None and limit <= _SHORT_LIMIT:
        limit += _THINKING_TOKENS
    return replace(request, max_tokens=limit, stop=())


def _seed(seed: int | None, sample: int) -> int | None:
    """A seed for each sample. Not seed + sample, which would repeat the samples of the caller's next seed."""
    if seed is None or sample == 0:
        return seed
    return random.Random(f"{seed}/{sample}").getrandbits(31)
