"""How often the problem is the one that the words describe."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from nsplan.errors import InfrastructureError, InputError, PDDLError, ReplyCutOffError
from nsplan.evaluation.equivalence import is_same
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import (
    changed_orders,
    diagnose,
    dropped_bans,
    formulate_report,
    formulate_tasks,
    objectives,
)
from nsplan.evaluation.suites.counting import Counting
from nsplan.evaluation.suites.formulate_tasks import FormulationTask, tasks
from nsplan.evaluation.suites.outside import example_texts
from nsplan.language.asking import prompt
from nsplan.language.formulation import Formulation
from nsplan.language.replies import last_definition
from nsplan.models import Local, Message, Model, Request, resolve
from nsplan.models.protocol import complete_all
from nsplan.pddl import parse

_OWN_CASES = (dropped_bans, changed_orders, objectives)
PARTS = (*formulate_tasks.PARTS, *(part for module in (*_OWN_CASES, diagnose) for part in module.PARTS))

_VISION_MODEL = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
_PLAIN_TOKENS = 3000


def default_parts(settings: Settings) -> tuple[str, ...]:
    return formulate_tasks.PARTS if settings.split else PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part in diagnose.PARTS:
        if settings.split:
            raise InputError(f"the part '{part}' has no held-out tasks; run it without --split")
        yield from diagnose.cases(part, settings)
        return
    if own := next((module for module in _OWN_CASES if part in module.PARTS), None):
        yield from own.cases(part, settings)
        return
    for method, model_name, run in _methods(part, settings):
        for task in tasks(part, settings):
            key = {"part": part, "task": task.name, "method": method, "model": model_name}
            yield Case({**key, "held_out": task.held_out}, partial(_without_quoting, run, task))


def report(part: str, rows: list[Row]) -> str:
    own = next(
        (module for module in (diagnose, *_OWN_CASES) if part in module.PARTS),
        formulate_report,
    )
    return str(own.report(part, rows))


def _methods(part: str, settings: Settings) -> Iterator[tuple[str, str, Callable[[FormulationTask], Row]]]:
    if part == "echo":
        yield "nsplan", "the true problem", partial(_run_echo, timeout=settings.timeout)
        return
    model = resolve(settings.model or (_VISION_MODEL if part == "vilain" else None))
    if part != "plain":
        yield "nsplan", model.name, partial(run_task, model=model, timeout=settings.timeout)
        return
    yield "plain prompt", model.name, partial(_run_plain, model, settings)
    if isinstance(model, Local):
        stock = Local(model.source, tuned=False)
        yield "plain prompt, stock generate", model.name, partial(_run_plain, stock, settings)


def _without_quoting(run: Callable[[FormulationTask], Row], task: FormulationTask) -> Row:
    """Of a crash, keep only the kind: its message may quote the task, and rows hold no outside text."""
    try:
        return run(task)
    except InfrastructureError:
        raise
    except Exception as error:
        return {"success": False, "crash": type(error).__name__}


def run_task(task: FormulationTask, model: Model, timeout: float | None = None, **options: Any) -> Row:
    """Formulate the task, and measure the reading."""
    formulation, costs = _timed(model, partial(task.formulate, timeout=timeout, **options), timeout)
    row = _row(task, formulation, costs)
    if formulation.question and task.truth and (answer := task.answer_to(formulation)):
        after = formulation.answers.get(answer)
        if after is None:
            answers = iter([answer])
            after = task.formulate(model, timeout=timeout, ask=lambda _: next(answers, ""), **options)
        row["right_after_an_answer"] = task.outcome(after) == "correct"
    return row


def _run_echo(task: FormulationTask, timeout: float | None) -> Row:
    model = resolve(lambda _: str(task.truth))
    formulation, costs = _timed(model, partial(task.formulate, timeout=timeout, strategy="whole"), timeout)
    # A text that was read without the model may have names of its own; the model's reply must stay as it is.
    row = _row(replace(task, judge=is_same) if costs["calls"] else task, formulation, costs)
    return {**row, "success": row["success"] and not row["repairs"]}


def _run_plain(model: Model, settings: Settings, task: FormulationTask) -> Row:
    """The usual baseline: one example, the whole problem, and no check but the parser's."""
    data_set, domain, _ = task.name.split("/")
    example, answer = example_texts(settings.folder(data_set) / domain)
    message = Message("user", prompt("plain", example=example, answer=answer, task=task.text))

    def ask(model: Model) -> Formulation:
        request = Request((message,), temperature=0, max_tokens=_PLAIN_TOKENS, allow_cut_off=True)
        try:
            text = last_definition(complete_all(model, [request])[0].text, "problem") or ""
            return Formulation(parse(task.folder.domain, text, strict=True))
        except PDDLError:
            return Formulation(None)

    return _row(task, *_timed(model, ask))


def _timed(
    model: Model, read: Callable[[Model], Formulation], timeout: float | None = None
) -> tuple[Formulation, Row]:
    """The reading and what it cost, apart from loading the model."""
    if isinstance(model, Local):
        model.load()
    counting, started = Counting(model), time.monotonic()
    try:
        formulation, is_cut_off = read(counting), False
    except ReplyCutOffError:
        formulation, is_cut_off = Formulation(None), True
    seconds = time.monotonic() - started
    is_late = timeout is not None and seconds >= timeout and not formulation.understood
    return formulation, {
        "seconds": round(seconds, 3),
        "unfinished": is_cut_off or is_late,
        "calls": counting.calls,
        "prompt_tokens": counting.prompt_tokens,
        "output_tokens": counting.output_tokens,
    }


def _row(task: FormulationTask, formulation: Formulation, costs: Row) -> Row:
    outcome, problem = task.outcome(formulation), formulation.problem
    origins = (*formulation.origins.values(), *formulation.goal_origins.values())
    return {
        # Running out of time or tokens is no judgement that the task should be refused.
        "success": task.succeeds(outcome) and not costs["unfinished"],
        "outcome": outcome,
        "problem_is_right": None if problem is None else task.is_right(problem),
        "warnings": sorted({finding.kind or "other" for finding in formulation.warnings}),
        "repairs": len(formulation.repairs),
        "facts_by": Counter(origin.reader or origin.source for origin in origins),
        **costs,
    }
