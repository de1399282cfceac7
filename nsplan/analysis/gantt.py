"""A Gantt chart as SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nsplan.markup import Svg

_PALETTE = "#8dd3c7", "#fdb462", "#bebada", "#d9d9d9", "#fb8072", "#80b1d3", "#b3de69", "#fccde5"
_WIDTH, _ROW, _LETTER = 820, 26, 7


class Bar(NamedTuple):
    start: float
    end: float
    kind: str
    title: str


def gantt(rows: Mapping[str, Sequence[Bar]]) -> str:
    bars = [bar for row in rows.values() for bar in row]
    kinds = {kind: _PALETTE[n % len(_PALETTE)] for n, kind in enumerate(dict.fromkeys(b.kind for b in bars))}
    left, end = 12 + _LETTER * max(map(len, rows), default=0), max((bar.end for bar in bars), default=0) or 1
    scale, bottom = _WIDTH / end, _ROW * len(rows) + 4
    svg = Svg(left + _WIDTH + 20, bottom + 46)
    unit = 10 ** math.floor(math.log10(end / 2))
    for tick in range(int(end / unit) + 1):
        x = left + tick * unit * scale
        svg.add("line", x1=x, x2=x, y1=0, y2=bottom, stroke="#eee")
        svg.add("text", f"{tick * unit:g}", x=x, y=bottom + 13, text_anchor="middle")
    for index, (name, row) in enumerate(rows.items()):
        y = 4 + index * _ROW
        svg.add("text", name, x=4, y=y + 15)
        for bar in row:
            x, width = left + bar.start * scale, max((bar.end - bar.start) * scale - 1, 1)
            svg.add("rect", title=bar.title, x=x, y=y, width=width, height=_ROW - 4, fill=kinds[bar.kind])
            if width > 3 * _LETTER:
                svg.add("text", bar.kind[: int(width / _LETTER)], x=x + 3, y=y + 15)
    x = left
    for kind, colour in kinds.items():
        svg.add("rect", x=x, y=bottom + 25, width=12, height=12, fill=colour)
        svg.add("text", kind, x=x + 16, y=bottom + 35)
        x += 32 + _LETTER * len(kind)
    return str(svg)
