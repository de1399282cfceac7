"""The tools' arguments and limits. The docstrings here are what the assistant reads."""

from __future__ import annotations

from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field

MAX_CHARACTERS = 1_000_000
DEFAULT_SECONDS, MAX_SECONDS = 30, 600
# A search that has run out of time still replays its plan and writes its result.
_SEARCH_GRACE_SECONDS = 5

_Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
_PROBLEM = "The problem's PDDL text, not a path."


class Arguments(BaseModel):
    # To ignore an unknown argument, such as a rule, would answer another question than the one asked.
    model_config = ConfigDict(extra="forbid")
    grace_seconds: ClassVar[float] = 0

    domain: _Text = Field(description="The domain's PDDL text, not a path or a name.")
    timeout: float = Field(DEFAULT_SECONDS, gt=0, le=MAX_SECONDS, description="Seconds for the whole call.")


class Check(Arguments):
    """List what looks wrong in a PDDL problem or, without one, in the domain: syntax, names, types, goals
    out of reach. Gives a JSON list of findings, each with severity, message, line and column. An empty list
    means that nothing was found, not that a plan exists."""

    problem: _Text | None = Field(None, description=_PROBLEM)


class Solve(Arguments):
    """Find a validated plan for a classical, numeric or temporal PDDL problem. Rules go in the problem's
    :constraints. Gives JSON with `status`, `plan` and, for a temporal problem, `timed_plan`. Only the status
    "unsolvable" proves that there is no plan, and `conflict` then says why."""

    grace_seconds = _SEARCH_GRACE_SECONDS

    problem: _Text = Field(description=_PROBLEM)


class Validate(Arguments):
    """Replay a plan against a PDDL problem and its rules. Gives JSON that says whether it is valid, and
    either its cost or where and why it fails."""

    problem: _Text = Field(description=_PROBLEM)
    plan: _Text = Field(description="One step a line: (move a b), or with times, 0.0: (move a b) [2.5]")


class WhyNot(Arguments):
    """Ask why a plan does not take a step, by planning again with it required. Gives JSON with a `message`.
    If `status` is "solved", `plan` has the step and costs `cost`, against `usual_cost`. If "unsolvable",
    `goals` and `rules` exclude it, or its `unmet` conditions can never hold."""

    grace_seconds = _SEARCH_GRACE_SECONDS

    problem: _Text = Field(description=_PROBLEM)
    step: _Text = Field(description="A step, such as (move a b), or a condition to hold at some point.")
    plan: _Text | None = Field(None, description="A valid plan to compare with. By default, one is found.")


TOOLS: dict[str, type[Arguments]] = {"check": Check, "solve": Solve, "validate": Validate, "why_not": WhyNot}
