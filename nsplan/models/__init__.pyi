from .abilities import Abilities
from .cached import Cached
from .local import Local
from .ollama import Ollama
from .openai import OpenAI
from .protocol import Message, Model, Reply, Request, Sample, Token
from .recorded import Recorded
from .resolution import EMBEDDED, ModelLike, resolve
from .scripted import Scripted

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
