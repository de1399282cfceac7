"""Words to a problem: exactly where that is possible, and otherwise by a model."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from nsplan.budget import Budget
from nsplan.errors import Finding
from nsplan.language import whole
from nsplan.language.asking import Rejected, ask
from nsplan.language.drafts import Ambiguity, Draft, Refusal
from nsplan.language.exact.reader import read_exactly
from nsplan.language.formulation import Formulation, Repair
from nsplan.language.guided.reader import read_by_questions
from nsplan.language.review import review
from nsplan.language.task import TaskText
from nsplan.models import Model
from nsplan.models.abilities import abilities_of
from nsplan.models.embedding import Embedder

Strategy = Literal["whole", "sentences"]

_MAX_QUESTIONS = 3
_MAX_SHOWN = 20


@dataclass(frozen=True)
class Formulator:
    """`ask_user` answers a question about an ambiguous request."""

    task: TaskText
    model: Model
    budget: Budget
    strategy: Strategy | None = None
    repairs: int = 4
    ask_user: Callable[[str], str] | None = None
    embedder: Embedder | None = None

    def formulate(self, questions_left: int = _MAX_QUESTIONS) -> Formulation:
        try:
            with self.budget.enforced():
                return self._read()
        except Refusal as refusal:
            return self._refused(str(refusal))
        except Ambiguity as doubt:
            if not self.ask_user or not questions_left:
                return self._refused(f"the request is ambiguous: {doubt}")
            task = _answered(self.task, doubt, str(self.ask_user(str(doubt))))
            return replace(self, task=task).formulate(questions_left - 1)

    def reconsider(self, earlier: Formulation, complaint: str) -> Formulation | None:
        """Another reading, after a planner's complaint; None if there is no other to be had."""
        is_exact = all(
            origin.reader == "phrase" or origin.source == "inference"
            for origin in earlier.goal_origins.values()
        )
        if is_exact or len(earlier.repairs) >= self.repairs or self._strategy() != "whole":
            return None
        try:
            again = self._read_whole(None, earlier, complaint)
        except (Refusal, Ambiguity):
            return None
        return again if again.problem not in (None, earlier.problem) else None

    def _strategy(self) -> Strategy:
        return self.strategy or ("sentences" if abilities_of(self.model).is_small else "whole")

    def _read(self) -> Formulation:
        with self.budget.journal.stage("formulate") as details:
            exact = read_exactly(self.task)
            is_exact = exact.is_whole and not self.task.image and not self.task.answers
            if is_exact and self.strategy != "whole":
                details.append("read exactly")
                exact.draft.infer_the_rest()
                return review(exact.draft, self.budget, is_exact=True)[0]
            if self._strategy() == "sentences":
                draft = read_by_questions(self.task, exact, self.model, self.budget, self.embedder)
                return review(draft, self.budget)[0]
            details.append("left to the model")
        return self._read_whole(exact.draft if is_exact else None)

    def _read_whole(
        self, exact: Draft | None, earlier: Formulation | None = None, complaint: str = ""
    ) -> Formulation:
        """Draft, check and repair. If repairs run out, the result is the last draft with its errors."""
        # Each reading so far, with the complaint about it.
        readings = [(earlier, complaint)] if earlier else []

        def check(reply: str) -> Formulation:
            try:
                draft = whole.read_reply(self.task, reply)
                if exact:
                    _compare(draft, exact)
                formulation, complaint = review(draft, self.budget, is_exact=exact is not None)
            except Rejected as error:
                formulation = self._refused(f"the model wrote no usable problem: {error}")
                complaint = str(error)
            insists = False
            if readings:
                before, objection = readings[-1]
                insists = formulation.problem is not None and formulation.problem == before.problem
                formulation = _as_repair_of(before, objection, formulation)
            readings.append((formulation, complaint))
            if complaint and not insists:
                raise Rejected(complaint)
            return formulation

        left = self.repairs - len(earlier.repairs) - 1 if earlier else self.repairs
        rejected = (str(earlier.problem), complaint) if earlier else ("", "")
        request = whole.request_for(self.task)
        with suppress(Rejected):
            ask(self.model, request, check, self.budget, "draft", left, rejected=rejected, review="review")
        return readings[-1][0]

    def _refused(self, message: str) -> Formulation:
        return Formulation(None, message, description=self.task.description)


def _answered(task: TaskText, doubt: Ambiguity, answer: str) -> TaskText:
    if not doubt.words:
        return replace(task, answers=(*task.answers, (str(doubt), answer)))
    sentence = re.sub(
        rf"(?i)\b{re.escape(doubt.words)}\b", lambda _: answer.strip(" ."), doubt.sentence, count=1
    )
    as_written = r"\s+".join(map(re.escape, doubt.sentence.split()))
    return replace(task, request=re.sub(as_written, lambda _: sentence, task.request, count=1))


def _compare(draft: Draft, exact: Draft) -> None:
    """Where every word was read exactly, the model's problem must say what the words do."""
    for place, theirs, mine in (("initial state", draft.init, exact.init), ("goal", draft.goal, exact.goal)):
        written = {str(fact).lower() for fact in theirs}
        if exact.objects.keys() <= draft.objects.keys():
            for fact, origin in mine.items():
                if origin.reader and str(fact).lower() not in written:
                    draft.fault(f'"{origin.text}" says {fact}, but the {place} does not')


def _as_repair_of(before: Formulation, complaint: str, after: Formulation) -> Formulation:
    """With the repair on record, and a warning if it bought a solution by giving something up."""
    if before.problem is None or after.problem is None:
        repairs = (*before.repairs, Repair(complaint))
    else:
        repairs = (*before.repairs, Repair.between(before.problem, after.problem, complaint))
    unfounded = {fact for fact, origin in after.origins.items() if origin.source == "model"}
    dropped = [str(part) for r in repairs for part in r.goal_removed if part not in after.goal_origins]
    added = [str(fact) for r in repairs for fact in r.added if fact in unfounded]
    changes = []
    if dropped and after.problem:
        changes.append(f"dropped {' '.join(dropped[:_MAX_SHOWN])} from the goal")
    if added and after.problem:
        changes.append(f"added {' '.join(added[:_MAX_SHOWN])}, which the words do not say")
    warnings = [Finding("warning", f"a repair {change}", kind="repair") for change in changes]
    return replace(after, repairs=repairs, warnings=(*after.warnings, *warnings))
