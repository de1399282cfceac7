"""An episode's steps as the rows of a Gantt chart."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from nsplan.execution.robot.outcomes import Outcome
from nsplan.pddl import Step
from nsplan.views.gantt import Bar


def bar_of(step: Step, outcome: Outcome, is_cancelled: bool, times: Sequence[float]) -> Bar:
    start, end, planned_start, planned_end = times
    mark = "" if outcome.ok else "cancelled" if is_cancelled else "failed"
    title = f"{step} {start:g} to {end:g}, planned {planned_start:g} to {planned_end:g}"
    if mark:
        # A driver's message may hold control characters, which XML does not allow.
        title += "; " + "".join(c if c.isprintable() else " " for c in outcome.message or mark)
    return Bar(step.name, title, start, end, (planned_start, planned_end), mark)


def timelines(bars: Iterable[tuple[Step, Bar]]) -> dict[str, list[Bar]]:
    """A step's row is its first argument, which is mostly who acts or what is worked on; else its action."""
    rows: dict[str, list[Bar]] = {}
    for step, bar in sorted(bars, key=lambda pair: pair[1].start):
        rows.setdefault(step.args[0] if step.args else step.name, []).append(bar)
    return rows
