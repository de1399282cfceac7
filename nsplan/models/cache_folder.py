"""Which files of a cache folder belong to a model."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nsplan.errors import InputError
from nsplan.models import cache_entry


@dataclass(frozen=True)
class CacheFolder:
    """`fingerprint` tells apart the models called `model`. None stands for whichever was recorded."""

    path: Path
    model: str
    fingerprint: str | None
    is_writable: bool

    def abilities(self) -> Path:
        return self._find(self._model_key, ".abilities")

    def entry(self, key: str, turn: int) -> Path:
        return self._find(key, f"-{turn}.json")

    @property
    def _model_key(self) -> str:
        return cache_entry.key({"model": self.model})

    def _find(self, key: str, ending: str) -> Path:
        """The file to read or, if there is none, to write."""
        unmarked = self.path / f"{key}{ending}"
        if self.fingerprint is None:
            return self._only(sorted(self.path.glob(f"{key}-*{ending}")), unmarked)
        own = self.path / f"{key}-{self.fingerprint}{ending}"
        return unmarked if not own.exists() and unmarked.exists() and self._owns_unmarked() else own

    def _only(self, marked: list[Path], unmarked: Path) -> Path:
        found = marked + [unmarked] * unmarked.exists()
        if len(found) > 1:
            raise InputError(
                f"Several models called {self.model} were recorded: {', '.join(map(str, found))}. "
                "Replay one with Cached(model, folder, mode='replay'), or record it in a folder of its own."
            )
        return found[0] if found else unmarked

    def _owns_unmarked(self) -> bool:
        """Format 1 names a model and no more. The first of that name to record here takes those files."""
        from filelock import FileLock

        owner = self.path / f"{self._model_key}.owner"
        if self.is_writable and not owner.exists():
            # A folder that cannot be written to is still replayed.
            with suppress(OSError), FileLock(self.path / ".lock"):
                if not owner.exists():
                    cache_entry.write_owner(owner, str(self.fingerprint))
        return not owner.exists() or cache_entry.read_owner(owner) == self.fingerprint
