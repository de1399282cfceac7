"""Messages to token ids and pixels."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jinja2 import TemplateError
from PIL import Image, ImageOps
from tokenizers import Tokenizer

from nsplan.errors import ImageNotSupportedError, InputError
from nsplan.models.local.description import Description
from nsplan.models.local.template import SETTINGS, compile_template
from nsplan.models.protocol import Message

# A zero-width space inside a special token's name keeps the tokenizer from recognising it.
_BREAK = "\u200b"


@dataclass(frozen=True)
class Prompt:
    """Token ids, and whatever else the network needs for the images."""

    tokens: list[int]
    extras: dict[str, Any] = field(default_factory=dict)


class Prompter:
    """Applies a model's chat template, so that only the template can write special tokens."""

    def __init__(self, name: str, description: Description, processor: Any) -> None:
        self.name, self.processor, self.end = name, processor, description.ends[0]
        self.tokenizer = Tokenizer.from_str(description.tokenizer)
        source = None if processor else description.template
        self.template = compile_template(source, description.special_tokens) if source else None
        added = self.tokenizer.get_added_tokens_decoder()
        self.special_tokens = {index: token.content for index, token in added.items() if token.special}
        names = sorted(self.special_tokens.values(), key=len, reverse=True)
        self.special = re.compile(f"({'|'.join(map(re.escape, names)) or '(?!)'})")
        self.broken = re.compile("|".join(re.escape(_break(name)) for name in names) or "(?!)")

    def encode(self, messages: Sequence[Message], raw: bool = False) -> Prompt:
        if self.processor and not raw:
            return self._with_images(messages)
        if any(message.images for message in messages):
            raise ImageNotSupportedError(
                f"local:{self.name} cannot see images. Use a vision model, "
                "such as local:HuggingFaceTB/SmolVLM-256M-Instruct. Some others need: pip install torchvision"
            )
        if raw or not self.template:
            text = "\n\n".join(message.text for message in messages)
            return Prompt(self._ids(text, literal=True, framed=True) or [self.end])
        chat = [{"role": message.role, "content": self._escape(message.text)} for message in messages]
        text = self._render(partial(self.template.render, messages=chat))
        if not self.broken.search(text):
            return Prompt(self._ids(text, literal=False))
        tokens = []
        for index, piece in enumerate(self.special.split(text)):  # text and special tokens alternate
            restored = self.broken.sub(lambda found: found[0].replace(_BREAK, ""), piece)
            tokens += self._ids(restored, literal=index % 2 == 0)
        return Prompt(tokens)

    def _with_images(self, messages: Sequence[Message]) -> Prompt:
        chat = [
            {
                "role": message.role,
                "content": [{"type": "image"} for _ in message.images]
                + [{"type": "text", "text": self._escape(message.text)}],
            }
            for message in messages
        ]
        text = self._render(partial(self.processor.apply_chat_template, chat, tokenize=False, **SETTINGS))
        inputs = self.processor(
            text=[text],
            images=[images] if (images := [_open(data) for m in messages for data in m.images]) else None,
            add_special_tokens=not text.startswith(self.processor.tokenizer.bos_token or _BREAK),
            return_tensors="pt",
        )
        return Prompt(inputs.pop("input_ids")[0].tolist(), dict(inputs))

    def _render(self, render: Callable[[], str]) -> str:
        try:
            return render()
        except TemplateError as error:
            raise InputError(
                f"The chat template of local:{self.name} refuses the messages: {error}"
            ) from error

    def _escape(self, text: str) -> str:
        return self.special.sub(lambda found: _break(found[0]), text)

    def _ids(self, text: str, *, literal: bool, framed: bool = False) -> list[int]:
        """`literal` reads the names of special tokens as text. `framed` adds those that begin a document."""
        self.tokenizer.encode_special_tokens = literal
        return list(self.tokenizer.encode(text, add_special_tokens=framed).ids)


def _break(name: str) -> str:
    return name[0] + _BREAK + name[1:]


def _open(data: bytes) -> Image.Image:
    try:
        return ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError("An image could not be read. Give the content of a PNG or JPEG file.") from error
