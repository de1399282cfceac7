"""Finds the sentence behind each fact of a problem that came with no citations."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection

from nsplan.language.drafts import Draft, said_in
from nsplan.language.formulation import Origin
from nsplan.language.mentions import Mentions
from nsplan.language.objectives import Objective
from nsplan.language.words import name_words, stem
from nsplan.pddl import And, Atom, Constraint, Formula, Problem
from nsplan.pddl.model.formulas import conjuncts, literals, objects_in

# Enough for any object but a hub, such as the table, which tells sentences apart least.
_MAX_CANDIDATES = 50
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


def trace(draft: Draft, problem: Problem) -> None:
    """Put the problem's facts and goal into the draft, each with its likeliest origin."""
    tracer = _Tracer(draft)
    for atom in problem.sorted_init:
        draft.init.setdefault(atom, tracer.of_fact(atom))
    for term, value in problem.values.items():
        draft.set_number(term, value, tracer.of_number(term, value))
    describing = draft.describing
    draft.goal = {part: tracer.of_goal(part, describing) for part in conjuncts(problem.goal)}
    own = [rule for rule in problem.constraints if rule not in problem.domain.constraints]
    used = describing | draft.asking
    draft.rules = {rule: tracer.of_rule(rule, used) for rule in own}


def trace_objectives(draft: Draft, objectives: Collection[Objective]) -> None:
    if objectives:
        tracer, used = _Tracer(draft), draft.describing | draft.asking
        draft.objectives = {each: tracer.of_rule(each, used) for each in objectives}


class _Tracer:
    def __init__(self, draft: Draft) -> None:
        self.sentences, self.vocabulary = draft.task.sentences, draft.task.vocabulary
        mentions = Mentions(draft.objects)
        self._names = [set(mentions.named(sentence.words)) for sentence in self.sentences]
        self._naming: defaultdict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(self._names):
            for name in names:
                self._naming[name].append(index)
        self._stating: defaultdict[float, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for number in _NUMBER.findall(sentence.text):
                self._stating[float(number)].append(index)
        self._requests = [i for i, s in enumerate(self.sentences) if s.source in ("request", "text")]

    def of_fact(self, atom: Formula) -> Origin:
        names = objects_in(atom)
        rarest = min((self._naming[name] for name in names), key=len, default=[])
        for index in rarest[:_MAX_CANDIDATES]:
            is_full = self.sentences[index].source != "request" and self._names[index].issuperset(names)
            if is_full and (len(names) > 1 or self._shared_words(atom, index)):
                return said_in(self.sentences[index], "model")
        return Origin("model")

    def of_number(self, term: Atom, value: float) -> Origin:
        """The first sentence that has the number and names the term's objects."""
        for index in self._stating.get(abs(value), ()):
            if self._names[index].issuperset(term.args):
                return said_in(self.sentences[index], "model")
        return Origin("model")

    def of_goal(self, part: Formula, used: set[str]) -> Origin:
        return self._asking_for(objects_in(part), part, used)

    def of_rule(self, rule: Constraint | Objective, used: set[str]) -> Origin:
        return self._asking_for(rule.objects, And(rule.conditions), used)

    def _asking_for(self, names: Collection[str], part: Formula, used: set[str]) -> Origin:
        """Prefers a sentence not yet `used`, then shared objects, then shared words, then the latest."""
        naming = {index for name in names for index in self._naming[name][-_MAX_CANDIDATES:]}
        candidates = [i for i in naming if self.sentences[i].source in ("request", "text")]

        def rank(index: int) -> tuple[bool, int, int, int]:
            is_unused = self.sentences[index].text not in used
            shared_objects = len(self._names[index].intersection(names))
            return is_unused, shared_objects, self._shared_words(part, index), index

        if not candidates and len(self._requests) != 1:
            return Origin("model")
        return said_in(self.sentences[max(candidates or self._requests, key=rank)], "model")

    def _shared_words(self, fact: Formula, index: int) -> int:
        texts = [
            f"{atom.predicate} {self.vocabulary.meaning(atom.predicate)}"
            for atom, _ in literals(fact)
            if atom.predicate != "="
        ]
        words = {stem(word) for word in name_words(" ".join(texts))} - {"be", "the", "a"}
        return len(words.intersection(map(stem, self.sentences[index].words)))
