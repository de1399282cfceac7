"""Drafts a problem, diagnoses it, and has it repaired in the open."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from nsplan.analysis.diagnosis import Symptom, diagnose
from nsplan.budget import Budget
from nsplan.errors import Finding
from nsplan.language.asking import Rejected, with_repairs
from nsplan.language.drafts import Draft, Refusal
from nsplan.language.formulation import Formulation, Origin, Repair
from nsplan.language.task import Task
from nsplan.pddl import Formula, Problem
from nsplan.pddl.values import FrozenDict

# Warnings of these kinds nearly always mean that the words were misread.
_SERIOUS = ("conflict", "cycle", "missing", "empty-goal")


class Writer(Protocol):
    latest: Problem | None

    def write(self, complaint: str = "") -> Draft: ...

    def can_repair(self, complaint: str) -> bool: ...


class Formulator:
    def __init__(self, task: Task, writer: Writer, budget: Budget, repairs: int) -> None:
        self.task, self.writer, self.budget = task, writer, budget
        self._attempts_left = repairs + 1
        self._repairs: list[Repair] = []
        self._draft: Draft | None = None
        self._symptoms: list[Symptom] = []
        # What would have been returned after no repair, after one, and so on.
        self.history: list[Formulation] = []

    def can_repair(self, complaint: str) -> bool:
        return self._attempts_left > 0 and self.writer.can_repair(complaint)

    def formulate(self, complaint: str = "") -> Formulation:
        """A problem with as few faults as the repairs allow. `complaint` is the planner's, about the last."""
        try:
            return with_repairs(self._attempt, self.budget, "formulate", self._attempts_left - 1, complaint)
        except Rejected:
            return self.history[-1]
        except Refusal as refusal:
            return self._outcome(None, str(refusal))

    def _attempt(self, complaint: str) -> Formulation:
        self._attempts_left -= 1
        before = self.writer.latest
        try:
            draft = self.writer.write(complaint)
        except Rejected as error:
            self._note_repair(before, complaint)
            self.history.append(self._outcome(self._draft, f"the model wrote no usable problem: {error}"))
            raise
        self._note_repair(before, complaint)
        self._draft = draft
        self._symptoms = diagnose(draft.problem(), self.task.vocabulary.regularities, self.budget)
        if not self.task.request:
            self._symptoms = [s for s in self._symptoms if s.kind in ("conflict", "cycle")]
        self.history.append(self._outcome(draft))
        faults = [s.message for s in self._symptoms if s.severity == "error" or s.kind in _SERIOUS]
        if (complaint := "\n".join([*draft.complaints, *faults])) and self.can_repair(complaint):
            raise Rejected(complaint)
        return self.history[-1]

    def _note_repair(self, before: Problem | None, complaint: str) -> None:
        if complaint:
            after = self.writer.latest
            self._repairs.append(
                Repair.between(before, after, complaint) if before and after else Repair(complaint)
            )

    def _outcome(self, draft: Draft | None, message: str = "") -> Formulation:
        refused = Formulation(None, message, repairs=tuple(self._repairs), description=self.task.description)
        if draft is None:
            return refused
        warnings = [Finding(s.severity, s.message, kind=s.kind) for s in self._symptoms]
        warnings += [Finding("warning", text, kind="not-understood") for text in draft.complaints]
        warnings += [*draft.warnings, *self._bought(draft)]
        warnings.sort(key=lambda finding: finding.severity)
        result = replace(
            refused,
            origins=FrozenDict[Formula, Origin](draft.init.items()),
            warnings=tuple(warnings),
            message="",
        )
        if not draft.goal and self.task.request:
            request = " ".join(sentence.text for sentence in self.task.sentences if sentence.is_goal)
            predicates = ", ".join(self.task.vocabulary.phrases)
            reason = (
                f'"{request}" gives no goal in terms of {predicates}; reword it, or add phrases'
                if request
                else "the words ask for nothing"
            )
            return replace(result, message=reason)
        errors = [finding.message for finding in warnings if finding.severity == "error"]
        return replace(
            result, problem=draft.problem(), goal_origins=FrozenDict(draft.goal), message="\n".join(errors)
        )

    def _bought(self, draft: Draft) -> list[Finding]:
        """Warnings for what repairs took from the goal, or added to the scene without a sentence for it."""
        dropped = {
            part: None for repair in self._repairs for part in repair.goal_removed if part not in draft.goal
        }
        unfounded = [atom for atom, origin in draft.init.items() if origin.source == "model"]
        invented = [atom for atom in unfounded if any(atom in repair.added for repair in self._repairs)]
        changes: dict[str, Sequence[Formula]] = {
            "dropped {} from the goal": list(dropped),
            "added {}, which the words do not say": invented,
        }
        return [
            Finding("warning", f"a repair {text.format(' '.join(map(str, parts[:20])))}", kind="repair")
            for text, parts in changes.items()
            if parts
        ]
