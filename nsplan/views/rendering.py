"""Fills in the templates. Every value is escaped, so that users' and models' text stays text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from jinja2 import Environment

K = TypeVar("K")
V = TypeVar("V")


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


def title_of(value: object) -> str:
    return repr(value).removeprefix("<").removesuffix(">")


def image_address(content: bytes, kind: str = "svg+xml") -> str:
    """An SVG that is shown through such an address can run no script."""
    import base64

    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


@cache
def _environment() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow, and seldom needed.

    return Environment(
        loader=PackageLoader("nsplan.views"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _shown(value: object) -> object:
    if value is None:
        return ""
    return f"{value:.2f}" if isinstance(value, float) else value
