"""How often the problem is the one that the words describe."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import PDDLError, ReplyCutOffError
from nsplan.evaluation.equivalence import is_equivalent
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import diagnose
from nsplan.evaluation.suites.outside import Sample, samples
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text
from nsplan.language.asking import prompt
from nsplan.language.formulation import Formulation
from nsplan.language.replies import last_problem
from nsplan.models import Local, Message, Model, Request, resolve
from nsplan.pddl import Problem, parse
from nsplan.pipeline import Options, start

PARTS = ("llm-p", "natural", "vilain", *diagnose.PARTS)

_VISION_MODEL = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
_OUTCOMES = ("correct", "wrong with a warning", "wrong in silence", "refused")
_REPAIRS = 4
_PLAIN_TOKENS = 3000


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part in diagnose.PARTS:
        yield from diagnose.cases(part, settings)
    else:
        model = resolve(settings.model or (_VISION_MODEL if part == "vilain" else None))
        methods = {"nsplan": partial(_run_ours, model, settings)}
        if part != "vilain":
            methods["plain prompt"] = partial(_run_plain, model)
            if isinstance(model, Local):
                methods["plain prompt, stock generate"] = partial(
                    _run_plain, Local(model.name.partition(":")[2], tuned=False)
                )
        for method, run in methods.items():
            for sample in samples(part, settings):
                yield Case(
                    {"part": part, "task": sample.name, "method": method, "model": model.name},
                    partial(run, sample),
                )


def _outcome(sample: Sample, formulation: Formulation) -> str:
    if formulation.problem is None or not formulation.understood:
        return "refused"
    if is_equivalent(formulation.problem, sample.truth, sample.text):
        return "correct"
    return "wrong with a warning" if _is_loud(formulation) else "wrong in silence"


def _is_loud(formulation: Formulation) -> bool:
    # Most prose has an idle sentence, so reporting one does not count as a warning about the problem.
    return any(finding.kind != "unused-sentence" for finding in formulation.warnings)


def _run_ours(model: Model, settings: Settings, sample: Sample) -> Row:
    budget = Budget(settings.timeout)
    options = Options(repairs=_REPAIRS, image=sample.image)
    try:
        formulator = start(sample.text, None, sample.folder, model, budget, options)
        final = formulator.formulate()
    except (OutOfTime, ReplyCutOffError):
        return {"success": False, "outcome": "refused"}
    history = [*formulator.history[:-1], *[final] * (_REPAIRS + 1)][: _REPAIRS + 1]
    origins = (*final.origins.values(), *final.goal_origins.values())
    return {
        "success": (outcome := _outcome(sample, final)) == "correct",
        "outcome": outcome,
        "warned": _is_loud(final),
        "by_repairs": [_outcome(sample, draft) == "correct" for draft in history],
        "facts_by": Counter(origin.reader or origin.source for origin in origins),
        "prompt_tokens": sum(event.prompt_tokens for event in budget.events),
    }


def _run_plain(model: Model, sample: Sample) -> Row:
    """The usual baseline: one example, the whole problem, and no check but the parser's."""
    example = next(
        other for other in sorted(sample.root.glob("p*.nl"), key=lambda f: (f.stem != "p_example", f.name))
    )
    text = prompt(
        "plain", example=read_text(example), answer=read_text(example.with_suffix(".pddl")), task=sample.text
    )
    if isinstance(model, Local):
        model.load()
    started = time.monotonic()
    reply = model.complete(
        Request((Message("user", text),), temperature=0, max_tokens=_PLAIN_TOKENS, allow_cut_off=True)
    )
    try:
        problem: Problem | None = parse(sample.folder.domain, last_problem(reply.text) or "")
    except PDDLError:
        problem = None
    outcome = _outcome(sample, Formulation(problem))
    seconds = round(time.monotonic() - started, 2)
    return {
        "success": outcome == "correct",
        "outcome": outcome,
        "seconds": seconds,
        "output_tokens": reply.output_tokens,
    }


def report(part: str, rows: list[Row]) -> str:
    if part in diagnose.PARTS:
        return diagnose.report(part, rows)
    rows = [{**row, "domain": row["task"].split("/")[0]} for row in rows]
    groups = {
        **grouped(rows, "method", "domain"),
        **grouped([{**r, "domain": "all"} for r in rows], "method", "domain"),
    }
    lines = [
        [
            *key,
            *(sum(row.get("outcome") == outcome for row in group) for outcome in _OUTCOMES),
            sum("crash" in row for row in group),
            sum(row["seconds"] for row in group),
        ]
        for key, group in groups.items()
    ]
    ours = [row for row in rows if "by_repairs" in row]
    by_repairs = [sum(row["by_repairs"][count] for row in ours) for count in range(_REPAIRS + 1)]
    return (
        f"{table(['method', 'domain', *_OUTCOMES, 'crashed', 'seconds'], lines)}\n\n"
        f"nsplan: correct with 0 to {_REPAIRS} repairs: {by_repairs}. "
        f"Correct but warned of: {sum(row['success'] and row['warned'] for row in ours)}. "
        f"Tasks that needed the model: {sum(row['prompt_tokens'] > 0 for row in ours)}. "
        f"Facts by origin: {dict(sum((Counter(row['facts_by']) for row in ours), Counter[str]()))}."
    )
