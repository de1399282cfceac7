"""A problem under construction, in which every fact has an origin."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from nsplan.analysis.structure.completion import complete
from nsplan.errors import Finding, FindingKind
from nsplan.language.formulation import Origin, Reader
from nsplan.language.objectives import Objective, named, with_objectives
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.pddl import And, Atom, Formula, Problem
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import number_text, value_text
from nsplan.pddl.reading.costs import counting_cost

_MAX_SHOWN = 10


class Refusal(Exception):
    """The task cannot be put into this domain. The message says why."""


class Ambiguity(Exception):
    """The request can mean different goals. The message is a question for the user.

    If the doubt is about one expression of the request, `words` is that, and the answer takes its place.
    """

    def __init__(self, question: str, sentence: str = "", words: str = "") -> None:
        super().__init__(question)
        self.sentence, self.words = sentence, words


@dataclass
class Draft:
    """`denied` holds what the scene says is false. `faults` are errors that a model could repair.

    `assumed` are the facts of `init` that the words do not say, and may not mean.
    """

    task: TaskText
    objects: dict[str, str]
    init: dict[Atom, Origin] = field(default_factory=dict)
    goal: dict[Formula, Origin] = field(default_factory=dict)
    denied: set[Atom] = field(default_factory=set)
    values: dict[Atom, float] = field(default_factory=dict)
    minimize_cost: bool = False
    findings: list[Finding] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    rules: dict[Constraint, Origin] = field(default_factory=dict)
    objectives: dict[Objective, Origin] = field(default_factory=dict)
    number_origins: dict[Atom, Origin] = field(default_factory=dict)
    assumed: list[Atom] = field(default_factory=list)

    @property
    def describing(self) -> set[str]:
        """The text of each sentence that gave a fact of the scene."""
        return {origin.text for origin in (*self.init.values(), *self.number_origins.values())}

    @property
    def asking(self) -> set[str]:
        """The text of each sentence that gave a part of the goal, or an objective."""
        return {origin.text for origin in (*self.goal.values(), *self.objectives.values())}

    def copy(self) -> Draft:
        return replace(self, **{name: copy(value) for name, value in vars(self).items() if name != "task"})

    def set_number(self, term: Atom, value: float, origin: Origin) -> None:
        """What the caller or a world has reported wins over the words."""
        known = self.task.values.get(term)
        if known is None:
            self.values[term], self.number_origins[term] = value, origin
        elif known != value:
            self.warn(
                "conflict", f"left out {value_text(term, value)}, as it is known to be {number_text(known)}"
            )

    def warn(self, kind: str, message: str) -> None:
        self.findings.append(Finding("warning", message, kind=kind))

    def refuse(self, message: str) -> None:
        """The goal is not the one that was asked for, so no plan should be made for it."""
        self.findings.append(Finding("error", message, kind=FindingKind.MISREAD_GOAL))

    def fault(self, message: str) -> None:
        self.faults.append(Finding("error", message, kind=FindingKind.MISREAD_GOAL))

    def problem(self) -> Problem:
        problem = Problem(
            "task",
            self.task.domain,
            self.objects,
            frozenset(self.init),
            And(tuple(self.goal)),
            self.values,
            self.minimize_cost,
            constraints=(*self.task.domain.constraints, *self.rules),
            preferences=self.task.domain.preferences,
        )
        return counting_cost(with_objectives(problem, named(self.objectives)) if self.objectives else problem)

    def infer_the_rest(self, mirror: bool = True) -> None:
        """Add what the invariants force. That is assumed, where the words were explicit about other objects.

        With `mirror`, a relation that goes both ways in the examples does so here. Where the world
        is only partly seen, silence forces nothing.
        """
        regularities = self.task.vocabulary.regularities
        spoken = {atom.predicate for atom, origin in self.init.items() if origin.reader == "phrase"}
        inferred = {} if self.task.is_partial else complete(self.problem(), regularities, self.denied)
        for atom, reason in inferred.items():
            if mirror or atom.predicate not in regularities.symmetric:
                self.init[atom] = Origin("inference", reason)
        spoken.difference_update(regularities.symmetric)
        self.assumed += (atom for atom in inferred if atom.predicate in spoken)


def blank_draft(task: TaskText) -> Draft:
    init = dict.fromkeys(task.facts, Origin("caller"))
    numbers = dict.fromkeys(task.values, Origin("caller"))
    objects, denied = dict(task.known.objects), set(task.denied)
    return Draft(task, objects, init, denied=denied, values=dict(task.values), number_origins=numbers)


def first_few(items: Sequence[object], separator: str = " ") -> str:
    """As many as a message should show."""
    return separator.join(map(str, items[:_MAX_SHOWN]))


def said_in(sentence: Sentence, reader: Reader) -> Origin:
    return Origin("image" if sentence.source == "image" else "sentence", sentence.text, reader)
