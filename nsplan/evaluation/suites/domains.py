"""Domains that are learned, mended or drafted. Each kind of part is a module of its own."""

from __future__ import annotations

from collections.abc import Iterator

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import drafted, learned, mending

_MODULES = {part: module for module in (learned, mending, drafted) for part in module.PARTS}
PARTS = tuple(_MODULES)


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    yield from _MODULES[part].cases(part, settings)


def report(part: str, rows: list[Row]) -> str:
    return str(_MODULES[part].report(part, rows))
