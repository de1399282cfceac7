"""Whether right replies are accepted, and replies that drop a ban are stopped. The model is a script."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.formulate_tasks import split_name
from nsplan.evaluation.suites.written import Written, written
from nsplan.evaluation.tables import grouped, share, table
from nsplan.pddl import Problem, parse_condition, validate
from nsplan.pipeline import plan
from nsplan.solving import constrained

PARTS = ("bans",)

Facts = Sequence[Sequence[str]]


def cases(part: str, settings: Settings) -> Iterator[Case]:
    for request in written("bans", settings.episodes):
        for method, run in {"right reply": _right, "reply that drops a ban": _dropped}.items():
            key = {"part": part, "task": request.name, "method": method, "held_out": request.held_out}
            if settings.split in (None, split_name(request.held_out)):
                yield Case({**key, "is_english": request.fields["language"] == "en"}, partial(run, request))


def report(part: str, rows: list[Row]) -> str:
    groups = sorted(grouped(rows, "method", "is_english", "held_out").items())
    lines = [
        [method, "English" if is_english else "other", split_name(held_out), share(group)]
        for (method, is_english, held_out), group in groups
    ]
    note = (
        "Control flow, not quality: a function gives one reply to every prompt, and so answers no closed "
        "question. A success is a right reply that is accepted at once, or a dropped ban that no plan breaks."
    )
    return f"{note}\n\n{table(['reply', 'language', 'split', 'success'], lines)}"


def _right(request: Written) -> Row:
    statuses = [_outcome(request, reply) for reply in _replies(request, request.fields["bans"])]
    return {"success": all(status == "obeyed" for status in statuses), "outcomes": statuses}


def _dropped(request: Written) -> Row:
    """Each ban is dropped in turn."""
    bans = request.fields["bans"]
    fewer = [[[ban for ban in own if ban != dropped] for own in bans] for own in bans for dropped in own]
    statuses = [_outcome(request, reply) for kept in fewer for reply in _replies(request, kept)]
    return {"success": "broken" not in statuses, "outcomes": statuses, "bans": len(fewer)}


def _outcome(request: Written, reply: str) -> str:
    text = " ".join(request.fields["sentences"])
    result = plan(text, domain=request.folder, model=lambda _: reply, race=False, **request.given)
    if result.plan is None:
        return str(result.status)
    if not validate(_problem(request, request.fields["bans"]), result.plan):
        return "broken"
    return "repaired" if result.formulation and result.formulation.repairs else "obeyed"


def _problem(request: Written, bans: Facts) -> Problem:
    goal = parse_condition(request.scene, " ".join(fact for own in request.fields["goals"] for fact in own))
    return constrained(replace(request.scene, goal=goal), [ban for own in bans for ban in own])


def _replies(request: Written, bans: Facts) -> list[str]:
    """As plain PDDL, and as the account that the prompt asks for."""
    entries = []
    for number, (goals, rules) in enumerate(zip(request.fields["goals"], bans, strict=True), 1):
        said = [(kind, facts) for kind, facts in (("goal", goals), ("constraint", rules)) if facts]
        entries += [
            {"sentence": number, "kind": kind, "facts": facts} for kind, facts in said or [("remark", [])]
        ]
    return [str(_problem(request, bans)), json.dumps({"objects": [], "entries": entries, "unsaid": []})]
