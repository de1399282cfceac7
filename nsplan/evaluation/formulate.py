"""How often the problem is the one described, and how often diagnosis notices when it is not."""

from __future__ import annotations

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nsplan.analysis.diagnosis import check
from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, PDDLError, ReplyCutOffError
from nsplan.evaluation.equivalence import is_equivalent, statements
from nsplan.evaluation.outside import Sample, samples
from nsplan.evaluation.runner import Case, Row, Settings, grouped, table
from nsplan.files import read_text
from nsplan.language.asking import prompt
from nsplan.language.formulation import Formulation
from nsplan.language.replies import last_problem
from nsplan.models import Local, Message, Model, Request, resolve
from nsplan.pddl import Problem, load, parse
from nsplan.pipeline import Options, start
from nsplan.result import Status
from nsplan.solving import solve

PARTS = ("llm-p", "natural", "vilain", "gpt4", "true-problems")

_VISION_MODEL = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
_OUTCOMES = ("correct", "wrong with a warning", "wrong in silence", "refused")
_REPAIRS = 4
_PLAIN_TOKENS = 3000


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part == "gpt4":
        yield from _recorded_cases(settings)
    elif part == "true-problems":
        yield from _true_cases(settings)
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


def _run_ours(model: Model, settings: Settings, sample: Sample, _: list[Row]) -> Row:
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


def _run_plain(model: Model, sample: Sample, _: list[Row]) -> Row:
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


def _recorded_cases(settings: Settings) -> Iterator[Case]:
    written = [
        (s.name, s, read_text(s.root / "gpt4" / s.problem_file.name)) for s in samples("llm-p", settings)
    ]
    for sample in samples("vilain", settings, with_example=True):
        for record in map(json.loads, read_text(sample.root / "gpt4.jsonl").splitlines()):
            if sample.problem_file.stem == f"problem{record['task']}":
                written.append(
                    (f"{sample.name}/{record['round']}/{record['sample']}", sample, record["pddl"])
                )
    for name, sample, text in written:
        key = {"part": "gpt4", "task": name, "method": "check", "set": sample.root.parent.name}
        yield Case(key, partial(_run_recorded, sample, text))


def _run_recorded(sample: Sample, text: str, _: list[Row]) -> Row:
    """A finding names a real cause if it quotes a kind of fact in which the problem differs from the truth."""
    try:
        problem = parse(sample.folder.domain, text)
    except InputError:
        return {"success": True, "state": "malformed"}
    examples = [example.problem for example in sample.folder.examples if example.problem != sample.truth]
    findings = [finding for finding in check(problem, examples=examples) if finding not in problem.warnings]
    if is_equivalent(problem, sample.truth, sample.text):
        return {"success": not findings, "state": "correct"}
    differences = statements(problem) ^ statements(sample.truth)
    quoted = [atom.lower().split() for f in findings for atom in re.findall(r"\(([^()]+)\)", f.message)]
    is_named = any(
        row[0].split()[-1] == atom[0]
        and all(a == b or a[0] == "?" for a, b in zip(atom[1:], row[1:], strict=False))
        for row in differences
        for atom in quoted
    )
    status = solve(problem, timeout=10).status
    state = {Status.SOLVED: "solvable but wrong", Status.UNSOLVABLE: "unsolvable"}.get(
        status, "wrong, not decided"
    )
    return {"success": is_named, "state": state, "has_finding": bool(findings)}


def _true_cases(settings: Settings) -> Iterator[Case]:
    for data_set in ("llm-p", "natural", "vilain"):
        for sample in samples(data_set, settings):
            key = {"part": "true-problems", "task": f"{data_set}/{sample.name}", "method": "check"}
            yield Case(key, partial(_run_true, sample.root / "domain.pddl", sample.problem_file, sample))
    for folder in sorted(settings.folder("ipc-first").iterdir())[: settings.episodes]:
        domain, problem = sorted(folder.glob("*.pddl"), key=lambda file: "domain" not in file.name)[:2]
        key = {"part": "true-problems", "task": f"ipc-first/{folder.name}", "method": "check"}
        yield Case(key, partial(_run_true, domain, problem, None))


def _run_true(domain: Path, problem: Path, sample: Sample | None, _: list[Row]) -> Row:
    findings = check(
        load(domain, problem), examples=[e.problem for e in sample.folder.examples] if sample else []
    )
    errors = sorted({finding.kind for finding in findings if finding.severity == "error"})
    return {
        "success": not findings,
        "errors": errors,
        "warnings": sorted({f.kind for f in findings} - set(errors)),
    }


def report(part: str, rows: list[Row]) -> str:
    if part == "true-problems":
        counts = Counter(
            (sort, kind) for row in rows for sort in ("errors", "warnings") for kind in row.get(sort, ())
        )
        clean = f"No finding on {sum(row['success'] for row in rows)} of {len(rows)}."
        return f"{table(['severity', 'kind', 'problems'], [[*key, count] for key, count in counts.items()])}\n\n{clean}"
    if part == "gpt4":
        groups = grouped(rows, "set", "state")
        lines = [[*key, len(group), sum(row["success"] for row in group)] for key, group in groups.items()]
        return table(["set", "GPT-4's problem", "count", "cause named (if correct: no finding)"], lines)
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
