"""A zero-shot plan, with how each step was chosen."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from nsplan.events import Event, Usage
from nsplan.views.rendering import render

_FORMAT = 1

StopReason = Literal["done", "no-match", "no-fit", "step-limit", "timeout"]


@dataclass(frozen=True)
class Choice:
    """A step, and the model's words that it was matched to. An enabling step has neither words nor score."""

    action: str
    sample: str = ""
    similarity: float | None = None
    logprob: float | None = None
    score: float | None = None
    origin: Literal["sample", "split", "enabling"] = "sample"


@dataclass(frozen=True, repr=False)
class ZeroShotPlan:
    """`steps` are the chosen actions, `choices` says how each was chosen, and `status` why the plan ends.

    | Status | Meaning |
    |---|---|
    | `done` | Most samples ended the plan. Only then did the model take it to be complete. |
    | `no-match` | No action scored enough. |
    | `no-fit` | No action suits the task, and the plan has no steps. |
    | `step-limit`, `timeout` | `max_steps` or `timeout` ran out. |
    """

    task: str
    status: StopReason
    choices: tuple[Choice, ...] = ()
    examples: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    events: tuple[Event, ...] = ()
    usage: Usage = field(default=Usage(), compare=False, kw_only=True)

    @property
    def steps(self) -> list[str]:
        return [choice.action for choice in self.choices]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        return {"format": _FORMAT, "steps": self.steps, **asdict(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return f"<ZeroShotPlan {self.status}: {self.steps}>"

    def __str__(self) -> str:
        lines = [
            f"{number}. {c.action}  <- "
            + ("enables the next" if c.score is None else f'"{c.sample}" {c.score:.2f}')
            for number, c in enumerate(self.choices, 1)
        ]
        return "\n".join([f"{self.task}: {self.status}", *lines, *(f"warning: {w}" for w in self.warnings)])

    def _repr_html_(self) -> str:
        choices = [list(vars(choice).values()) for choice in self.choices]
        return render("zero_shot.html", plan=self, choices=choices)
