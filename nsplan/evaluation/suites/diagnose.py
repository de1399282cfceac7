"""How often `check` names what is wrong in a model's problem, and how often it complains of a true one."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from nsplan.analysis.checking.diagnosis import check
from nsplan.errors import Finding, PDDLError
from nsplan.evaluation.equivalence import is_equivalent, statements
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.outside import Sample, samples
from nsplan.evaluation.tables import grouped, table
from nsplan.files import read_text
from nsplan.pddl import Problem, load, parse
from nsplan.result import Status
from nsplan.solving import solve

PARTS = ("gpt4", "true-problems")

# Each problem is checked with its domain's worked example, and again from the domain file alone.
_METHODS = {"one example": True, "bare domain": False}
_SOLVE_SECONDS = 10
_STATES = {Status.SOLVED: "solvable but wrong", Status.UNSOLVABLE: "unsolvable"}


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS


def cases(part: str, settings: Settings) -> Iterator[Case]:
    return _recorded_cases(settings) if part == "gpt4" else _true_cases(settings)


def _examples(sample: Sample, method: str) -> list[Problem]:
    """Never the task's own true problem, which would give the answer away."""
    truth = sample.truth
    return [e.problem for e in sample.folder.examples if _METHODS[method] and e.problem != truth]


def _recorded_cases(settings: Settings) -> Iterator[Case]:
    written = [
        (s.name, s, read_text(s.root / "gpt4" / s.problem_file.name)) for s in samples("llm-p", settings)
    ]
    for sample in samples("vilain", settings, with_example=True):
        for record in map(json.loads, read_text(sample.root / "gpt4.jsonl").splitlines()):
            if sample.problem_file.stem == f"problem{record['task']}":
                name = f"{sample.name}/{record['round']}/{record['sample']}"
                written.append((name, sample, record["pddl"]))
    for name, sample, text in written:
        for method in _METHODS:
            key = {"part": "gpt4", "task": name, "method": method, "set": sample.root.parent.name}
            yield Case(key, partial(_run_recorded, sample, text, method))


def _run_recorded(sample: Sample, text: str, method: str) -> Row:
    try:
        problem = parse(sample.folder.domain, text, strict=True)
    except PDDLError as error:
        # What the reader refuses is itself the reason why the problem cannot be used.
        return {"success": True, "state": "malformed", "kinds": _kinds(error.findings)}
    found = check(problem, examples=_examples(sample, method))
    findings = [finding for finding in found if finding not in problem.warnings]
    if is_equivalent(problem, sample.truth, sample.text):
        return {"success": not findings, "state": "correct", "kinds": _kinds(findings)}
    return {
        "success": names_a_cause(findings, problem, sample.truth),
        "state": _STATES.get(solve(problem, timeout=_SOLVE_SECONDS).status, "wrong, not decided"),
        "kinds": _kinds(findings),
    }


def names_a_cause(findings: Iterable[Finding], problem: Problem, truth: Problem) -> bool:
    """Whether a finding is about a fact, perhaps with variables, that only one of the two problems has."""
    differences = statements(problem) ^ statements(truth)
    quoted = [[word.lower() for word in (name, *args)] for f in findings for name, args in f.atoms]
    return any(
        row[0].split()[-1] == atom[0]
        and all(a == b or a[0] == "?" for a, b in zip(atom[1:], row[1:], strict=False))
        for row in differences
        for atom in quoted
    )


def _kinds(findings: Iterable[Finding]) -> list[str]:
    return sorted({finding.kind for finding in findings})


def _true_cases(settings: Settings) -> Iterator[Case]:
    for data_set in ("llm-p", "natural", "vilain"):
        for sample in samples(data_set, settings):
            for method in _METHODS:
                key = {"part": "true-problems", "task": f"{data_set}/{sample.name}", "method": method}
                files = sample.root / "domain.pddl", sample.problem_file
                yield Case(key, partial(_run_true, *files, _examples(sample, method)))
    for folder in sorted(settings.folder("ipc-first").iterdir())[: settings.episodes]:
        domain, problem = sorted(folder.glob("*.pddl"), key=lambda file: "domain" not in file.name)[:2]
        key = {"part": "true-problems", "task": f"ipc-first/{folder.name}", "method": "bare domain"}
        yield Case(key, partial(_run_true, domain, problem, []))


def _run_true(domain: Path, problem: Path, examples: list[Problem]) -> Row:
    findings = check(load(domain, problem), examples=examples)
    return {
        "success": not findings,
        "errors": _kinds(finding for finding in findings if finding.severity == "error"),
        "warnings": _kinds(finding for finding in findings if finding.severity == "warning"),
    }


def report(part: str, rows: list[Row]) -> str:
    if part == "gpt4":
        groups = grouped([{"state": "crashed", **row} for row in rows], "method", "set", "state")
        header = ["checked with", "set", "GPT-4's problem", "count", "any finding"]
        lines = [
            [*key, len(group), _count(group, "kinds"), _count(group, "success")]
            for key, group in sorted(groups.items())
        ]
        return table([*header, "cause named (if correct: no finding)"], lines)
    groups = grouped([{**row, "set": row["task"].split("/")[0]} for row in rows], "method", "set")
    lines = [
        [
            *key,
            len(group),
            *(_count(group, field) for field in ("errors", "warnings", "crash")),
            ", ".join(f"{kind} {count}" for kind, count in _tally(group).items()),
        ]
        for key, group in sorted(groups.items())
    ]
    return table(["checked with", "set", "count", "with errors", "with warnings", "crashed", "kinds"], lines)


def _count(rows: list[Row], field: str) -> int:
    return sum(bool(row.get(field)) for row in rows)


def _tally(rows: list[Row]) -> Counter[str]:
    return Counter(kind for row in rows for kind in (*row.get("errors", ()), *row.get("warnings", ())))
