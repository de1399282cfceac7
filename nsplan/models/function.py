"""A plain function as a model."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence

from nsplan.errors import ImageNotSupportedError, InputError, ModelError, ModelTimeoutError, NsplanError
from nsplan.models.contract import apply_stop, check_request, images_of
from nsplan.models.protocol import Message, Reply, Request, Sample, answer_of


class FunctionModel:
    """Calls `function(prompt)`, or `function(prompt, images=[...])`, once for each sample."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        # Never the repr: that of a partial shows its arguments, and one may be a key.
        named = getattr(function, "func", function)
        self.name = f"function:{getattr(named, '__qualname__', type(named).__qualname__)}"
        if inspect.iscoroutinefunction(function):
            raise InputError(f"{self.name} is async. Wrap it in a function that calls asyncio.run.")
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some built-ins have none.
            self._sees = False
            return
        self._sees = "images" in signature.parameters
        try:
            signature.bind("", **self._keywords([]))
        except TypeError as error:
            raise InputError(
                f"{self.name} cannot be called as a model ({error}). "
                "It must take the prompt and, optionally, `images`."
            ) from None

    @property
    def fingerprint(self) -> object:
        """What decides the answers, for caches."""
        return self._function

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def complete(self, request: Request) -> Reply:
        """Answer the request. A running function cannot be interrupted, so time is checked between calls."""
        check_request(request)
        images = images_of(request)
        if images and not self._sees:
            raise ImageNotSupportedError(
                f"{self.name} cannot see images. Give it an `images` parameter, or describe the scene."
            )
        prompt, start = _flatten(request.messages), time.monotonic()
        samples = []
        for _ in range(request.samples):
            if request.timeout is not None and time.monotonic() - start >= request.timeout:
                raise ModelTimeoutError(
                    f"{self.name} did not answer within {request.timeout:g} s. Raise the timeout."
                )
            samples.append(apply_stop(answer_of(Sample(self._call(prompt, images))), request.stop))
        return Reply(tuple(samples))

    def _keywords(self, images: list[bytes]) -> dict[str, list[bytes]]:
        return {"images": list(images)} if self._sees else {}

    def _call(self, prompt: str, images: list[bytes]) -> str:
        try:
            text = self._function(prompt, **self._keywords(images))
        except NsplanError:
            raise
        except Exception as error:
            raise ModelError(f"{self.name} raised {type(error).__name__}: {error}") from error
        if not isinstance(text, str):
            raise ModelError(
                f"{self.name} returned {type(text).__name__}. It must return the reply as a str."
            )
        return text


def _flatten(messages: Sequence[Message]) -> str:
    """One text for the chat. Speakers are named only when there is a dialogue to follow."""
    if all(message.role != "assistant" for message in messages):
        return "\n\n".join(message.text for message in messages)
    return "\n\n".join(f"{message.role.capitalize()}: {message.text}" for message in messages)
