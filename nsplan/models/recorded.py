"""A model's recorded replies, for a model that is not at hand."""

from __future__ import annotations

import os
from dataclasses import dataclass

from nsplan.errors import ModelError
from nsplan.models.cached import Cached
from nsplan.models.protocol import Reply, Request


class Recorded(Cached):
    """Replays what `Cached` stored in `folder` for the model of this name. Any other request is an error."""

    def __init__(self, name: str, folder: str | os.PathLike[str]) -> None:
        super().__init__(_Absent(name), folder, mode="replay")

    def _identify(self) -> None:
        return None

    def _samples_anyway(self, key: str) -> bool:
        return self._files.entry(key, 1).exists()


@dataclass(frozen=True)
class _Absent:
    name: str

    def complete(self, request: Request) -> Reply:
        raise ModelError(f"{self.name} is only a recording here")
