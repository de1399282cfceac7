"""Tables of rows."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from nsplan.evaluation.store import Row

_Z = 1.959964


def grouped(rows: Iterable[Row], *fields: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        values = (row.get(field) for field in fields)
        groups[tuple(str(value) if isinstance(value, list | dict) else value for value in values)].append(row)
    return groups


def interval(successes: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate."""
    centre, scale = successes + _Z**2 / 2, count + _Z**2
    spread = _Z * math.sqrt(successes * (count - successes) / max(count, 1) + _Z**2 / 4)
    return max(0, (centre - spread) / scale), min(1, (centre + spread) / scale)


def share(rows: Sequence[Row], field: str = "success") -> str:
    """How many of the rows are successes, with the interval, and with crashes counted apart."""
    successes, crashes = sum(bool(row.get(field)) for row in rows), sum("crash" in row for row in rows)
    low, high = interval(successes, len(rows))
    return f"{successes}/{len(rows)} ({100 * low:.0f}-{high:.0%})" + f", {crashes} crashed" * bool(crashes)


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """A Markdown table with aligned columns."""
    cells = [[_cell(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in [header, rule, *cells])


def _cell(value: object) -> str:
    text = f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)
    return " ".join(text.replace("|", "\\|").replace("<", "&lt;").split())
