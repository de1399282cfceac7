"""Words to a problem: exactly where that is possible, and otherwise by a model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from nsplan.budget import Budget
from nsplan.errors import AuthenticationError, Finding, ModelError, ModelNotFoundError, ServerUnavailableError
from nsplan.language import whole
from nsplan.language.asking import Rejected, ask
from nsplan.language.drafts import Ambiguity, Draft, Refusal
from nsplan.language.exact.reader import read_exactly
from nsplan.language.formulation import Formulation, Repair
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.reader import read_by_questions
from nsplan.language.review import review
from nsplan.language.task import TaskText
from nsplan.language.unseen import speaks_of_all, with_stand_ins, without_stand_ins
from nsplan.models import Model
from nsplan.models.abilities import abilities_of
from nsplan.models.embedding import Embedder

Strategy = Literal["whole", "sentences"]

NO_MATTER = "no matter"
_PARTS = ("avoid", "pass on the way", "end there", "order", "limit", NO_MATTER)
_MAX_SHOWN = 20


@dataclass(frozen=True)
class Formulator:
    task: TaskText
    model: Model
    budget: Budget
    strategy: Strategy | None = None
    repairs: int = 4
    embedder: Embedder | None = None

    def formulate(self) -> Formulation:
        try:
            with self.budget.enforced():
                return self._read()
        except Refusal as refusal:
            return self._refused(str(refusal))
        except Ambiguity as doubt:
            refused = self._refused(f"the request is ambiguous: {doubt}")
            return replace(refused, question=str(doubt), _about=(doubt.sentence, doubt.words))

    def answered(self, asking: Formulation, answer: str) -> Formulator:
        """For the task with a person's own words in answer to a reading's question.

        A small model cannot weigh an answer, so that takes the place of the words that were in doubt.
        """
        task, (sentence, words) = self.task, asking._about
        if self.reads_whole:
            return replace(self, task=replace(task, answers=(*task.answers, (asking.question, answer))))
        if not sentence:
            return replace(self, task=replace(task, request=answer))
        if words:
            noun = re.sub(r"(?i)^the\s+", "", answer.strip(" ."))
            answer = re.sub(rf"(?i)\b{re.escape(words)}\b", lambda _: noun, sentence, count=1)
        as_written = re.compile(r"\s+".join(map(re.escape, sentence.split())))
        said = f"{answer.strip(' .')}."
        request, scene = (
            as_written.sub(lambda _: said, text, count=1) for text in (task.request, task.scene)
        )
        return replace(self, task=replace(task, request=request, scene=scene))

    def left_out(self, reading: Formulation, items: Sequence[str]) -> dict[str, str]:
        """What a second look at the request finds asked about each item; nothing, if it gives no answer."""
        values = {
            "text": " ".join(
                [self.task.request, *(f"({asked} {answer})" for asked, answer in self.task.answers)]
            ),
            "reading": " ".join(map(str, (*reading.goal_origins, *reading.qualifications))),
            "items": ", ".join(items),
        }
        with self.budget.journal.stage("account") as details:
            try:
                return Interview(self.model, self.budget).pick(
                    "left_out", dict.fromkeys(items, _PARTS), **values
                )
            except (AuthenticationError, ModelNotFoundError, ServerUnavailableError):
                raise
            except ModelError as error:
                details.append(f"no answer: {error}")
                return dict.fromkeys(items, "")

    def reconsider(self, earlier: Formulation, complaint: str) -> Formulation | None:
        """Another reading, after a planner's complaint; None if there is no other to be had."""
        is_exact = all(
            origin.reader == "phrase" or origin.source == "inference"
            for origin in earlier.goal_origins.values()
        )
        if is_exact or len(earlier.repairs) >= self.repairs or not self.reads_whole:
            return None
        try:
            again = self._read_whole(None, earlier, complaint)
        except (Refusal, Ambiguity):
            return None
        return again if again.problem not in (None, earlier.problem) else None

    @property
    def reads_whole(self) -> bool:
        """Whether the model writes whole problems. This may load the model's files."""
        return self.strategy == "whole" if self.strategy else not abilities_of(self.model).is_small

    def _read(self) -> Formulation:
        with self.budget.journal.stage("formulate") as details:
            task = self.task
            has_unseen = task.is_partial and bool(task.request)
            exact = read_exactly(with_stand_ins(task) if has_unseen and speaks_of_all(task) else task)
            if has_unseen:
                exact = exact._replace(draft=without_stand_ins(exact.draft, task))
            is_exact = exact.is_whole and not self.task.image and not self.task.answers
            if is_exact and self.strategy != "whole":
                details.append("read exactly")
                exact.draft.infer_the_rest()
                return review(exact.draft, self.budget, is_exact=True)[0]
            if not self.reads_whole:
                if has_unseen:
                    task = with_stand_ins(task)
                    exact = exact._replace(
                        draft=replace(exact.draft, objects={**task.objects, **exact.draft.objects})
                    )
                drafts = read_by_questions(task, exact, self.model, self.budget, self.embedder)
                drafts = [without_stand_ins(draft, self.task) for draft in drafts] if has_unseen else drafts
                first, *rivals = (review(draft, self.budget)[0] for draft in drafts)
                return replace(first, _rivals=(*first._rivals, *(r for r in rivals if r.is_sound)))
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
