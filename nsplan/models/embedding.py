"""Sentences as vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from nsplan.extras import needing
from nsplan.models.local import checkpoint

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Embedder = Callable[[Sequence[str]], "NDArray[np.float32]"]


@dataclass(frozen=True)
class SentenceEmbedder:
    """A sentence-transformers model, loaded on first use. Gives a row of length 1 for each text."""

    name: str = "sentence-transformers/all-MiniLM-L6-v2"

    @property
    def fingerprint(self) -> object:
        """What decides the rows, for caches."""
        return self.name, checkpoint.version(self.name)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows: NDArray[np.float32] = _load(self.name).encode(
            list(texts) or [""], normalize_embeddings=True, show_progress_bar=False
        )
        return rows[: len(texts)]


@cache
def _load(name: str) -> Any:
    with needing("local", f"The embedding model {name}"):
        from sentence_transformers import SentenceTransformer

        from nsplan.models.local import hub, loading
    folder = hub.locate(name, subfolders=True)
    with loading.quiet():
        return SentenceTransformer(str(folder), local_files_only=True)
