"""Bars of time as a Gantt chart."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import NamedTuple

from nsplan.views.rendering import render

# By this a chart from an earlier run is told from the user's own drawing.
SIGNATURE = "drawn-by-nsplan"
_PALETTE = "#8dd3c7", "#fdb462", "#bebada", "#d9d9d9", "#fb8072", "#80b1d3", "#b3de69", "#fccde5"


class Bar(NamedTuple):
    """Bars of one `kind` have one colour. `title` shows under the pointer.

    The `planned` start and end are drawn beneath it, and a `mark`, "failed" or "cancelled", outlines it.
    """

    kind: str
    title: str
    start: float
    end: float
    planned: tuple[float, float] | None = None
    mark: str = ""


def gantt_chart(timelines: Mapping[str, Iterable[Bar]]) -> str:
    """A row for each timeline, and further rows where its bars overlap."""
    rows = [
        (f"{name} ({number})" if number > 1 else name, lane)
        for name, timeline in timelines.items()
        for number, lane in enumerate(_lanes(timeline), 1)
    ]
    bars = [bar for _, row in rows for bar in row]
    end = max((time for bar in bars for time in (bar.end, *(bar.planned or ()))), default=0) or 1
    unit = 10 ** math.floor(math.log10(end / 2))
    return render(
        "gantt.svg",
        rows=rows,
        signature=SIGNATURE,
        has_plan=any(bar.planned for bar in bars),
        colours=dict(zip(dict.fromkeys(bar.kind for bar in bars), cycle(_PALETTE))),
        end=end,
        ticks=[number * unit for number in range(int(end / unit) + 1)],
    )


def _lanes(timeline: Iterable[Bar]) -> list[list[Bar]]:
    lanes: list[list[Bar]] = [[]]
    for bar in timeline:
        lane = next((lane for lane in lanes if not lane or lane[-1].end <= bar.start), None)
        if lane is None:
            lanes.append([bar])
        else:
            lane.append(bar)
    return lanes
