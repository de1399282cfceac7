"""A model for tests, which says what it was told to say."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable

from nsplan.errors import InputError, ModelError
from nsplan.models.contract import check_request, refuse_cut_off
from nsplan.models.protocol import Reply, Request, Sample


class Scripted:
    """Gives one of `replies` for each sample, in order, and keeps what it was asked in `requests`.

    A reply is a text, a `Sample`, or an exception to raise.
    """

    name = "scripted"
    # To a cache all scripts are one model, so that a test can show with an empty one that nothing is asked.
    fingerprint = name

    def __init__(self, replies: Iterable[str | Sample | BaseException]) -> None:
        self._replies = deque([replies] if isinstance(replies, str) else replies)
        for reply in self._replies:
            if not isinstance(reply, str | Sample | BaseException):
                raise InputError(f"A scripted reply must be a str, a Sample or an exception, not {reply!r}.")
        self._total = len(self._replies)
        self._lock = threading.Lock()
        self.requests: list[Request] = []

    def __repr__(self) -> str:
        return f"<Scripted: {len(self._replies)} of {self._total} replies left>"

    def complete(self, request: Request) -> Reply:
        """Answer with the next replies."""
        check_request(request)
        with self._lock:
            self.requests.append(request)
            samples = tuple(self._next(request) for _ in range(request.samples))
        return refuse_cut_off(Reply(samples), request, self.name)

    def _next(self, request: Request) -> Sample:
        if not self._replies:
            raise ModelError(
                f"The scripted model ran out of replies at request {len(self.requests)}; "
                f"it had {self._total}, and each sample takes one. "
                f"Add a reply for: {request.messages[-1].text[-200:]!r}"
            )
        reply = self._replies.popleft()
        if isinstance(reply, BaseException):
            raise reply
        return Sample(reply) if isinstance(reply, str) else reply
