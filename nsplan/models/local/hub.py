"""Find a model's files, downloading them once."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import (
    cached_assets_path,
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    list_repo_files,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError

from nsplan.errors import ModelNotFoundError, ServerUnavailableError
from nsplan.models.endpoint import is_same_server
from nsplan.models.local.checkpoint import WEIGHTS, as_folder, weight_files
from nsplan.models.local.revisions import REVISIONS

_OFFICIAL = "https://huggingface.co"
_SETTINGS = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_VOCABULARIES = ["tokenizer.json", "vocab.json", "vocab.txt", "*.model"]


def locate(name: str, *, subfolders: bool = False) -> Path:
    """The folder that holds the model. The network is used only until all its files are known to be there."""
    if folder := as_folder(name):
        return folder
    try:
        folder = _snapshot(name)
        if folder and _is_whole(name, folder, subfolders):
            return folder
        # Other programs share the cache and fetch only what they need, so their snapshot is completed.
        revision = folder.name if folder else REVISIONS.get(name)
        listed = _list(name, revision)
        if files := _wanted(listed, subfolders):
            # File by file, since mirrors of the hub often cannot list a commit, as a snapshot needs.
            paths = {file: hf_hub_download(name, file, revision=revision, token=_token()) for file in files}
            folder = Path(paths["config.json"]).parent
            with suppress(OSError):
                _listing(name, folder).write_text(json.dumps(listed), encoding="utf-8")
            return folder
    except Exception as error:  # the hub's errors share no root, and vary with its HTTP library
        if folder and _looks_whole(folder):
            return folder
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        if isinstance(error, HFValidationError | RepositoryNotFoundError) or status in (401, 403, 404):
            raise ModelNotFoundError(
                f"{name!r} is neither a folder with a config.json nor a model that the Hugging Face hub "
                "lets you read. Check the name; for a gated model, run `hf auth login`, or set "
                "HF_ENDPOINT_API_KEY for the hub in HF_ENDPOINT."
            ) from error
        raise ServerUnavailableError(
            f"Could not download {name!r}: {error}\nCheck the network and disk space, or name a folder."
        ) from error
    raise ModelNotFoundError(f"{name!r} has no weights that transformers reads. Name another model.")


def is_on_disk(name: str) -> bool:
    """Whether the model could be loaded without the hub."""
    return bool(as_folder(name) or ((folder := _snapshot(name)) and _looks_whole(folder)))


def _token() -> str | bool | None:
    """Left to itself (None), the client would send Hugging Face's token to a mirror too."""
    if is_same_server(constants.ENDPOINT, _OFFICIAL):
        return None
    return os.environ.get("HF_ENDPOINT_API_KEY") or False


def _snapshot(name: str) -> Path | None:
    cached = try_to_load_from_cache(name, "config.json", revision=REVISIONS.get(name))
    return Path(cached).parent if isinstance(cached, str) else None


def _list(name: str, revision: str | None) -> list[str]:
    # Unlike a listing, this gives up when the network does not answer.
    get_hf_file_metadata(hf_hub_url(name, "config.json", revision=revision), token=_token())
    with suppress(HfHubHTTPError):
        return list_repo_files(name, revision=revision, token=_token())
    return list_repo_files(name, token=_token())


def _listing(name: str, snapshot: Path) -> Path:
    """Where the names of a commit's files are kept."""
    return cached_assets_path("nsplan", name, "files") / f"{snapshot.name}.json"


def _wanted(listed: list[str], subfolders: bool) -> list[str]:
    """The settings, then one set of weights; nothing if there are none."""
    files = [file for file in listed if subfolders or "/" not in file]
    for stem, suffix in WEIGHTS:
        if "config.json" in files and (
            weights := _matching(files, f"{stem}*.{suffix}", f"*/{stem}.{suffix}")
        ):
            return _matching(files, *_SETTINGS) + weights
    return []


def _matching(files: list[str], *patterns: str) -> list[str]:
    """Subfolders first, so that the main weights are the very last file."""
    found = [file for file in files if any(fnmatchcase(file, pattern) for pattern in patterns)]
    return sorted(found, key=lambda file: "/" not in file)


def _is_whole(name: str, snapshot: Path, subfolders: bool) -> bool:
    try:
        files = _wanted(json.loads(_listing(name, snapshot).read_bytes()), subfolders)
    except (OSError, ValueError):
        return False
    return bool(files) and all((snapshot / file).is_file() for file in files)


def _looks_whole(snapshot: Path) -> bool:
    """All that can be told without the hub, as on a robot that was given a copy of the cache."""
    return bool(weight_files(snapshot) and _matching([f.name for f in snapshot.iterdir()], *_VOCABULARIES))
