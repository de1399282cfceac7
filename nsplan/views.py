"""How results show themselves in a notebook."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nsplan.markup import Html, Svg, code, image, join, page, section, table, tinted

if TYPE_CHECKING:
    from nsplan.budget import Event, Link
    from nsplan.errors import Finding
    from nsplan.execution import Episode
    from nsplan.language.formulation import Formulation, Repair
    from nsplan.pddl import Problem
    from nsplan.result import Result

_MAX_GRAPHS = 6
_MAX_LINKS = 120
_MAX_FACTS = 400


def _listing(values: Iterable[object], separator: str = " ") -> Html:
    texts = list(map(str, values))
    more = [f"and {len(texts) - _MAX_FACTS} more"] * (len(texts) > _MAX_FACTS)
    return code(separator.join([*texts[:_MAX_FACTS], *more]))


def of_problem(problem: Problem, goals: Iterable[object]) -> Html:
    objects, facts = defaultdict(list), defaultdict(list)
    for name, kind in problem.objects.items():
        objects[kind].append(name)
    for atom in problem.sorted_init:
        facts[atom.predicate].append(atom)
    return page(
        f"Problem {problem.name}, in {problem.domain.name}",
        table(["type", "objects"], [[kind, _listing(names)] for kind, names in objects.items()]),
        table(["predicate", "true at the start"], [[name, _listing(atoms)] for name, atoms in facts.items()]),
        table(["goal"], [[_listing(goals)]]),
        _findings(problem.warnings),
    )


def of_findings(findings: Sequence[Finding]) -> Html:
    return page(f"Findings: {len(findings) or 'none'}", _findings(findings))


def _findings(findings: Sequence[Finding]) -> Html:
    rows = [[tinted(f.severity, f.severity), f"line {f.line}" * bool(f.line), f.message] for f in findings]
    return table(["finding", "", ""], rows)


def of_formulation(formulation: Formulation) -> Html:
    title = "Understood" if formulation.understood else f"Not understood: {formulation.message}"
    return page(title, _understanding(formulation), _findings(formulation.warnings))


def _understanding(formulation: Formulation) -> Html:
    groups = defaultdict(list)
    for part, origins in formulation.parts().items():
        for fact, origin in origins.items():
            groups[part, origin].append(fact)
    rows = [[part, origin, _listing(facts)] for (part, origin), facts in groups.items()]
    return join(
        section("What the model saw", code(formulation.description)),
        table(["", "from", "facts"], rows),
        table(["repaired because", "change"], [[r.reason, _difference(r)] for r in formulation.repairs]),
    )


def _difference(repair: Repair) -> Html:
    sides = {"": (repair.removed, repair.added), "goal ": (repair.goal_removed, repair.goal_added)}
    lines = [
        tinted(kind, f"{sign} {part}{fact}")
        for part, changes in sides.items()
        for kind, sign, facts in zip(("removed", "added"), "-+", changes, strict=True)
        for fact in facts[:_MAX_FACTS]
    ]
    return join(*lines, separator="\n") or join("none")


def of_result(result: Result) -> Html:
    subgoals = [
        [_listing([s.goal]), s.planner, f"{1000 * s.seconds:.1f}", _listing(s.plan, "\n")]
        for s in result.subgoals
    ]
    graphs = [_graph(event.links) for event in result.events if event.links][:_MAX_GRAPHS]
    return page(
        repr(result)[1:-1],
        section("What was understood", _understanding(result.formulation), True)
        if result.formulation
        else "",
        _findings(result.warnings),
        section("Schedule", _schedule(result), True),
        section("Plan", table(["subgoal", "planner", "ms", "steps"], subgoals), len(subgoals) <= 12),
        section("Sampled plans (the path taken is green)", join(*graphs), True),
        section("Stages", _events(result.events)),
    )


def _schedule(result: Result) -> Html:
    if not (result.plan and result.schedule):
        return join()
    chart = image(result.schedule.gantt().encode(), "svg+xml")
    return join(chart, table(["start: step [duration]"], [[_listing(str(result.plan).splitlines(), "\n")]]))


def _events(events: Sequence[Event]) -> Html:
    rows = [[e.stage, e.detail, e.seconds, e.prompt_tokens + e.output_tokens or ""] for e in events]
    return table(["stage", "", "s", "tokens"], rows)


def _graph(links: Sequence[Link]) -> Html:
    """States in rows, by their distance from the start."""
    depths, rows = {0: 0}, defaultdict[int, list[int]](list, {0: [0]})
    links = sorted(links[:_MAX_LINKS], key=lambda link: link.source)
    for link in links:
        if link.source in depths and link.target not in depths:
            depths[link.target] = depths[link.source] + 1
            rows[depths[link.target]].append(link.target)
    places = {s: (30 + 190 * n, 16 + 46 * depth) for depth, row in rows.items() for n, s in enumerate(row)}
    svg = Svg(60 + 190 * max(map(len, rows.values())), 46 * len(rows))
    for link in (link for link in links if link.source in places and link.target in places):
        (x1, y1), (x2, y2) = places[link.source], places[link.target]
        colour = "#2a2" if link.is_taken else "#bbb"
        svg.add("line", title=link.step, x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=2)
        if y2 > y1:
            svg.add("text", re.sub(r"(?<=^.{25}).{2,}", "…", link.step), x=(x1 + 3 * x2) / 4 + 8, y=y2 - 12)
    for x, y in places.values():
        svg.add("circle", cx=x, cy=y, r=5, fill="#444")
    return image(str(svg).encode(), "svg+xml")


def of_episode(episode: Episode, film: bytes) -> Html:
    formulation = episode.formulation
    return page(
        repr(episode)[1:-1],
        image(film, "gif") if film else "",
        section("What was understood", _understanding(formulation)) if formulation else "",
        section("What happened", table(["", ""], [[e.stage, e.detail] for e in episode.events]), True),
    )
