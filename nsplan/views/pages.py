"""The page that a notebook shows for each kind of value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from nsplan.analysis.diagnosis import Findings
from nsplan.analysis.scheduling import Schedule
from nsplan.evaluation.report import Report
from nsplan.execution.episode import Episode
from nsplan.execution.frames import gif
from nsplan.language.formulation import Formulation
from nsplan.learning.result import DomainResult
from nsplan.pddl import Problem, Verdict
from nsplan.pddl.formulas import conjuncts
from nsplan.result import Result
from nsplan.views.gantt import gantt_chart
from nsplan.views.graphs import sample_graph
from nsplan.views.rendering import image_address, render
from nsplan.worlds.warehouse import Solution
from nsplan.zero_shot import ZeroShotPlan

K = TypeVar("K")
V = TypeVar("V")

_MAX_GRAPHS = 6


def page(value: object) -> str:
    match value:
        case Problem():
            return render(
                "problem.html",
                problem=value,
                objects=_grouped((kind, name) for name, kind in value.objects.items()),
                facts=_grouped((atom.predicate, atom) for atom in value.sorted_init),
                goals=conjuncts(value.goal),
            )
        case Findings():
            return render("findings.html", findings=value)
        case Formulation():
            return render("formulation.html", formulation=value, readings=_readings(value))
        case Result():
            graphs = [event.links for event in value.events if event.links][:_MAX_GRAPHS]
            return render(
                "result.html",
                result=value,
                title=_title(value),
                readings=_readings(value.formulation),
                chart=_chart(value.schedule) if value.plan and value.schedule else "",
                graphs=[image_address(sample_graph(steps).encode()) for steps in graphs],
            )
        case Episode():
            film = image_address(gif(value.frames), "gif") if value.frames else ""
            readings = _readings(value.formulation)
            return render("episode.html", episode=value, title=_title(value), film=film, readings=readings)
        case Schedule():
            return render("page.html", title=_title(value), picture=_chart(value))
        case Solution() if value.schedule:
            return page(value.schedule)
        case Solution() | Verdict():
            return render("page.html", title=value.message)
        case DomainResult():
            return render("domain.html", result=value, title=_title(value))
        case ZeroShotPlan():
            choices = [list(vars(choice).values()) for choice in value.choices]
            return render("zero_shot.html", plan=value, choices=choices)
        case Report():
            header, rows = value._summary(())
            return render("report.html", report=value, header=header, rows=rows)
    raise TypeError(f"there is no page for a {type(value).__name__}")


def _title(value: object) -> str:
    return repr(value).removeprefix("<").removesuffix(">")


def _chart(schedule: Schedule) -> str:
    return image_address(gantt_chart(schedule).encode())


def _readings(formulation: Formulation | None) -> dict[tuple[str, object], list[object]]:
    """The facts of each part of the problem, by where they came from."""
    parts = formulation.parts() if formulation else {}
    return _grouped(((part, origin), fact) for part, facts in parts.items() for fact, origin in facts.items())


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
