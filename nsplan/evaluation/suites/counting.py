"""Counts what a benchmark asks of a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nsplan.models import Model, Reply, Request
from nsplan.models.protocol import complete_all


class Counting:
    """A model that counts the requests made of another. Each request of a batch counts."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.calls = self.prompt_tokens = self.output_tokens = 0

    @property
    def name(self) -> str:
        return self._model.name

    def complete(self, request: Request) -> Reply:
        self.calls += 1
        return self._counted(self._model.complete(request))

    def complete_all(self, requests: Sequence[Request]) -> list[Reply]:
        self.calls += len(requests)
        return [self._counted(reply) for reply in complete_all(self._model, requests)]

    def _counted(self, reply: Reply) -> Reply:
        self.prompt_tokens += reply.prompt_tokens
        self.output_tokens += reply.output_tokens
        return reply

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)
