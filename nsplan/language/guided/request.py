"""Reads a request. Each telling word must end in a fact, and each fact must go back to a word."""

from __future__ import annotations

from collections.abc import Sequence
from operator import mul

from nsplan.analysis.structure.completion import Occupancy
from nsplan.language.asking import fragment
from nsplan.language.drafts import Draft, said_in
from nsplan.language.guided.clauses import Outline, objects_in_all
from nsplan.language.guided.cues import Cues, alike
from nsplan.language.guided.facts import Transcript, written
from nsplan.language.guided.groups import for_whole_groups, left_out_of_groups
from nsplan.language.guided.wording import spoken
from nsplan.language.words import CAUSATIVES, WISHES, name_words
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom, Formula, Not
from nsplan.pddl.model.formulas import literals, objects_in

_PARTICIPLES = ("ed", "en")
_MAX_WORDS_ASKED = 4
_MAX_FACTS_SHOWN = 30
_MAX_FACTS_CHECKED = 3
_SYNONYM = 0.7  # The least cosine between the embeddings of two words.
# How far a second reading agrees. Chosen on the development tasks of the benchmark.
_POSSIBLE, _LIKELY, _SURE = 0.2, 0.5, 0.8


class RequestReader:
    def __init__(self, draft: Draft, transcript: Transcript, cues: Cues, embedder: Embedder | None) -> None:
        self.draft, self.transcript, self.cues, self.embedder = draft, transcript, cues, embedder
        self.vocabulary, self.domain = draft.task.vocabulary, draft.task.domain
        self._interview = transcript.interview
        self._predicates = [name for name in self.vocabulary.phrases if name in self.domain.fluents]
        self._properties = [
            p for p in self._predicates if p in cues.lasting and len(self.domain.predicates[p]) == 1
        ]
        self._verbs = [*CAUSATIVES, *WISHES, *(name_words(name)[0] for name in self.domain.actions)]

    def read(self, outline: Outline) -> None:
        pool, is_open = self._pool(outline)
        meanings = self._meanings(outline)
        cued = {name for names in meanings.values() for name in names}
        options = [
            atom
            for atom in self.transcript.possible(self._predicates, pool)
            if atom not in self.draft.init or outline.is_about_all or set(outline.names).issuperset(atom.args)
        ]
        # Where nothing is denied, a property goes to whatever the rest of the request is about.
        plain = set() if outline.has_negation else cued.intersection(self._properties)
        relations = [a for a in options if len(a.args) > 1 and not set(outline.names).isdisjoint(a.args)]
        has_one_subject = len({a.args[0] for a in relations}) == 1 or len(outline.mentions) <= 2
        postponed = [a for a in options if a.predicate in plain and relations and has_one_subject]
        candidates = self._worth_asking([a for a in options if a not in postponed], cued, outline)
        is_property_enough = bool(postponed) and len(outline.mentions) == 1 and not is_open
        question = self._question(outline, pool, is_open)
        may_be_empty = not outline.mentions or is_property_enough
        proposed = self.transcript.ask(question, "Goal", candidates, may_be_empty)
        oriented = [self._oriented(fact, options, outline) for fact in proposed]
        facts = self._consistent(oriented, is_sequence=len(outline.verbs) > 1)
        facts += self._properties_of(facts, postponed, outline)
        if idle := outline.idle(facts):
            rest = [a for a in options if set(idle) & set(a.args) and a not in self.draft.init]
            rest = [a for a in rest if self._consistent([*facts, a]) != facts]
            question = fragment("asks_more", topics=", ".join(map(spoken, idle)))
            facts += self._consistent(self.transcript.ask(question, "Goal", rest))
        facts = for_whole_groups(facts, outline)
        self.draft.goal |= dict.fromkeys(facts, said_in(outline.sentence, "model"))
        if not facts:
            self.draft.refuse(f'what "{outline.sentence.text}" asks for was not understood')
            return
        if missed := left_out_of_groups(facts, outline):
            self.draft.refuse(
                f"{_reading(outline, facts)}, which does not ask the same of {', '.join(missed)}"
            )
        self._check_words(outline, facts, meanings)
        self._check_facts(outline, facts, cued, is_contested=not set(proposed).issubset(facts))

    def _oriented(self, fact: Formula, options: list[Atom], outline: Outline) -> Formula:
        """A relation that runs against the order of the words competes with its converse."""
        if not isinstance(fact, Atom) or len(fact.args) != 2:
            return fact
        converse = Atom(fact.predicate, fact.args[::-1])
        if converse not in options or tuple(n for n in outline.names if n in fact.args) != converse.args:
            return fact
        return max(fact, converse, key=lambda atom: self._agreement(outline, atom))

    def _properties_of(self, facts: list[Formula], postponed: list[Atom], outline: Outline) -> list[Atom]:
        """Those of the facts' subject; or, if there is none, of the objects that are named."""
        subjects = {name for fact in facts for name in objects_in(fact)[:1]}
        found = []
        for predicate in dict.fromkeys(atom.predicate for atom in postponed):
            atoms = [atom for atom in postponed if atom.predicate == predicate]
            named = [atom for atom in atoms if atom.args[0] in outline.names]
            fitting = [atom for atom in atoms if atom.args[0] in subjects] or named
            if len(fitting) > 1:
                fitting = [a for a in fitting if self._agreement(outline, a) > _LIKELY]
            found += [atom for atom in fitting if atom not in self.draft.init]
        return found

    def _agreement(self, outline: Outline, atom: Atom) -> float:
        return self.transcript.believes("asks", outline.sentence, atom)

    def _pool(self, outline: Outline) -> tuple[list[str], bool]:
        """The named objects; and all those of a type that the request may have spoken of in other words."""
        objects, pool = self.draft.objects, outline.names
        has_odd_word = any(not self._is_verb(word) for word in outline.other_words.values())
        if pool and not outline.refers_back and not has_odd_word:
            return pool, False
        wanted = {p.types for name in self._predicates for p in self.domain.predicates[name]}
        is_vague = outline.refers_back and max(len(outline.verbs), len(pool)) < 2
        if not is_vague and "everything" not in outline.sentence.words:
            wanted = {t for t in wanted if not any(self.domain.fits(objects[name], t) for name in pool)}
        unnamed = [name for name in objects if name not in pool and name not in outline.set_aside]
        others = [name for name in unnamed if any(self.domain.fits(objects[name], t) for t in wanted)]
        return [*pool, *others], bool(others)

    def _is_verb(self, word: str) -> bool:
        return any(alike(word, verb) for verb in self._verbs)

    def _meanings(self, outline: Outline) -> dict[int, list[str]]:
        """For each word that names no object, the predicates that it speaks of: by its form, or by asking."""
        # "Cleaning spray" says what a thing is for, and not how it should be.
        found = {
            position: [] if word.endswith("ing") and position else self.cues.predicates(word)
            for position, word in outline.other_words.items()
        }
        unknown = [p for p, word in outline.other_words.items() if not found[p] and not self._is_verb(word)]
        for position in [p for p in unknown if _may_be_a_state(outline, p)][:_MAX_WORDS_ASKED]:
            found[position] = self._property_meant(outline.other_words[position])
        return found

    def _property_meant(self, word: str) -> list[str]:
        """The model names the closest, and must then not rule it out."""
        if not (labels := {spoken(name): name for name in self._properties}):
            return []
        if self.embedder:
            asked, *rows = self.embedder([word, *labels])
            cosines = {
                name: sum(map(mul, asked, row)) for name, row in zip(labels.values(), rows, strict=True)
            }
            if cosines[closest := max(cosines, key=cosines.__getitem__)] >= _SYNONYM:
                return [closest]
        meaning = self._interview.choose("closest", list(labels), options=", ".join(labels), word=word).option
        is_meant = meaning and self._interview.believes("implies", word=word, meaning=meaning) > _POSSIBLE
        return [labels[meaning]] if is_meant else []

    def _worth_asking(self, options: list[Atom], cued: set[str], outline: Outline) -> list[Formula]:
        """Basic relations, and whatever has a cue. The rest only if there is nothing else to choose."""
        relations = {a.predicate for a in options if len(a.args) > 1} - self.domain.derived
        kept = [atom for atom in options if atom.predicate in relations | cued] or options
        if outline.is_about_all:
            kept = options
        examples = self.draft.task.folder.examples
        denied = {a.predicate for e in examples for a, sign in literals(e.problem.goal) if not sign}
        negative = [Not(a) for a in options if a.predicate in denied or (outline.has_negation and a in kept)]
        negated = self.cues.cued(outline.negated_words)
        return [*(atom for atom in kept if atom.predicate not in negated), *negative]

    def _question(self, outline: Outline, pool: Sequence[str], is_open: bool) -> str:
        """With what the dialogue has not shown: the objects to choose from, or how things stand."""
        unheard = [
            a
            for a, origin in self.draft.init.items()
            if origin.reader != "model" and origin.source != "inference"
        ]
        if outline.is_about_all and 0 < len(unheard) <= _MAX_FACTS_SHOWN:
            return fragment("with_state", facts="; ".join(map(written, unheard)), text=outline.sentence.text)
        if is_open and unheard:
            return fragment("with_objects", objects=", ".join(map(spoken, pool)), text=outline.sentence.text)
        return outline.sentence.text

    def _consistent(self, facts: list[Formula], is_sequence: bool = False) -> list[Formula]:
        """Of facts that cannot hold together, the first is kept; or the last, of a sequence of steps."""
        occupancy, kept = Occupancy(self.vocabulary.regularities, ()), list[Formula]()
        for fact in reversed(facts) if is_sequence else facts:
            if isinstance(fact, Atom) and occupancy.admits(fact):
                occupancy.add(fact)
                kept.append(fact)
            elif isinstance(fact, Not) and fact.part not in facts:
                kept.append(fact)
        return [fact for fact in facts if fact in kept]

    def _check_words(self, outline: Outline, facts: list[Formula], meanings: dict[int, list[str]]) -> None:
        """A participle, a further verb or a property's own word that ends in no fact has been dropped."""
        predicates = {atom.predicate for fact in facts for atom, _ in literals(fact)}
        first = [mention.start for mention in outline.mentions[:1]]
        for position, word in outline.other_words.items():
            if meant := set(meanings[position]):
                is_lost = meant.isdisjoint(predicates) and meant.issubset(self._properties)
            else:
                is_participle = word.endswith("ed") or (word.endswith("en") and position + 1 in first)
                is_further_verb = position in outline.verbs and len(outline.verbs) > 1
                is_lost = not self._is_verb(word) and (is_participle or is_further_verb)
            if is_lost:
                self.draft.refuse(f"{_reading(outline, facts)}, without '{word}'")
        if idle := outline.idle(facts):
            message = f"{_reading(outline, facts)}, without {', '.join(idle)}"
            # An earlier clause may only tell the way to the goal, but the last one must be part of it.
            if outline.last_clause_names and set(outline.last_clause_names) <= set(idle):
                self.draft.refuse(message)
            else:
                self.draft.warn("unused-words", message)

    def _check_facts(
        self, outline: Outline, facts: list[Formula], cued: set[str], is_contested: bool
    ) -> None:
        """Ask again, in another way, about the facts that the model chose."""
        chosen = [f for f in facts if isinstance(f, Atom) and not (len(f.args) == 1 and f.predicate in cued)]
        agreement = min((self._agreement(outline, atom) for atom in chosen[:_MAX_FACTS_CHECKED]), default=1.0)
        used = objects_in_all(facts)
        is_guessed = any(len(m.names) == 2 and len(used.intersection(m.names)) == 1 for m in outline.mentions)
        if agreement < _POSSIBLE and outline.mentions:
            self.draft.refuse(f"{_reading(outline, facts)}, which a second reading rejects")
        elif agreement < _SURE or is_contested or is_guessed or not outline.mentions:
            self.draft.warn("model-read", f"{_reading(outline, facts)}, but the model is unsure; check it")


def _reading(outline: Outline, facts: list[Formula]) -> str:
    return f'"{outline.sentence.text}" was read as {" ".join(map(str, facts))}'


def _may_be_a_state(outline: Outline, position: int) -> bool:
    """A verb, a participle, or a word beside the first object's name; not "head" in "head of lettuce"."""
    words, end = outline.sentence.words, position + 1
    while end in outline.other_words:
        end += 1
    is_beside = any(end == first.start or position == first.end for first in outline.mentions[:1])
    if words[position + 1 : position + 2] == ("of",):
        return False
    return is_beside or position in outline.verbs or words[position].endswith(_PARTICIPLES)
