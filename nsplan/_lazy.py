"""Lets a package export names whose modules load on first use."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def exports(namespace: dict[str, Any], modules: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. A name that maps to "" is a submodule."""
    package = namespace["__name__"]

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{modules[name] or name}")
        namespace[name] = getattr(module, name) if modules[name] else module
        return namespace[name]

    namespace["__dir__"] = lambda: sorted({*namespace, *modules})
    return load
