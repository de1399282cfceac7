"""What was understood of a task, and where each fact came from."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from nsplan.display import as_html
from nsplan.errors import Finding
from nsplan.events import Event
from nsplan.pddl import Formula, Problem
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.formulas import conjuncts
from nsplan.pddl.model import FrozenDict

_FORMAT = 1

# The warnings that say that the problem may not be the one that the words describe.
_DOUBTS = ("model-read", "unused-words", "unused-sentence", "assumed", "repair", "conflict")

Reader = Literal["phrase", "embedding", "model", ""]


@dataclass(frozen=True)
class Origin:
    """`text` is the sentence, or the reason for an inference; `reader` is who read the sentence.

    The source "model" means that the model wrote the fact and no sentence was found for it.
    """

    source: Literal["sentence", "image", "inference", "caller", "model"]
    text: str = ""
    reader: Reader = ""

    def __str__(self) -> str:
        if self.source in ("sentence", "image"):
            quoted = f'"{self.text}" ({self.reader})'
            return f"the image: {quoted}" if self.source == "image" else quoted
        if self.source == "inference":
            return f"inferred, as {self.text}"
        return "given" if self.source == "caller" else "from the model"


@dataclass(frozen=True)
class Repair:
    """Why a problem was changed, and how."""

    reason: str
    added: tuple[Formula, ...] = ()
    removed: tuple[Formula, ...] = ()
    goal_added: tuple[Formula, ...] = ()
    goal_removed: tuple[Formula, ...] = ()

    @classmethod
    def between(cls, before: Problem | None, after: Problem, reason: str) -> Repair:
        old_facts, old_goal = (before.sorted_init, conjuncts(before.goal)) if before else ((), ())
        facts, goal = after.sorted_init, conjuncts(after.goal)
        added, removed = _without(facts, old_facts), _without(old_facts, facts)
        return cls(reason, added, removed, _without(goal, old_goal), _without(old_goal, goal))

    def to_dict(self) -> dict[str, Any]:
        return {key: value if key == "reason" else list(map(str, value)) for key, value in vars(self).items()}

    def __str__(self) -> str:
        changes = [
            f"{key.replace('_', ' ')} {' '.join(v)}"
            for key, v in self.to_dict().items()
            if key != "reason" and v
        ]
        return f"repair: {'; '.join(changes) or 'no fact changed'}, because: {self.reason}"


def _without(parts: tuple[Formula, ...], others: tuple[Formula, ...]) -> tuple[Formula, ...]:
    unwanted = set(others)
    return tuple(part for part in parts if part not in unwanted)


@dataclass(frozen=True, repr=False)
class Formulation:
    """`problem` is None if the task was refused, and `message` then says why.

    `origins` has an entry for each initial fact, `goal_origins` for each part of the goal, and
    `rule_origins` for each constraint that the words gave.
    """

    problem: Problem | None
    message: str = ""
    origins: Mapping[Formula, Origin] = field(default_factory=FrozenDict)
    goal_origins: Mapping[Formula, Origin] = field(default_factory=FrozenDict)
    warnings: tuple[Finding, ...] = ()
    repairs: tuple[Repair, ...] = ()
    description: str = ""
    events: tuple[Event, ...] = ()
    rule_origins: Mapping[Constraint, Origin] = field(default_factory=FrozenDict)

    @property
    def understood(self) -> bool:
        """Whether there is a problem, and no error was found in it."""
        return self.problem is not None and all(finding.severity != "error" for finding in self.warnings)

    @property
    def doubts(self) -> tuple[Finding, ...]:
        """The warnings that the words may have been misread. No robot moves on them unconfirmed."""
        return tuple(f for f in self.warnings if f.severity == "warning" and f.kind in _DOUBTS)

    def parts(self) -> dict[str, Mapping[Any, Origin]]:
        """The origins of the scene, the goal and the rules, under those titles."""
        return {"scene": self.origins, "goal": self.goal_origins, "rule": self.rule_origins}

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        return {
            "format": _FORMAT,
            "understood": self.understood,
            "message": self.message,
            "problem": self.problem and str(self.problem),
            "origins": {str(fact): asdict(origin) for fact, origin in self.origins.items()},
            "goal_origins": {str(fact): asdict(origin) for fact, origin in self.goal_origins.items()},
            "rule_origins": {str(rule): asdict(origin) for rule, origin in self.rule_origins.items()},
            "warnings": [asdict(warning) for warning in self.warnings],
            "repairs": [repair.to_dict() for repair in self.repairs],
            "description": self.description,
            "events": [asdict(event) for event in self.events],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return f"<Formulation: {self.problem!r}, {len(self.warnings)} warnings>"

    def __str__(self) -> str:
        lines = []
        for title, origins in self.parts().items():
            by_origin: dict[Origin, list[str]] = {}
            for fact, origin in origins.items():
                by_origin.setdefault(origin, []).append(str(fact))
            lines += [f"{title}: {' '.join(facts)} <- {origin}" for origin, facts in by_origin.items()]
        refusal = [f"refused: {self.message}"] if self.problem is None else []
        return "\n".join([*lines, *map(str, self.repairs), *map(str, self.warnings), *refusal])

    _repr_html_ = as_html
