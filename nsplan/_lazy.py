"""Imports that wait: names whose modules load on first use, and packages that come with an extra."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from nsplan.errors import MissingExtraError


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(extra, purpose) from error


def exports(
    namespace: dict[str, Any], modules: Mapping[str, str], optional: Collection[str] = ()
) -> Callable[[str], Any]:
    """A module's `__getattr__`. A name that maps to "" is a submodule.

    The `optional` names need an extra. They are not listed, since `help` would load them and fail.
    """
    package = namespace["__name__"]

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{modules[name] or name}")
        namespace[name] = getattr(module, name) if modules[name] else module
        return namespace[name]

    namespace["__dir__"] = lambda: sorted({*namespace, *modules.keys() - optional})
    return load
