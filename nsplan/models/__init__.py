"""Language models: one protocol, three back ends, a scripted model and a disk cache."""

from importlib import import_module
from typing import TYPE_CHECKING

from nsplan.models.abilities import Abilities
from nsplan.models.protocol import Message, Model, Reply, Request, Sample, Token
from nsplan.models.recorded import Recorded
from nsplan.models.resolution import EMBEDDED, ModelLike, resolve

__all__ = [
    "EMBEDDED",
    "Abilities",
    "Cached",
    "Local",
    "Message",
    "Model",
    "ModelLike",
    "Ollama",
    "OpenAI",
    "Recorded",
    "Reply",
    "Request",
    "Sample",
    "Scripted",
    "Token",
    "resolve",
]

if TYPE_CHECKING:
    from nsplan.models.cached import Cached
    from nsplan.models.local import Local
    from nsplan.models.ollama import Ollama
    from nsplan.models.openai import OpenAI
    from nsplan.models.scripted import Scripted
else:

    def __getattr__(name: str) -> type:
        # A run uses one back end at most, so each class's module loads when it is first named.
        if name in __all__:
            return getattr(import_module(f"{__name__}.{name.lower()}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
