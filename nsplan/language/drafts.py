"""A problem under construction, in which every fact has an origin."""

from __future__ import annotations

from dataclasses import dataclass, field

from nsplan.analysis.completion import complete
from nsplan.errors import Finding
from nsplan.language.formulation import Origin
from nsplan.language.reading.sentences import Sentence
from nsplan.language.task import Task
from nsplan.pddl import And, Atom, Formula, Problem


class Refusal(Exception):
    """The task cannot be put into this domain. The message says why."""


@dataclass
class Draft:
    """`complaints` are reasons to repair that only the words show; they are warnings too."""

    task: Task
    objects: dict[str, str]
    init: dict[Atom, Origin] = field(default_factory=dict)
    goal: dict[Formula, Origin] = field(default_factory=dict)
    denied: set[Atom] = field(default_factory=set)
    values: dict[Atom, float] = field(default_factory=dict)
    minimize_cost: bool = False
    warnings: list[Finding] = field(default_factory=list)
    complaints: list[str] = field(default_factory=list)

    def warn(self, kind: str, message: str) -> None:
        self.warnings.append(Finding("warning", message, kind=kind))

    def refuse(self, message: str) -> None:
        """The goal is not the one that was asked for, so no plan should be made for it."""
        self.warnings.append(Finding("error", f"{message}; please say it another way", kind="misread-goal"))

    def problem(self) -> Problem:
        domain, goal = self.task.folder.domain, And(tuple(self.goal))
        return Problem(
            "task", domain, self.objects, frozenset(self.init), goal, self.values, self.minimize_cost
        )

    def infer_the_rest(self) -> None:
        """Add what the invariants force. Warn where the words were explicit about other objects."""
        spoken = {atom.predicate for atom, origin in self.init.items() if origin.reader}
        inferred = complete(self.problem(), self.task.vocabulary.regularities, self.denied)
        self.init |= {atom: Origin("inference", reason) for atom, reason in inferred.items()}
        symmetric = self.task.vocabulary.regularities.symmetric
        if doubtful := [a for a in inferred if a.predicate in spoken and a.predicate not in symmetric]:
            self.warn("assumed", f"assumed {' '.join(map(str, doubtful[:10]))}, which the words do not say")


def said_in(sentence: Sentence, reader: str) -> Origin:
    return Origin("image" if sentence.from_image else "sentence", sentence.text, reader)  # type: ignore[arg-type]
