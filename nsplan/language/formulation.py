"""What was understood of a task, and where each fact came from."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from nsplan.errors import Finding
from nsplan.events import Event, Usage
from nsplan.language.objectives import Objective
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import conjuncts, value_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.views.rendering import grouped, render

_FORMAT = 1

# The warnings that say that the problem may not be the one that the words describe.
_DOUBTS = ("model-read", "unused-words", "assumed", "repair", "conflict")

Reader = Literal["phrase", "embedding", "model", ""]


@dataclass(frozen=True)
class Origin:
    """`text` is the sentence, or the reason for an inference; `reader` is who read the sentence.

    The source "model" means that the model wrote the fact and no sentence was found for it.
    """

    source: Literal["sentence", "image", "inference", "caller", "world", "model"]
    text: str = ""
    reader: Reader = ""

    def __str__(self) -> str:
        if self.source in ("sentence", "image"):
            quoted = f'"{self.text}" ({self.reader})'
            return f"the image: {quoted}" if self.source == "image" else quoted
        if self.source == "inference":
            return f"inferred, as {self.text}"
        return {"caller": "given", "world": "from the robot", "model": "from the model"}[self.source]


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

    `origins` has an entry for each initial fact, `number_origins` for each number, `goal_origins` for each
    part of the goal, `rule_origins` for each constraint that the words gave, and `objective_origins` for
    each objective. `unplaced` has each object that the words name and the problem gives no part, with its
    sentence.

    A reading that is unsure has a `question`, and `answers` gives the reading for each short answer.
    `usage` has the model calls and tokens that the reading took. `repairs` has each repair's reason, and
    what it added and removed.

    `warnings` has the findings of `check`, the error `misread-goal` if the goal leaves out something that was
    asked for, and the `doubts`, which are of these kinds:

    - `model-read`: a small model read a scene in prose, has rival readings, or gave an unlikely goal.
    - `unused-words`: the reading leaves out an object, a number or a part of the request that may matter.
    - `assumed`: a fact or a number was taken that the words do not say.
    - `conflict`: the words contradict a known fact, and the fact was kept.
    - `repair`: a repair dropped a part of the goal, or added a fact that no sentence supports.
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
    number_origins: Mapping[Atom, Origin] = field(default_factory=FrozenDict)
    unplaced: Mapping[str, str] = field(default_factory=FrozenDict)
    question: str = ""
    answers: Mapping[str, Formulation] = field(default_factory=FrozenDict)
    objective_origins: Mapping[Objective, Origin] = field(default_factory=FrozenDict)
    usage: Usage = field(default=Usage(), compare=False, kw_only=True)
    _denied: frozenset[Atom] = frozenset()
    _rivals: tuple[Formulation, ...] = ()
    # The sentence that the question is about, and the words in it that an answer replaces.
    _about: tuple[str, str] = ("", "")

    @property
    def understood(self) -> bool:
        """Whether there is a problem, with no error in it and no question about it."""
        return self.is_sound and not self.question

    @property
    def qualifications(self) -> dict[Constraint | Objective, Origin]:
        """What the words ask beside the goal: the rules and the objectives."""
        return dict([*self.rule_origins.items(), *self.objective_origins.items()])

    @property
    def is_by_model(self) -> bool:
        """Whether a model read any part of what is asked."""
        origins = (*self.goal_origins.values(), *self.qualifications.values())
        return any(origin.reader == "model" or origin.source == "model" for origin in origins)

    @property
    def is_sound(self) -> bool:
        """Whether there is a problem, and no error was found in it."""
        return self.problem is not None and all(finding.severity != "error" for finding in self.warnings)

    @property
    def doubts(self) -> tuple[Finding, ...]:
        """Why the words may have been misread."""
        return tuple(f for f in self.warnings if f.severity == "warning" and f.kind in _DOUBTS)

    @property
    def candidates(self) -> tuple[Formulation, ...]:
        """The readings among which the `question` decides."""
        return tuple({id(reading): reading for reading in self.answers.values()}.values())

    def doubts_about(self, steps: Iterable[Step]) -> dict[str, Finding]:
        """A doubt for each unplaced object that these steps touch: the words may have forbidden that."""
        touching = {name: step for step in steps for name in step.args if name in self.unplaced}
        text = '"{}" may speak of {}, which the reading leaves out, yet the plan has {}'
        return {
            name: Finding("warning", text.format(self.unplaced[name], name, step), kind="unused-words")
            for name, step in touching.items()
        }

    def by_origin(self) -> dict[tuple[str, Origin], list[str]]:
        """The facts and numbers of the scene, the goal and the rules, by that title and their origin."""
        values = self.problem.values if self.problem else {}
        numbers = {
            value_text(term, values[term]): origin
            for term, origin in self.number_origins.items()
            if term in values
        }
        parts: dict[str, Mapping[Any, Origin]] = {
            "scene": self.origins,
            "numbers": numbers,
            "goal": self.goal_origins,
            "rule": self.rule_origins,
            "objective": self.objective_origins,
        }
        return grouped(
            ((title, origin), str(fact)) for title, facts in parts.items() for fact, origin in facts.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        return {
            "format": _FORMAT,
            "understood": self.understood,
            "message": self.message,
            "question": self.question,
            "answers": {answer: str(reading.problem) for answer, reading in self.answers.items()},
            "problem": self.problem and str(self.problem),
            "origins": {str(fact): asdict(origin) for fact, origin in self.origins.items()},
            "goal_origins": {str(fact): asdict(origin) for fact, origin in self.goal_origins.items()},
            "rule_origins": {str(rule): asdict(origin) for rule, origin in self.rule_origins.items()},
            "objective_origins": {str(aim): asdict(origin) for aim, origin in self.objective_origins.items()},
            "number_origins": {str(term): asdict(origin) for term, origin in self.number_origins.items()},
            "warnings": [asdict(warning) for warning in self.warnings],
            "repairs": [repair.to_dict() for repair in self.repairs],
            "description": self.description,
            "events": [asdict(event) for event in self.events],
            "usage": asdict(self.usage),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return f"<Formulation: {self.problem!r}, {len(self.warnings)} warnings>"

    def __str__(self) -> str:
        lines = [
            f"{title}: {' '.join(facts)} <- {origin}" for (title, origin), facts in self.by_origin().items()
        ]
        refusal = [f"refused: {self.message}"] if self.problem is None else []
        refusal = [f"question: {self.question}"] if self.question else refusal
        return "\n".join([*lines, *map(str, self.repairs), *map(str, self.warnings), *refusal])

    def _repr_html_(self) -> str:
        return render("formulation.html", formulation=self)
