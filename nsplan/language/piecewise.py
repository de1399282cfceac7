"""Builds the problem a sentence at a time: by phrases where they are sure, else by asking the model."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from nsplan.analysis.completion import Occupancy
from nsplan.budget import Budget
from nsplan.language.drafts import Draft, Refusal, said_in
from nsplan.language.formulation import Origin
from nsplan.language.matching import sure_match
from nsplan.language.questions import Question, Questions, possible_facts
from nsplan.language.reading.cast import Mention
from nsplan.language.reading.conventions import Conventions, known_kinds
from nsplan.language.reading.doubts import is_not_now
from nsplan.language.reading.english import NEGATIONS, RELATIONS, tokens
from nsplan.language.reading.passage import Passage
from nsplan.language.reading.vocabulary import meaning
from nsplan.language.task import Task
from nsplan.models import Model
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom, Not, Problem

# For each fact of a sentence, whether it is said to be true, and who read it.
Facts = dict[Atom, tuple[bool, str]]

_HABITUAL = Origin("inference", "in the worked example")


class PiecewiseWriter:
    def __init__(self, task: Task, model: Model, budget: Budget, embedder: Embedder | None = None) -> None:
        self.task, self.embedder, self.vocabulary = task, embedder, task.vocabulary
        self._questions = Questions(self.vocabulary, model, budget)
        self._conventions = [Conventions(self.vocabulary, example) for example in task.folder.examples]
        self._sentences = list(task.sentences)
        self._facts: list[Facts] = []
        self._reread: set[int] = set()
        self.latest: Problem | None = None

    def write(self, complaint: str = "") -> Draft:
        """The first draft; or the next, in which the model has read one suspect sentence again."""
        if complaint:
            self._read_again(complaint)
        else:
            self._find_objects()
            if self._settle_ambiguities():
                self._find_objects()
            self._read()
        draft = self._assemble()
        self.latest = draft.problem()
        return draft

    def _find_objects(self) -> None:
        known = known_kinds(self.vocabulary, self.task.objects)
        self._passage = passage = Passage(
            self.vocabulary,
            self._sentences,
            known,
            lambda unknown: self._questions.kinds(self.task.text, unknown),
            self.task.facts,
        )
        passage.fill_counts()
        for conventions in self._conventions:
            conventions.add_objects(passage)
        self._readings = passage.read()

    def _settle_ambiguities(self) -> bool:
        """Ask which object "the block" means in a goal; say whether any sentence changed."""
        changed = False
        for index, sentence in enumerate(self._sentences):
            for item in (
                self._passage.items(index) if sentence.is_goal and self._readings[index].loose else ()
            ):
                if isinstance(item, Mention) and item.sort == "ambiguous":
                    question = (
                        f'In "{sentence.text}", which {item.word} do you mean: {", ".join(item.names[:20])}?'
                    )
                    if not self.task.ask:
                        raise Refusal(f"the request is ambiguous: {question}")
                    words = list(self._sentences[index].words)
                    position = words.index(item.word)
                    words[position : position + 1] = tokens(str(self.task.ask(question)))
                    self._sentences[index], changed = replace(sentence, words=tuple(words)), True
        return changed

    def _read(self) -> None:
        passage = self._passage
        misread = {template for conventions in self._conventions for template in conventions.misread}
        self._covered = {template for conventions in self._conventions for template in conventions.covered}
        self._facts = [
            {}
            if passage.template(i) in misread
            else {atom: (sign, "phrase") for atom, sign in reading.facts.items()}
            for i, reading in enumerate(self._readings)
        ]
        draft = self._assemble()
        has_goal = bool(draft.goal)
        self._excuse_inferred(draft)
        unsure = [
            index
            for index, sentence in enumerate(self._sentences)
            if passage.template(index) not in self._covered
            and (
                self._readings[index].loose
                or (sentence.is_goal and not has_goal and passage.touches_domain(index))
            )
        ]
        if self.embedder:
            unsure = [index for index in unsure if not self._match(self.embedder, index)]
        self._ask(unsure)
        # A first answer often stops early; the second question is only about the names that it left out.
        unsure = [index for index in unsure if self._facts[index] and self._readings[index].loose]
        self._ask(unsure)

    def _ask(self, indexes: list[int]) -> None:
        asked = [(index, question) for index in indexes if (question := self._question(index)).options]
        answers = self._questions.facts([question for _, question in asked]) if asked else []
        for (index, _), atoms in zip(asked, answers, strict=True):
            self._accept(index, atoms)

    def _excuse_inferred(self, draft: Draft) -> None:
        """A name is not loose if the example lent it a fact, and the sentence has a word for that fact."""
        words = defaultdict[str, set[str]](set)
        for atom in (atom for atom, origin in draft.init.items() if origin == _HABITUAL):
            for name in atom.args:
                words[name] |= self.vocabulary.words_of(atom.predicate) - RELATIONS
        for sentence, reading in zip(self._sentences, self._readings, strict=True):
            said = set(map(meaning, sentence.words))
            if not sentence.is_goal and NEGATIONS.isdisjoint(said):
                reading.loose = [name for name in reading.loose if words[name].isdisjoint(said)]

    def _match(self, embedder: Embedder, index: int) -> bool:
        names = self._passage.names(index)
        if self._facts[index] or not 0 < len(names) <= 2 or NEGATIONS & set(self._sentences[index].words):
            return False
        text, options = self._question(index)
        atom = sure_match(embedder, self.vocabulary, text, [a for a in options if set(a.args) == set(names)])
        if atom:
            self._facts[index][atom] = True, "embedding"
        return atom is not None

    def _question(self, index: int) -> Question:
        """The sentence with each name spelt as in the problem, and the facts that it could state."""
        passage, sentence = self._passage, self._sentences[index]
        items, loose = passage.items(index), set(self._readings[index].loose)
        names = [name for item in items if isinstance(item, Mention) for name in item.names]
        words = [item.word or " ".join(item.names) if isinstance(item, Mention) else item for item in items]
        text = "Task: " * sentence.is_goal + re.sub(r" (?=[,;:])", "", " ".join(words)) + "."
        scene = [
            a for s, facts in zip(self._sentences, self._facts, strict=True) if not s.is_goal for a in facts
        ]
        if index and any(isinstance(item, Mention) and item.sort == "pronoun" for item in items):
            names += passage.names(index - 1)
            text = f"(After: {self._sentences[index - 1].text}) {text}"
        if sentence.is_goal and not passage.names(index):
            names = list(passage.cast.kinds)
            text = f"(Now: {' '.join(self.vocabulary.say(atom) + '.' for atom in scene[:40])}) {text}"
        objects = {name: kind for name in names if (kind := passage.cast.kinds[name])}
        options = possible_facts(self.vocabulary, objects)
        if sentence.is_goal:
            # A request that names its objects asks for a change; small models tend to repeat the scene.
            options = [
                a
                for a in options
                if a.predicate in self.vocabulary.domain.fluents and not (loose and a in scene)
            ]
        else:
            options = [atom for atom in options if atom.predicate not in self.vocabulary.domain.derived]
        return Question(text, [atom for atom in options if not loose or loose.intersection(atom.args)])

    def _accept(self, index: int, atoms: list[Atom]) -> None:
        """Take the model's facts about the names left loose, unless they clash with the rest."""
        loose, is_goal = set(self._readings[index].loose), self._sentences[index].is_goal
        section = [f for s, f in zip(self._sentences, self._facts, strict=True) if s.is_goal == is_goal]
        occupancy = Occupancy(
            self.vocabulary.regularities, (a for facts in section for a, (sign, _) in facts.items() if sign)
        )
        for atom in atoms:
            if (
                (not loose or loose & set(atom.args))
                and occupancy.admits(atom)
                and not any(atom in f for f in section)
            ):
                self._facts[index][atom] = True, "model"
                occupancy.add(atom)
        read = {
            name
            for atom, (_, reader) in self._facts[index].items()
            if reader == "model"
            for name in atom.args
        }
        self._readings[index].loose = [name for name in self._readings[index].loose if name not in read]

    def _suspects(self, complaint: str) -> list[int]:
        """The sentences that name what the complaint does, and were not read word for word."""
        named = set(re.findall(r"[\w-]+", complaint))
        scores = {
            index: len(named.intersection(self._passage.names(index)))
            for index in range(len(self._sentences))
            if index not in self._reread and self._passage.template(index) not in self._covered
            if len(self._facts[index]) != 1 or self._readings[index].loose
            if self._facts[index] or self._readings[index].loose
        }
        return sorted((index for index in scores if scores[index]), key=lambda index: -scores[index])

    def can_repair(self, complaint: str) -> bool:
        return bool(self._suspects(complaint))

    def _read_again(self, complaint: str) -> None:
        index = self._suspects(complaint)[0]
        self._reread.add(index)
        self._readings[index].loose += [name for name in self._passage.names(index) if name in complaint]
        text, options = self._question(index)
        before = self._facts[index]
        question = f"(An earlier reading was wrong: {complaint.splitlines()[0][:200]}) {text}"
        atoms = self._questions.facts([Question(question, options)], self.task.images)[0] if options else []
        # A fact goes only if the complaint names it and the model says something else of its subject.
        restated = {atom.args[:1] for atom in atoms if atom not in before}
        self._facts[index] = {
            atom: how
            for atom, how in before.items()
            if atom in atoms or str(atom) not in complaint or atom.args[:1] not in restated
        }
        self._accept(index, atoms)

    def _assemble(self) -> Draft:
        passage = self._passage
        typed = {name: kind for name, kind in passage.cast.kinds.items() if kind}
        draft = Draft(self.task, {name: kind[0] for name, kind in typed.items()})
        said: list[set[Atom]] = [set(self.task.facts), set()]
        for sentence, facts in zip(self._sentences, self._facts, strict=True):
            for atom, (is_true, reader) in facts.items():
                if not typed.keys() >= set(atom.args):
                    continue
                said[sentence.is_goal].add(atom)
                if sentence.is_goal:
                    draft.goal[atom if is_true else Not(atom)] = said_in(sentence, reader)
                elif is_true:
                    draft.init[atom] = said_in(sentence, reader)
                else:
                    draft.denied.add(atom)
        draft.init |= dict.fromkeys(self.task.facts, Origin("caller"))
        for name, kind in typed.items():
            for trait in kind[1:]:
                draft.init.setdefault(Atom(trait, (name,)), Origin("inference", f"{name} is of that kind"))
        for conventions in self._conventions:
            for habit, atom in conventions.facts(passage, said):
                if habit.is_goal:
                    draft.goal.setdefault(atom if habit.is_true else Not(atom), _HABITUAL)
                else:
                    draft.init.setdefault(atom, _HABITUAL)
            for atom in conventions.attachments(passage, [*draft.init, *draft.denied]):
                draft.init.setdefault(atom, _HABITUAL)
        placed = {name for atom in draft.init for name in atom.args}
        draft.infer_the_rest()
        self._refuse_strangers(draft, placed)
        self._report(draft)
        return draft

    def _refuse_strangers(self, draft: Draft, placed: set[str]) -> None:
        """An object that only the request names, and that would have to be somewhere, is likely a slip."""
        scene = [index for index, sentence in enumerate(self._sentences) if not sentence.is_goal]
        known = placed.union(self.task.objects, *map(self._passage.names, scene))
        wanted = {part.args[0] for part in draft.goal if isinstance(part, Atom) and part.args}
        guessed = {name for atom in draft.init for name in atom.args} & self._passage.named
        if scene and (strangers := sorted(wanted & guessed - known)):
            draft.refuse(f"the request names {', '.join(strangers[:10])}, which the scene does not have")

    def _report(self, draft: Draft) -> None:
        passage = self._passage
        for index, (sentence, facts) in enumerate(zip(self._sentences, self._facts, strict=True)):
            if passage.template(index) in self._covered:
                continue
            reading, quoted = self._readings[index], f'"{sentence.text}"'
            explained = {name for atom in facts if not sentence.is_goal for name in atom.args}
            loose = [name for name in dict.fromkeys(reading.loose) if name not in explained]
            if guessed := [str(atom) for atom, (_, reader) in facts.items() if reader == "model"]:
                draft.warn(
                    "model-read", f"no phrase fits {quoted}; check the model's reading: {' '.join(guessed)}"
                )
            if reading.unheard and not guessed:
                draft.refuse(
                    f"{quoted} was read as {' '.join(map(str, facts))}, without '{reading.unheard[0]}'"
                )
            elif sentence.is_goal and draft.goal and set(loose).intersection(passage.names(index)):
                draft.refuse(f"what {quoted} asks of {', '.join(loose[:10])} was not understood")
            elif loose:
                draft.warn(
                    "not-understood", f"what {quoted} says of {', '.join(loose[:10])} was not understood"
                )
            elif facts and reading.is_hedged:
                draft.warn("not-understood", f"{quoted} has a choice or an exception, which may be misread")
            elif reading.is_hedged and is_not_now(sentence.text) and not sentence.is_goal:
                draft.warn("not-understood", f"{quoted} does not say what is true now, and gave no fact")
            elif not facts and not reading.facts:
                if passage.places_something(index):
                    draft.warn("not-understood", f"{quoted} gave no fact")
                elif not passage.is_introduction(index):
                    draft.warn("unused-sentence", f"{quoted} gave no fact")
        if unknown := [name for name, kind in passage.cast.kinds.items() if not kind]:
            draft.warn("not-understood", f"left out {', '.join(unknown[:10])}: the kind of object is unknown")
        for noun, count in passage.cast.counts.items():
            if (found := len(passage.cast.members(noun))) < count:
                draft.warn(
                    "not-understood", f"the words count {count} of {noun.kind[-1]}, but {found} were found"
                )
