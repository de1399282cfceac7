"""What the command line tells a suite."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nsplan.errors import InputError

# Of the tasks of a suite with a split, one in so many is held out.
HELD_OUT_EVERY = 3


@dataclass(frozen=True)
class Settings:
    parts: Sequence[str] = ()
    only: str = ""
    data: Path | None = None
    seed: int = 0
    episodes: int | None = None
    timeout: float | None = None
    model: str | None = None
    workers: int | None = None
    cluster: str | None = None
    split: Literal["development", "held-out"] | None = None

    def folder(self, name: str) -> Path:
        if self.data is None or not (self.data / name).is_dir():
            raise InputError(
                f"this needs the data set '{name}': pass --data, as docs/benchmarks.md describes"
            )
        return self.data.resolve() / name
