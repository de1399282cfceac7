"""Embeddings of a list, computed once and kept on disk."""

from __future__ import annotations

import json
import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from tqdm import tqdm

from nsplan.errors import InputError
from nsplan.files import PathLike
from nsplan.fingerprint import fingerprint
from nsplan.models.embedding import Embedder

Vectors = NDArray[np.float32]

logger = logging.getLogger("nsplan")

_FORMAT = 2
_BATCH = 2048
# Shorter lists are embedded faster than a file could be checked.
_WORTH_KEEPING = 64


def embed(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """A row of length 1 for each text, whatever lengths the embedder gives."""
    try:
        rows = np.asarray(embedder(list(texts)), dtype=np.float32)
    except ValueError as error:
        raise InputError(f"the embedder failed, or gave rows of unequal length: {error}") from error
    if rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all():
        raise InputError(
            f"an embedder gives one row of numbers for each text; got {rows.shape} for {len(texts)}"
        )
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


def embed_list(embedder: Embedder, texts: Sequence[str], folder: PathLike | None) -> Vectors:
    """As `embed`, through a cache that is keyed by the embedder's code and settings, and the list."""
    if len(texts) < _WORTH_KEEPING:
        return embed(embedder, texts)
    name = getattr(embedder, "name", None) or getattr(embedder, "__qualname__", type(embedder).__qualname__)
    key = sha256(json.dumps([str(name), texts]).encode()).hexdigest()[:32]
    root = Path(folder or os.environ.get("NSPLAN_CACHE") or user_cache_path("nsplan"))
    path = root / f"embeddings-{_FORMAT}-{key}-{fingerprint(embedder)}.npz"
    # A server's model can change unseen, so a few rows are computed again and compared.
    probes = [0, len(texts) // 2, len(texts) - 1]
    expected = embed(embedder, [texts[index] for index in probes])
    try:
        # Format 1 knows only the name. The first embedder that agrees with such a file takes it over.
        found = path if path.exists() else root / f"embeddings-1-{key}.npz"
        rows = _load(found, found.stat().st_mtime_ns)
        if rows.shape == (len(texts), expected.shape[1]) and np.allclose(rows[probes], expected, atol=0.01):
            with suppress(OSError):
                found.replace(path)
            return rows
    except Exception as error:  # A damaged archive fails in many ways, and the remedy is the same for all.
        logger.debug("building %s: %r", path, error)
    starts = tqdm(range(0, len(texts), _BATCH), "Embedding", disable=None, leave=False, delay=2)
    rows = np.concatenate([embed(embedder, texts[start : start + _BATCH]) for start in starts])
    _store(path, rows)
    return rows


@lru_cache(maxsize=4)
def _load(path: Path, modified: int) -> Vectors:
    with path.open("rb") as file, np.load(file) as archive:
        return np.asarray(archive["rows"])


def _store(path: Path, rows: Vectors) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            np.savez(Path(scratch, path.name), rows=rows)
            Path(scratch, path.name).replace(path)
    except OSError as error:
        logger.warning("the embeddings could not be kept in %s: %s", path.parent, error.strerror)
