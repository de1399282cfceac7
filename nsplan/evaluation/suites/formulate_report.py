"""The tables of `nsplan bench formulate`."""

from __future__ import annotations

import statistics

from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.formulate_tasks import OUTCOMES, split_name
from nsplan.evaluation.tables import grouped, share, table

_NOTES = {
    "echo": "Control flow, not quality: a function answers with the true problem. "
    "A success is understood and unchanged, with no repair and no question to the user.",
    "everyday-rules": "A success is an rNN request not understood, or a cNN plan that keeps its rule.",
}
_HEADER = (
    *("method", "tasks", "split", "success", *OUTCOMES, "of which unfinished"),
    *("right after an answer", "no call", "one call", "median s", "worst s"),
)


def report(part: str, rows: list[Row]) -> str:
    sections = [_NOTES.get(part), _outcomes(rows), _warnings(rows)]
    return "\n\n".join(filter(None, sections))


def _outcomes(rows: list[Row]) -> str:
    rows = [{**row, "tasks": row["task"].split("/")[0]} for row in rows]
    groups = sorted(grouped(rows, "method", "tasks", "held_out").items())
    if len(grouped(rows, "tasks")) > 1:
        totals = [{**row, "tasks": "all"} for row in rows]
        groups += sorted(grouped(totals, "method", "tasks", "held_out").items())
    lines = [
        [method, tasks, split_name(held_out), *_figures(group)] for (method, tasks, held_out), group in groups
    ]
    return table(_HEADER, lines)


def _figures(rows: list[Row]) -> list[object]:
    seconds = [float(row["seconds"]) for row in rows if "seconds" in row]
    return [
        share(rows),
        *(sum(row.get("outcome") == outcome for row in rows) for outcome in OUTCOMES),
        sum(row.get("unfinished", False) for row in rows),
        sum(row.get("right_after_an_answer", False) for row in rows),
        *(_fraction([row.get("calls") == calls for row in rows]) for calls in (0, 1)),
        statistics.median(seconds) if seconds else None,
        max(seconds, default=None),
    ]


def _warnings(rows: list[Row]) -> str:
    """How often each kind fires. A problem counts as right or wrong even if an error had it refused."""
    lines = []
    for (held_out,), group in sorted(grouped([row for row in rows if "warnings" in row], "held_out").items()):
        columns = [
            [row["warnings"] for row in group if row["problem_is_right"] is verdict]
            for verdict in (True, False, None)
        ]
        for kind in sorted({kind for row in group for kind in row["warnings"]}):
            fired = (_fraction([kind in kinds for kinds in column]) for column in columns)
            lines.append([kind, split_name(held_out), *fired])
    header = ["warning or error", "split", "on right readings", "on wrong readings", "with no problem"]
    return table(header, lines) if lines else ""


def _fraction(cases: list[bool]) -> str:
    return f"{sum(cases)}/{len(cases)} ({sum(cases) / len(cases):.0%})" if cases else ""
