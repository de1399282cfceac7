from .abilities import Abilities
from .anthropic import Anthropic
from .cached import Cached
from .gemini import Gemini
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
    "Anthropic",
    "Cached",
    "Gemini",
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
