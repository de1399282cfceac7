"""From whatever a user passes as `model=` to a `Model`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TypeAlias

from nsplan.errors import InputError
from nsplan.models.function import FunctionModel
from nsplan.models.protocol import Model

EMBEDDED = "local:HuggingFaceTB/SmolLM3-3B"

ModelLike: TypeAlias = str | Model | Callable[..., str] | None


def resolve(model: ModelLike = None) -> Model:
    """The model that a string, function or model stands for. None means NSPLAN_MODEL, else `EMBEDDED`.

    Nothing is loaded or contacted until the model is first asked.

    A function gets the chat as one text, once for each sample, and a list of bytes if it has a parameter
    `images`. Of a request's settings only `stop` and `timeout` apply, and time is checked between calls.
    Its exceptions are wrapped in `ModelError`.
    """
    if model is None:
        return _named(os.environ.get("NSPLAN_MODEL", "").strip() or EMBEDDED, "NSPLAN_MODEL")
    if isinstance(model, str):
        return _named(model, "The model")
    if isinstance(model, type):
        raise InputError(f"The model is the class {model.__name__}. Pass an instance: {model.__name__}(...).")
    if isinstance(model, Model):
        return model
    if callable(model):
        return FunctionModel(model)
    raise InputError(
        f"An object of type {type(model).__name__} is not a model. Pass a string such as 'ollama:qwen3:8b', "
        "a function from str to str, or an object with `name` and `complete(request)`."
    )


def _named(text: str, origin: str) -> Model:
    from nsplan import models

    back_end, _, name = (part.strip() for part in text.partition(":"))
    if name and "://" not in text:
        match back_end.lower():
            case "openai":
                return models.OpenAI(name)
            case "anthropic":
                return models.Anthropic(name)
            case "gemini":
                return models.Gemini(name)
            case "ollama":
                return models.Ollama(name)
            case "local":
                return models.Local(name)
    # A URL or a key pasted in the wrong place must not be repeated.
    found = repr(text) if re.fullmatch(r"(?!sk-|AIza|AQ\.)[\w.:/ -]{0,60}", text) else "something else"
    raise InputError(
        f"{origin} must be 'openai:NAME', 'anthropic:NAME', 'gemini:NAME', 'ollama:NAME' or 'local:NAME', "
        f"but is {found}. For example: 'ollama:qwen3:8b'. A server's address goes in OPENAI_BASE_URL, "
        "ANTHROPIC_BASE_URL, GOOGLE_GEMINI_BASE_URL or OLLAMA_HOST."
    )
