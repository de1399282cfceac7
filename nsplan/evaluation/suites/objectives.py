"""Whether a plan from words is as good, by the objective that they state, as one from the true problem."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.formulate_tasks import split_name
from nsplan.evaluation.suites.written import Written, written
from nsplan.evaluation.tables import grouped, table
from nsplan.models import Model, resolve
from nsplan.pddl import Plan, Problem, parse_condition, parse_metric, parse_preferences, validate
from nsplan.pipeline import plan
from nsplan.solving import constrained, solve

PARTS = ("objectives",)

_OUTCOMES = ("as good", "worse", "invalid", "no plan")
_IMPROVING_SECONDS = 2
# Two plans of the same steps may leave other gaps between them.
_TOLERANCE = 0.05


def cases(part: str, settings: Settings) -> Iterator[Case]:
    """Whole domains are held out."""
    requests, model = list(written("objectives", settings.episodes)), resolve(settings.model)
    domains = list(dict.fromkeys(request.folder.domain.name for request in requests))
    for request in requests:
        held_out = (domains.index(request.folder.domain.name) + 1) % HELD_OUT_EVERY == 0
        if settings.split in (None, split_name(held_out)):
            key = {"part": part, "task": request.name, "method": "nsplan", "model": model.name}
            yield Case({**key, "held_out": held_out}, partial(_run, request, model))


def report(part: str, rows: list[Row]) -> str:
    lines = [
        [
            model,
            split_name(held_out),
            *map(Counter(row.get("outcome") for row in group).__getitem__, _OUTCOMES),
            sum(row.get("blind") == "as good" for row in group),
        ]
        for (model, held_out), group in sorted(grouped(rows, "model", "held_out").items())
    ]
    return table(["model", "split", *_OUTCOMES, "as good with no objective"], lines)


def _run(request: Written, model: Model) -> Row:
    fields = request.fields
    hard = replace(request.scene, goal=parse_condition(request.scene, fields["goal"]))
    hard = constrained(hard, fields["constraints"])
    truth = replace(hard, preferences=parse_preferences(hard, fields["preferences"]))
    if fields["metric"]:
        truth = replace(truth, metric=parse_metric(truth, fields["metric"]))
    judge = partial(_outcome, truth, solve(truth, race=False, improve=_IMPROVING_SECONDS).plan)
    result = plan(fields["text"], domain=request.folder, model=model, race=False, **request.given)
    outcome, blind = judge(result.plan), judge(solve(hard, race=False).plan)
    return {"success": outcome == "as good", "outcome": outcome, "blind": blind, "status": str(result.status)}


def _outcome(truth: Problem, best: Plan | None, found: Plan | None) -> str:
    if found is None:
        return "no plan"
    if not (verdict := validate(truth, found)):
        return "invalid"
    if truth.metric is None or best is None:
        return "as good"
    sign, costs = -1 if truth.metric.is_maximized else 1, (verdict.cost, validate(truth, best).cost)
    own, least = (math.inf if cost is None else sign * cost for cost in costs)
    return "as good" if own <= least + _TOLERANCE else "worse"
