"""Neuro-symbolic planning: English or a picture in, a validated plan out."""

import lazy_loader

__version__ = "0.2.0"

# __init__.pyi lists the names. Each loads on first use.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
_PACKAGES = {
    "domains",
    "errors",
    "evaluation",
    "execution",
    "generators",
    "models",
    "pddl",
    "planners",
    "worlds",
}
_NEED_AN_EXTRA = {"interop", "perception"}
__all__ = sorted({*_names} - _PACKAGES - _NEED_AN_EXTRA)


def __dir__() -> list[str]:
    # `help` loads every name that is listed here, and would fail on a missing extra.
    return sorted({*globals(), *_names} - _NEED_AN_EXTRA)
