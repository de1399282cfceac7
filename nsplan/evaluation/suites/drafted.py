"""Domains that a model drafts from English, judged by the plans that they lead to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from nsplan.analysis.checking.domain_checks import check_domain
from nsplan.errors import InputError, ModelError
from nsplan.evaluation.equivalence import leads_to_a_valid_plan
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import grouped, share, table
from nsplan.files import read_text
from nsplan.learning.drafting import draft_domain
from nsplan.learning.result import DomainResult
from nsplan.models import Model, resolve
from nsplan.pddl import load, parse, parse_domain
from nsplan.pipeline import formulate
from nsplan.solving import solve

PARTS = ("everyday", "proc2pddl")

_SECONDS = 5
_RECORDED = "GPT-4o, recorded"


def cases(part: str, settings: Settings) -> Iterator[Case]:
    model = resolve(settings.model)
    roots = sorted(path for path in settings.folder(part).iterdir() if path.is_dir())
    for number, root in enumerate(roots, 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        if settings.split not in (None, split):
            continue
        draft = cache(partial(_draft, part, root, model, settings.timeout))
        pattern = "t[0-9]*.pddl" if part == "everyday" else "problems/*.pddl"
        for path in sorted(root.glob(pattern))[: settings.episodes]:
            key = {"part": part, "task": f"{root.name}/{path.stem}", "split": split}
            if part == "everyday":
                yield Case({**key, "method": model.name}, partial(_from_words, draft, path, model))
            elif _outcome(read_text(root / "domain.pddl"), path)["success"]:
                yield Case({**key, "method": model.name}, partial(_drafted, draft, path))
                yield Case({**key, "method": _RECORDED}, partial(_recorded, root, path))


def _draft(part: str, root: Path, model: Model, timeout: float | None) -> DomainResult | None:
    """The model sees no scored task."""
    try:
        if part == "everyday":
            description, _, signatures = read_text(root / "description.txt").strip().rpartition("\n\n")
            example = read_text(root / "example.txt")
            return draft_domain(description, signatures, model=model, tasks=[example], timeout=timeout)
        lines = re.findall(r"\(:action\s+([\w-]+)(.*)", read_text(root / "actions.txt"))
        commands = [f"{name}: {text.strip(' ;')}" for name, text in lines]
        description = "The actions of a how-to article, as a text adventure."
        return draft_domain(description, commands, model=model, header=_header(root), timeout=timeout)
    except ModelError:
        return None


def _closed(text: str) -> str:
    """With the closing parentheses that some of the files lack."""
    code = re.sub(";.*", "", text)
    return f"{text}\n{')' * (code.count('(') - code.count(')'))}"


def _header(root: Path) -> str:
    return _closed(read_text(root / "domain_header.pddl"))


def _with_declarations(domain: str) -> str:
    """Half of the true domains use a predicate that they do not declare. Every domain is forgiven that."""
    code = re.sub(";.*", "", domain)
    declarations, mark, actions = code.partition("(:action")
    known = {"and", "or", "not", *(name.lower() for name in re.findall(r"\(\s*([\w-]+)", declarations))}
    used = {name.lower(): terms.split() for name, terms in re.findall(r"\(\s*(\w[\w-]*)([^()]*)\)", actions)}
    missing = [
        f"({name} {' '.join(f'?x{number}' for number in range(len(terms)))})"
        for name, terms in used.items()
        if name not in known
    ]
    return declarations.replace("(:predicates", f"(:predicates {' '.join(missing)}", 1) + mark + actions


def _from_words(draft: Callable[[], DomainResult | None], path: Path, model: Model) -> Row:
    if (result := draft()) is None:
        return {"success": False, "outcome": "no domain"}
    reading = formulate(read_text(path.with_suffix(".txt")), domain=result.folder, model=model)
    if reading.problem is None or not reading.understood:
        return {"success": False, "outcome": "refused", "repairs": len(result.changes)}
    is_valid = leads_to_a_valid_plan(reading.problem, load(path.with_name("domain.pddl"), path))
    return {
        "success": is_valid,
        "outcome": "valid" if is_valid else "no valid plan",
        "repairs": len(result.changes),
    }


def _drafted(draft: Callable[[], DomainResult | None], path: Path) -> Row:
    if (result := draft()) is None:
        return {"success": False, "outcome": "no domain"}
    return {**_outcome(str(result.domain), path), "repairs": len(result.changes)}


def _recorded(root: Path, path: Path) -> Row:
    """`flagged` says whether reading or checking the domain alone, with no problem, finds a fault."""
    header = _header(root)
    text = _closed(re.sub(";.*", "", header).rstrip().removesuffix(")") + read_text(root / "gpt4o.txt"))
    try:
        domain, slips = parse_domain(text), {f.message for f in parse_domain(header).warnings}
        is_flagged = bool(
            check_domain(domain) or domain.undeclared or {f.message for f in domain.warnings} - slips
        )
    except InputError:
        is_flagged = True
    return {**_outcome(text, path), "flagged": is_flagged}


def _outcome(domain: str, path: Path) -> Row:
    try:
        result = solve(parse(_with_declarations(domain), read_text(path)), timeout=_SECONDS)
    except InputError:
        return {"success": False, "outcome": "unreadable"}
    return {"success": result.solved, "outcome": str(result.status)}


def report(part: str, rows: list[Row]) -> str:
    lines = [[*key, share(group)] for key, group in grouped(rows, "method", "split").items()]
    text = table(["domain by", "split", "valid plans" if part == "everyday" else "problems solved"], lines)
    recorded = [{**row, "domain": row["task"].split("/")[0]} for row in rows if "flagged" in row]
    for title, is_faulty in (("fail a problem", True), ("solve all", False)) if recorded else ():
        groups = [
            g for g in grouped(recorded, "domain").values() if is_faulty != all(r["success"] for r in g)
        ]
        flagged = sum(group[0]["flagged"] for group in groups)
        text += f"\n\nOf GPT-4o's {len(groups)} domains that {title}, the checks flag {flagged}."
    return text
