"""Answers one call in a process of its own. Bad input ends it as it ends any command."""

from __future__ import annotations

import json
import os
import sys
import time
from dataclasses import dataclass

import click

import nsplan
from nsplan.cli.answers import findings_json, json_text, replay
from nsplan.errors import InputError, PDDLError
from nsplan.threads import die_with

_PLAN_NAME = "<plan>"


@dataclass(frozen=True)
class _Call:
    """`deadline` is by `time.monotonic`, which all processes share."""

    deadline: float
    domain: str
    problem: str | None = None
    plan: str | None = None
    step: str = ""

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def parsed(self) -> nsplan.Problem:
        return nsplan.parse(self.domain, self.problem or "")


def _check(call: _Call) -> str:
    try:
        task = nsplan.pddl.parse_domain(call.domain) if call.problem is None else call.parsed()
    except PDDLError as error:
        return findings_json(error.findings)
    return findings_json(nsplan.check(task))


def _solve(call: _Call) -> str:
    return nsplan.solve(call.parsed(), timeout=call.seconds_left).to_json()


def _validate(call: _Call) -> str:
    _, verdict = replay(call.parsed(), call.plan or "", _PLAN_NAME)
    return json_text(verdict.to_dict())


def _why_not(call: _Call) -> str:
    problem = call.parsed()
    usual = None
    if call.plan is not None:
        plan, verdict = replay(problem, call.plan, _PLAN_NAME)
        if not verdict:
            raise InputError(f"the plan to compare with is {verdict}")
        usual = nsplan.Result(nsplan.Status.SOLVED, plan, problem=problem)
    return json_text(nsplan.why_not(usual or problem, call.step, timeout=call.seconds_left).to_dict())


_ANSWERS = {"check": _check, "solve": _solve, "validate": _validate, "why_not": _why_not}


def answer_call(server: int) -> None:
    """Read a tool's name and arguments from standard input, and print the answer."""
    if os.name == "posix":  # On Windows, a launcher stands between the two.
        die_with(server)
    tool, arguments = json.load(sys.stdin)
    click.echo(_ANSWERS[tool](_Call(**arguments)), nl=False)
