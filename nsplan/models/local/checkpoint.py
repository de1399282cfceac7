"""What a model's folder says about it, without loading it."""

from __future__ import annotations

import json
import math
from hashlib import sha256
from pathlib import Path

from nsplan.models.local.revisions import REVISIONS

WEIGHTS = [("model", "safetensors"), ("pytorch_model", "bin")]
_READ = (".bin", ".jinja", ".json", ".model", ".safetensors", ".txt")
_BYTES = {"float64": 8, "float32": 4}
# The integer types into which quantised checkpoints pack several weights, and their bits.
_PACKED = {"I32": 32, "U32": 32, "U8": 8}
_LONGEST_HEADER = 100_000_000


def weight_files(folder: Path) -> list[Path]:
    """The one set of weights that transformers would read, or none if a part is missing."""
    for stem, suffix in WEIGHTS:
        index = folder / f"{stem}.{suffix}.index.json"
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else None
        files = [folder / shard for shard in sorted(set(shards or [f"{stem}.{suffix}"]))]
        if all(file.is_file() for file in files):
            return files
    return []


def count_parameters(folder: Path) -> int:
    """From the tensors' shapes where the files list them, else from their size."""
    config = json.loads((folder / "config.json").read_bytes())
    settings = (config.get("text_config") or {}) | {k: v for k, v in config.items() if v is not None}
    width = _BYTES.get(settings.get("dtype") or settings.get("torch_dtype") or "", 2)
    quantization = settings.get("quantization_config") or {}
    bits = quantization.get("bits") or (8 if quantization.get("load_in_8bit") else 4)
    return sum(_listed(file, bits) or file.stat().st_size // width for file in weight_files(folder))


def _listed(file: Path, bits: float) -> int | None:
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if file.suffix != ".safetensors" or not 0 < length < _LONGEST_HEADER:
            return None
        try:
            header = json.loads(stream.read(length))
        except ValueError:
            return None
    tensors = [tensor for name, tensor in header.items() if name != "__metadata__"]
    return int(sum(math.prod(t["shape"]) * _PACKED.get(t["dtype"], bits) / bits for t in tensors))


def stamp(folder: Path) -> str:
    """Changes with any of the checkpoint's files, without reading them."""
    files = [(file, file.stat()) for file in sorted(folder.resolve().iterdir()) if file.suffix in _READ]
    facts = [(str(file), status.st_size, status.st_mtime_ns) for file, status in files]
    return sha256(json.dumps(facts).encode()).hexdigest()[:16]


def as_folder(name: str) -> Path | None:
    """The folder, if that is what the name is. Otherwise it is a name on the hub."""
    folder = Path(name).expanduser()
    return folder if (folder / "config.json").is_file() else None


def version(name: str) -> str | None:
    """What tells these weights from others of the same name, as far as is known without the hub."""
    return stamp(folder) if (folder := as_folder(name)) else REVISIONS.get(name)
