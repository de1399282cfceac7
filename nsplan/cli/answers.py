"""What the commands and the tools of `nsplan mcp` both answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import nsplan
from nsplan.errors import Finding, InputError

if TYPE_CHECKING:
    from nsplan.pddl import Plan, Problem, Verdict


def json_text(data: object) -> str:
    import json

    return json.dumps(data, indent=2)


def findings_json(findings: Iterable[Finding]) -> str:
    return json_text([asdict(finding) for finding in findings])


def replay(problem: Problem, text: str, name: str) -> tuple[Plan, Verdict]:
    """Read and validate a plan. A blank text is a plan only where the goal already holds."""
    plan = nsplan.pddl.parse_plan(problem, text, name)
    verdict = nsplan.validate(problem, plan)
    if not verdict and not text.strip():
        raise InputError(f"{name}: the plan is empty")
    return plan, verdict
