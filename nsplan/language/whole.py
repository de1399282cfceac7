"""The model writes the whole problem; the phrases then review it against the words."""

from __future__ import annotations

import re

from nsplan.analysis.kinds import kinds
from nsplan.budget import Budget
from nsplan.errors import PDDLError
from nsplan.language.asking import Rejected, dialogue, prompt, reply_to
from nsplan.language.compact import expand
from nsplan.language.drafts import Draft, Refusal, said_in
from nsplan.language.formulation import Origin
from nsplan.language.reading.conventions import known_kinds
from nsplan.language.reading.passage import Passage
from nsplan.language.reading.vocabulary import meaning
from nsplan.language.replies import last_problem
from nsplan.language.task import Task
from nsplan.models import Message, Model, Request
from nsplan.pddl import Atom, Formula, Not, Problem, parse
from nsplan.pddl.formulas import conjuncts, literals
from nsplan.pddl.problem_reader import ProblemReader
from nsplan.pddl.syntax import Source

_MAX_QUESTIONS = 3


class WholeWriter:
    def __init__(self, task: Task, model: Model, budget: Budget) -> None:
        self.task, self.model, self.budget = task, model, budget
        folder, vocabulary = task.folder, task.vocabulary
        meanings = [
            f"{atom}: {vocabulary.say(atom)}"
            for name in folder.predicate_phrases
            if name in vocabulary.phrases
            for atom in [Atom(name, tuple(parameter.name for parameter in folder.domain.predicates[name]))]
        ]
        system = prompt("formulate", domain=folder.domain, meanings="\n".join(meanings))
        shots = [(example.text.strip(), str(example.problem).strip()) for example in folder.examples]
        question = task.text
        if task.objects or task.facts:
            objects = " ".join(f"{name} - {kind}" for name, kind in task.objects.items())
            question += "\n" + prompt("known", objects=objects, facts=" ".join(map(str, task.facts)))
        self._opening = dialogue(system, shots, question, task.images)
        self._reply = ""
        # The last problem as far as it could be read, even if it was rejected.
        self.latest: Problem | None = None

    def write(self, complaint: str = "") -> Draft:
        """The first draft, or the next one. Raises `Rejected` or `Refusal`."""
        latest: tuple[Message, ...] = ()
        if complaint:
            latest = Message("assistant", self._reply), Message("user", prompt("review", complaint=complaint))
        for _ in range(_MAX_QUESTIONS + 1):
            self._reply = reply_to(self.model, Request((*self._opening, *latest), temperature=0), self.budget)
            if text := last_problem(self._reply):
                return self._review(self._parse(text))
            answer = self._reply.rpartition("</think>")[2]
            if refusal := re.search(r"^\W*+CANNOT\W*?:\W*(.*)", answer, re.M):
                raise Refusal(f"the domain cannot express the request: {refusal[1]}")
            if not (question := re.search(r"^\W*+QUESTION\W*?:\W*(.*)", answer, re.M)):
                raise Rejected("the answer holds no (define (problem …) …)")
            if not self.task.ask:
                break
            self._opening += (
                Message("assistant", self._reply),
                Message("user", str(self.task.ask(question[1]))),
            )
        raise Refusal(f"the request is ambiguous: {question[1] if question else ''}")

    def can_repair(self, complaint: str) -> bool:
        return True

    def _parse(self, text: str) -> Problem:
        domain = self.task.folder.domain
        text = expand(domain, text)
        try:
            self.latest = parse(domain, text)
        except PDDLError as error:
            if all(finding.kind != "syntax" for finding in error.findings):
                self.latest = ProblemReader(Source(text), domain).read()
            raise Rejected(
                "\n".join(f"line {f.line}, column {f.column}: {f.message}" for f in error.findings)
            ) from None
        return self.latest

    def _review(self, problem: Problem) -> Draft:
        task = self.task
        spelling = {name: problem.spellings.get(name.lower(), name) for name in task.objects}
        objects = {**{spelling[name]: kind for name, kind in task.objects.items()}, **problem.objects}
        draft = Draft(task, objects, values=dict(problem.values), minimize_cost=problem.minimize_cost)
        passage = Passage(
            task.vocabulary, task.sentences, {**known_kinds(task.vocabulary, objects), **kinds(problem)}
        )
        readings = passage.read()
        origins: list[dict[Formula, Origin]] = [{}, {}]
        wanted = set(conjuncts(problem.goal))
        missed: dict[tuple[Formula, bool], str] = {}
        for sentence, reading in zip(task.sentences, readings, strict=True):
            for atom, is_true in reading.facts.items():
                fact = atom if is_true else Not(atom)
                origins[sentence.is_goal][fact] = said_in(sentence, "model")
                holds = fact in wanted if sentence.is_goal else (atom in problem.init) == is_true
                if not is_true and not sentence.is_goal:
                    draft.denied.add(atom)
                if not holds and not reading.is_hedged and objects.keys() >= set(atom.args):
                    place = "goal" if sentence.is_goal else "initial state"
                    missed[fact, sentence.is_goal] = (
                        f'"{sentence.text}" says {fact}, but the {place} does not'
                    )
        draft.init = {
            atom: origins[0].get(atom) or self._likeliest(passage, atom, False)
            for atom in problem.sorted_init
        }
        draft.goal = {
            part: origins[1].get(part) or self._likeliest(passage, part, True)
            for part in conjuncts(problem.goal)
        }
        draft.init |= {atom.bind(spelling): Origin("caller") for atom in task.facts}
        draft.infer_the_rest()
        # What an inference has supplied is no longer missing.
        draft.complaints = [
            text for (fact, is_goal), text in missed.items() if is_goal or fact not in draft.init
        ]
        used = {origin.text for origin in (*draft.init.values(), *draft.goal.values())}
        for index, sentence in enumerate(task.sentences):
            if sentence.text not in used and not readings[index].facts and not passage.is_introduction(index):
                draft.warn("unused-sentence", f'no fact was traced to "{sentence.text}"')
        return draft

    def _likeliest(self, passage: Passage, fact: Formula, is_goal: bool) -> Origin:
        """The sentence with the fact's objects and a word of its phrase; for a goal, any will do."""
        atoms = [atom for atom, _ in literals(fact)]
        names = {arg for atom in atoms for arg in atom.args if arg[0] != "?"}
        words = {word for atom in atoms for word in passage.vocabulary.words_of(atom.predicate)}
        section = [i for i, sentence in enumerate(passage.sentences) if sentence.is_goal == is_goal]
        for index in section:
            sentence = passage.sentences[index]
            if names <= set(passage.names(index)) and (
                len(names) > 1 or words & set(map(meaning, sentence.words))
            ):
                return said_in(sentence, "model")
        if is_goal and len(section) == 1:
            return said_in(passage.sentences[section[0]], "model")
        return Origin("model")
