"""A reading is understood, or it has a question. Plans decide which doubts are worth asking about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from nsplan.language.accounts import unfounded_rules
from nsplan.language.formulation import Formulation
from nsplan.language.formulator import Formulator
from nsplan.pddl import Problem
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.understanding.answers import Exchange, is_in_words, short_answer
from nsplan.understanding.omissions import accounted_for
from nsplan.understanding.questions import Questions
from nsplan.understanding.trials import Trials


class Interpreter:
    """`will_act` says that a robot is to move on the reading."""

    def __init__(self, formulator: Formulator, trials: Trials, will_act: bool = False) -> None:
        self._formulator, self._trials, self._will_act = formulator, trials, will_act

    def read(self) -> Formulation:
        return self._settled(accounted_for(self._formulator.formulate(), self._formulator, self._trials))

    def reconsider(self, earlier: Formulation, complaint: str) -> Formulation | None:
        """Another reading, after a planner's complaint; None if there is no other to be had."""
        again = self._formulator.reconsider(earlier, complaint)
        return again and self._settled(accounted_for(again, self._formulator, self._trials))

    def go_on(self, *exchanges: Exchange) -> Formulation | None:
        """The reading after these answers; None if the last one leaves the question open."""
        for asking, answer in exchanges:
            if is_in_words(answer, asking):
                self._formulator = self._formulator.answered(asking, str(answer))
        asking, answer = exchanges[-1]
        if chosen := asking.answers.get(short_answer(answer)):
            return self._settled(chosen)
        return self.read() if is_in_words(answer, asking) else None

    def _settled(self, reading: Formulation) -> Formulation:
        rivals, reading = reading._rivals, replace(reading, _rivals=())
        if reading.question or not (rivals or reading.unplaced or reading.doubts) or not reading.problem:
            return _offering(reading, rivals, self._formulator)
        questions, problem = Questions(self._formulator.task.vocabulary), reading.problem
        # A rival differs in what is asked for, or else only lacks the facts that were assumed.
        others = [rival for rival in rivals if rival.origins.keys() == reading.origins.keys()]
        sparse = tuple(rival for rival in rivals if rival not in others)
        if not reading.is_sound:
            return _offering(reading, others, self._formulator)
        differing: list[Formulation] = []
        for rival in others:
            is_new = all(rival.problem != other.problem for other in differing)
            if rival.problem and is_new and not self._trials.agree(problem, rival.problem):
                differing.append(rival)
        if differing:
            return questions.which(reading, [replace(reading, _rivals=sparse), *differing])
        reading = _wary_of(reading, others) if self._will_act else reading
        if reading.doubts and (self._will_act or not self._is_the_only_plan(reading, problem)):
            return questions.whether_right(
                replace(reading, _rivals=sparse), (s.text for s in self._formulator.task.sentences)
            )
        for rival in sparse:
            if (
                rival.problem
                and self._trials.plan(problem)
                and not self._trials.agree(problem, rival.problem)
            ):
                return questions.whether_true(reading, [f for f in reading.origins if f not in rival.origins])
        return self._without_needed_objects(reading, problem, questions) if reading.unplaced else reading

    def _is_the_only_plan(self, reading: Formulation, problem: Problem) -> bool:
        """Whether only assumed numbers are in doubt, and less of them would give this plan or none."""
        if any(doubt.kind != "assumed" for doubt in reading.doubts) or not self._trials.plan(problem):
            return False
        assumed = [term for term, origin in reading.number_origins.items() if origin.source == "model"]
        poorer = (replace(problem, values={**problem.values, term: 0}) for term in assumed)
        return all(self._trials.agree(problem, one) or self._trials.has_no_plan(one) for one in poorer)

    def _without_needed_objects(
        self, reading: Formulation, problem: Problem, questions: Questions
    ) -> Formulation:
        """An unplaced object that the plan touches is a question, unless every plan touches it as much."""
        touched = reading.doubts_about(self._trials.plan(problem) or ())
        # A rule about nothing that the words name may be a misreading, and must not make an object needed.
        suspect = unfounded_rules(self._formulator.task, reading)
        for name, ban in self._trials.avoidable(problem, touched, suspect):
            return questions.whether_banned(reading, name, ban, touched[name])
        return replace(
            reading, unplaced=FrozenDict({n: s for n, s in reading.unplaced.items() if n not in touched})
        )


def _offering(reading: Formulation, rivals: Sequence[Formulation], formulator: Formulator) -> Formulation:
    """Where the likeliest reading is at fault, a sound rival is not taken unasked."""
    sound = [rival for rival in rivals if rival.is_sound]
    return Questions(formulator.task.vocabulary).which(reading, sound) if sound else reading


def _wary_of(reading: Formulation, rivals: Sequence[Formulation]) -> Formulation:
    """This plan keeps the rivals' rules, and so must a later one.

    A ban would outlast the request, so its objects only count as unplaced.
    """
    assert reading.problem
    known = reading.rule_origins
    theirs = {rule: origin for r in rivals for rule, origin in r.rule_origins.items() if rule not in known}
    placed = {name for rule in known for name in rule.objects}
    banned = {
        n: o.text for rule, o in theirs.items() if rule.is_standing for n in sorted(rule.objects - placed)
    }
    adopted = {rule: origin for rule, origin in theirs.items() if not rule.is_standing}
    return replace(
        reading,
        problem=replace(reading.problem, constraints=(*reading.problem.constraints, *adopted)),
        rule_origins=FrozenDict({**known, **adopted}),
        unplaced=FrozenDict({**banned, **reading.unplaced}),
    )
