"""The embedded back end: torch and transformers in this process, imported on the first call."""

from nsplan.models.local.model import Local

__all__ = ["Local"]
