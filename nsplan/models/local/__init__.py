"""The embedded back end: ONNX Runtime or transformers in this process, imported on the first call."""

from nsplan.models.local.model import Local

__all__ = ["Local"]
