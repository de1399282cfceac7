"""The cache's file format. Recordings outlive releases, so every format and its file names stay readable.

Format 2 adds the model's fingerprint to a file's name.
"""

from __future__ import annotations

import json
import uuid
from contextlib import suppress
from dataclasses import asdict, fields
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.models.abilities import Abilities
from nsplan.models.protocol import Message, Reply, Request, Sample, Token

FORMAT = 2
_MOST_ENTRIES_EXAMINED = 2000


class DamagedEntryError(InputError):
    """A cache file that is not the recording its name promises."""


def describe(model: str, request: Request) -> dict[str, Any]:
    """What decides the answer. Defaults are left out, so that a new setting keeps old entries valid."""
    settings = {
        field.name: value
        for field in sorted(fields(request), key=lambda field: field.name)
        if field.name not in ("messages", "timeout", "allow_cut_off")
        and (value := getattr(request, field.name)) != field.default
    }
    settings |= {name: float(settings[name]) for name in ("temperature", "top_p") if name in settings}
    call = {"model": model, "request": {"messages": [_message(m) for m in request.messages], **settings}}
    plain: dict[str, Any] = json.loads(json.dumps(call, default=dict))
    return plain


def key(call: dict[str, Any]) -> str:
    """The part of a file's name that stands for the call."""
    return sha256(json.dumps(call).encode()).hexdigest()[:32]


def read(path: Path, call: dict[str, Any]) -> Reply | None:
    """The recorded reply, or None if there is no such file."""
    try:
        entry = json.loads(path.read_bytes())
        if entry["format"] > FORMAT:
            raise InputError(
                f"The cache entry {path} has format {entry['format']}, but this nsplan reads up to format "
                f"{FORMAT}. Upgrade nsplan, or use another folder."
            )
        body = entry["reply"]
        samples = tuple(_sample(sample) for sample in body["samples"])
        if len(samples) != call["request"].get("samples", 1) or any(entry[k] != v for k, v in call.items()):
            raise ValueError("it records another call")
        return Reply(samples, int(body["prompt_tokens"]), int(body["output_tokens"]))
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedEntryError(
            f"The cache entry {path} is damaged ({type(error).__name__}: {error}). "
            "Restore it, or record it again."
        ) from None


def why_missing(path: Path, call: dict[str, Any]) -> str:
    """What the folder holds instead of the entry at `path`."""
    if path.with_name(f"{path.name.rpartition('-')[0]}-0.json").exists():
        return "This run makes the request more often than the recorded run did."
    if any(path.parent.glob(f"{key(call)}-*.json")):
        return (
            "The folder holds this request for a model of the same name with other code, other settings or "
            "another server, or for fewer turns. Recorded(name, folder) replays by the name alone."
        )
    models, has_same_prompt = set(), False
    for other in islice(path.parent.glob("*-*.json"), _MOST_ENTRIES_EXAMINED):
        with suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(other.read_bytes())
            models.add(str(entry["model"]))
            if (
                entry["model"] == call["model"]
                and entry["request"]["messages"] == call["request"]["messages"]
            ):
                has_same_prompt = True
    if has_same_prompt:
        return "The folder holds this prompt with other settings, from other arguments or another release."
    if call["model"] in models:
        return (
            "The folder holds recordings of this model for other prompts. Either the task differs, or they "
            "were made by another release of nsplan and its prompts have changed; that release replays them."
        )
    if models:
        return f"The folder holds recordings of other models: {', '.join(sorted(models))}."
    return "The folder holds no recordings."


def write(path: Path, call: dict[str, Any], reply: Reply) -> None:
    """Write the entry so that a reader sees all of it or none."""
    samples = [
        {"text": sample.text, "cut_off": sample.cut_off}
        | ({} if sample.tokens is None else {"tokens": [[t.text, t.logprob] for t in sample.tokens]})
        for sample in reply.samples
    ]
    body = {"samples": samples, "prompt_tokens": reply.prompt_tokens, "output_tokens": reply.output_tokens}
    _write_json(path, {**call, "reply": body})


def read_abilities(path: Path) -> Abilities | None:
    """The recorded abilities of a model, or None if there is no such file."""
    try:
        entry = json.loads(path.read_bytes())
        return Abilities(entry["grammars"], entry["parameters"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedEntryError(f"The cache entry {path} is damaged ({error!r}). Delete it.") from None


def write_abilities(path: Path, abilities: Abilities) -> None:
    _write_json(path, asdict(abilities))


def read_owner(path: Path) -> str:
    """The fingerprint of the model that the entries of format 1 belong to."""
    try:
        return str(json.loads(path.read_bytes())["fingerprint"])
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedEntryError(f"The cache entry {path} is damaged ({error!r}). Delete it.") from None


def write_owner(path: Path, fingerprint: str) -> None:
    _write_json(path, {"fingerprint": fingerprint})


def _write_json(path: Path, entry: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **entry}, indent=2, ensure_ascii=False)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        # Half a surrogate pair, which a token can be, becomes its JSON escape.
        temporary.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _message(message: Message) -> dict[str, Any]:
    images = [f"sha256:{sha256(image).hexdigest()}" for image in message.images]
    return {"role": message.role, "text": message.text, **({"images": images} if images else {})}


def _sample(data: dict[str, Any]) -> Sample:
    if not isinstance(data["text"], str):
        raise TypeError("a sample's text is not a string")
    tokens = tuple(Token(text, float(score)) for text, score in data["tokens"]) if "tokens" in data else None
    return Sample(data["text"], tokens, bool(data["cut_off"]))
