"""The graph of sampled plans that MCTS searched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from nsplan.views.rendering import render

# The numbers of two states, the step between them, and whether the plan takes it.
_Edge = tuple[int, int, str, bool]

_MAX_STEPS = 120
_COLUMN, _ROW = 190, 46


def sample_graph(edges: Sequence[_Edge]) -> str:
    """States in rows, by their distance from the start."""
    depths = {0: 0}
    rows: dict[int, list[int]] = defaultdict(list, {0: [0]})
    edges = sorted(edges[:_MAX_STEPS], key=lambda edge: edge[0])
    for source, target, _, _ in edges:
        if source in depths and target not in depths:
            depths[target] = depths[source] + 1
            rows[depths[target]].append(target)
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
        steps=[edge for edge in edges if edge[0] in places and edge[1] in places],
    )
