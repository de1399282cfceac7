"""Find a model's files, downloading them once."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from nsplan.errors import ModelNotFoundError, ServerUnavailableError

_SETTINGS = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_WEIGHTS = [("model", "safetensors"), ("pytorch_model", "bin")]


def locate(name: str, *, subfolders: bool = False) -> Path:
    """The folder that holds the model. The network is used only if files are missing."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        return folder
    try:
        cached = try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _has_weights(Path(cached).parent):
            return Path(cached).parent
        # File by file, since mirrors of the hub often cannot list a commit, as a snapshot needs.
        files = [file for file in list_repo_files(name) if subfolders or "/" not in file]
        for stem, suffix in _WEIGHTS:
            if weights := _matching(files, f"{stem}*.{suffix}", f"*/{stem}.{suffix}"):
                # Weights come last, so having them proves that an earlier download was not interrupted.
                for file in _matching(files, *_SETTINGS) + weights:
                    hf_hub_download(name, file)
                return Path(hf_hub_download(name, "config.json")).parent
    except Exception as error:  # the hub's errors share no root, and vary with its HTTP library
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        if isinstance(error, HFValidationError | RepositoryNotFoundError) or status in (401, 403, 404):
            raise ModelNotFoundError(
                f"{name!r} is neither a folder with a config.json nor a model that the Hugging Face hub "
                "lets you read. Check the name; for a gated model, run: hf auth login"
            ) from error
        raise ServerUnavailableError(
            f"Could not download {name!r}: {error}\nCheck the network and disk space, or name a folder."
        ) from error
    raise ModelNotFoundError(f"{name!r} has no weights that transformers reads. Name another model.")


def _matching(files: list[str], *patterns: str) -> list[str]:
    """Subfolders first, so that the main weights are the very last file."""
    found = [file for file in files if any(fnmatchcase(file, pattern) for pattern in patterns)]
    return sorted(found, key=lambda file: "/" not in file)


def _has_weights(folder: Path) -> bool:
    for stem, suffix in _WEIGHTS:
        index = folder / f"{stem}.{suffix}.index.json"
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.is_file() else None
        if all((folder / shard).is_file() for shard in shards or [f"{stem}.{suffix}"]):
            return True
    return False
