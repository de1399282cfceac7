"""Has a model describe a picture."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import Any

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.files import PathLike, read_bytes
from nsplan.language.asking import fragment, prompt, reply_to
from nsplan.language.task import TaskText
from nsplan.models import Message, Model, Request
from nsplan.models.abilities import abilities_of
from nsplan.pddl import Atom

# A path, the content of a file, or a Pillow image.
ImageLike = PathLike | bytes | Any

_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
# Small models go round in circles when they are left to run.
_SMALL_MODEL_TOKENS = 120


def image_bytes(image: ImageLike) -> bytes:
    if hasattr(image, "save"):
        image.save(buffer := io.BytesIO(), format="PNG")
        return buffer.getvalue()
    if not isinstance(image, bytes | PathLike):
        raise InputError(f"an image is a path, a file's bytes or a Pillow image, not {type(image).__name__}")
    content = image if isinstance(image, bytes) else read_bytes(image)
    if not content.startswith(_SIGNATURES):
        raise InputError(
            f"{'the image' if isinstance(image, bytes) else image} is not a PNG, JPEG, GIF or WebP file"
        )
    return content


def described(task: TaskText, image: bytes, model: Model, budget: Budget) -> TaskText:
    """The task with its picture, and the model's description of it."""
    vocabulary = task.vocabulary
    forms = [
        vocabulary.say(Atom(name, tuple(f"<{p.types[0]}>" for p in task.domain.predicates[name])))
        for name in vocabulary.phrases
        if name not in task.domain.derived
    ]
    purpose = task.request.strip() or fragment("any_request")
    text = prompt("describe", request=purpose, forms="; ".join(forms))
    small = abilities_of(model).is_small
    request = Request(
        (Message("user", text, (image,)),),
        temperature=0,
        max_tokens=_SMALL_MODEL_TOKENS if small else None,
        allow_cut_off=small,
    )
    with budget.journal.stage("describe"):
        description = reply_to(model, request, budget).strip()
    return replace(task, image=image, description=description)
