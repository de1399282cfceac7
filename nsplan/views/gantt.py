"""A schedule as a Gantt chart."""

from __future__ import annotations

import math
from itertools import cycle

from nsplan.analysis.scheduling import Booking, Schedule, lanes
from nsplan.views.rendering import render

_PALETTE = "#8dd3c7", "#fdb462", "#bebada", "#d9d9d9", "#fb8072", "#80b1d3", "#b3de69", "#fccde5"


def gantt_chart(schedule: Schedule) -> str:
    """A row for each agent, and further rows where its steps overlap."""
    rows: dict[str, list[Booking]] = {
        f"{agent} ({number})" if number > 1 else agent: lane
        for agent, timeline in schedule.timelines.items()
        for number, lane in enumerate(lanes(timeline), 1)
    }
    bookings = [booking for row in rows.values() for booking in row]
    actions = dict.fromkeys(booking.step.name for booking in bookings)
    end = max((booking.end for booking in bookings), default=0) or 1
    unit = 10 ** math.floor(math.log10(end / 2))
    return render(
        "gantt.svg",
        rows=rows,
        colours=dict(zip(actions, cycle(_PALETTE))),
        end=end,
        ticks=[number * unit for number in range(int(end / unit) + 1)],
    )
