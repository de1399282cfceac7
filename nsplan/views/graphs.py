"""The graph of sampled plans that MCTS searched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from nsplan.events import SampledStep
from nsplan.views.rendering import render

_MAX_STEPS = 120
_COLUMN, _ROW = 190, 46


def sample_graph(steps: Sequence[SampledStep]) -> str:
    """States in rows, by their distance from the start."""
    depths = {0: 0}
    rows: dict[int, list[int]] = defaultdict(list, {0: [0]})
    steps = sorted(steps[:_MAX_STEPS], key=lambda step: step.source)
    for step in steps:
        if step.source in depths and step.target not in depths:
            depths[step.target] = depths[step.source] + 1
            rows[depths[step.target]].append(step.target)
    places = {
        state: (30 + _COLUMN * column, 16 + _ROW * depth)
        for depth, states in rows.items()
        for column, state in enumerate(states)
    }
    return render(
        "graph.svg",
        width=60 + _COLUMN * max(map(len, rows.values())),
        height=_ROW * len(rows),
        places=places,
        steps=[step for step in steps if step.source in places and step.target in places],
    )
