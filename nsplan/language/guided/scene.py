"""Reads a sentence about the scene: the model proposes facts, and the domain's words are a second reader."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from nsplan.analysis.structure.completion import Occupancy
from nsplan.language.asking import fragment
from nsplan.language.drafts import Draft, said_in
from nsplan.language.formulation import Origin
from nsplan.language.guided.clauses import Outline, Outliner
from nsplan.language.guided.cues import Cues
from nsplan.language.guided.facts import Transcript, possible
from nsplan.language.guided.wording import Wording, spoken
from nsplan.language.sentences import Sentence
from nsplan.pddl import Atom, Formula

_EVEN_ODDS = 0.5
_REMEMBERED_OBJECTS = 8


class SceneReader:
    def __init__(self, draft: Draft, transcript: Transcript, cues: Cues) -> None:
        self.draft, self.transcript, self.cues = draft, transcript, cues
        vocabulary = draft.task.vocabulary
        self._predicates = [name for name in vocabulary.phrases if name not in vocabulary.domain.derived]
        self._occupancy = Occupancy(vocabulary.regularities, draft.init)

    def read_all(self, outliner: Outliner, described: Sequence[Sentence]) -> None:
        earlier: list[str] = []
        for sentence in self.draft.task.sentences:
            outline = outliner.outline(sentence)
            if sentence in described and (outline.mentions or self.cues.cued(outline.other_words.values())):
                self._read(outline, list(dict.fromkeys(reversed(earlier)))[:_REMEMBERED_OBJECTS])
            earlier += outline.names
        wording = Wording(self.draft.task.vocabulary)
        read = [wording.say(fact) for fact, origin in self.draft.init.items() if origin.reader == "model"]
        self.draft.warn("model-read", f"a small model read the scene as: {'; '.join(read) or 'nothing'}")

    def _read(self, outline: Outline, earlier: Sequence[str]) -> None:
        """`earlier` holds the objects that a pronoun may stand for."""
        text, cued = outline.sentence.text, self.cues.cued(outline.other_words.values())
        pool = list(dict.fromkeys([*outline.names, *earlier])) if outline.refers_back else outline.names
        well_typed = possible(self.draft.task.vocabulary, self.draft.objects, self._predicates, pool)
        options = [atom for atom in well_typed if self._is_free(atom)]
        found = self._keep(outline, self.transcript.ask(text, "Now", options), cued)
        idle = outline.idle(found)
        unsaid = cued.difference(atom.predicate for atom in found)
        rest = [a for a in options if self._is_free(a) and (a.predicate in unsaid or set(idle) & set(a.args))]
        if not found and idle:
            self.draft.warn("unused-words", f'"{text}" gave no fact about {", ".join(idle)}')
        if found and rest:
            question = fragment("says_more", topics=", ".join([*map(spoken, idle), *sorted(unsaid)]))
            self._keep(outline, self.transcript.ask(question, "Now", rest), set())

    def _is_free(self, atom: Atom) -> bool:
        return atom not in self.draft.init and atom not in self.draft.denied and self._occupancy.admits(atom)

    def _keep(self, outline: Outline, proposed: Sequence[Formula], cued: set[str]) -> list[Atom]:
        """Take the facts that the words bear out. One with no cue needs a second, differently asked yes."""
        kept = []
        atoms = [fact for fact in proposed if isinstance(fact, Atom)]
        for atom in sorted(atoms, key=lambda atom: atom.predicate not in cued):
            is_subsumed = atom.predicate not in cued and any(
                len(atom.args) > 1 and set(atom.args) < set(a.args) for a in atoms
            )
            is_borne_out = atom.predicate in cued or len(atom.args) > 1
            if self._is_free(atom) and not is_subsumed and (is_borne_out or self._says(outline, atom)):
                self.draft.init[atom] = said_in(outline.sentence, "model")
                self._occupancy.add(atom)
                kept.append(atom)
        for atom in kept:
            self._mirror(outline, atom)
        return kept

    def _says(self, outline: Outline, atom: Atom) -> bool:
        return self.transcript.believes(outline.sentence, atom) > _EVEN_ODDS

    def _mirror(self, outline: Outline, atom: Atom) -> None:
        """A link goes both ways if most of its kind do in the examples, unless the words say otherwise."""
        states = [example.problem.init for example in self.draft.task.folder.examples]
        for pair in combinations(range(len(atom.args)), 2):
            mirrored = [_swapped(a, *pair) in s for s in states for a in s if a.predicate == atom.predicate]
            if 2 * sum(mirrored) > len(mirrored) and (back := _swapped(atom, *pair)) not in self.draft.init:
                way = " to ".join(spoken(atom.args[position]) for position in pair)
                believes = self.transcript.interview.believes
                if all(mirrored) or believes("one_way", text=outline.sentence.text, fact=way) < _EVEN_ODDS:
                    reason = f"'{atom.predicate}' holds both ways in the examples"
                    self.draft.init[back] = Origin("inference", reason)


def _swapped(atom: Atom, first: int, second: int) -> Atom:
    return atom.bind({atom.args[first]: atom.args[second], atom.args[second]: atom.args[first]})
