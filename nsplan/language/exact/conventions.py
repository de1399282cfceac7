"""What a worked example teaches about texts that are written as it is.

A clause that always goes with one fact becomes a phrase. The other wordings that no phrase reads are idioms,
and the facts that no phrase gives are patterns. A text that has all the idioms gets all the patterns.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from nsplan.analysis.structure.completion import Occupancy, complete
from nsplan.domains import Example
from nsplan.language.exact.counts import Counts
from nsplan.language.exact.grammar import Form, Grammar, Mood, Parts
from nsplan.language.exact.objects import Objects
from nsplan.language.exact.passage import OPENERS, Passage, Segment, Template, template
from nsplan.language.exact.patterns import FactPattern, candidates, families_of
from nsplan.language.sentences import split
from nsplan.language.vocabulary import Vocabulary
from nsplan.language.words import family, indexes, name_words, stem
from nsplan.pddl import Atom
from nsplan.pddl.model.formulas import conjuncts, literals


class Conventions:
    """`is_sound` says whether phrases and patterns together give exactly the example's problem."""

    def __init__(self, vocabulary: Vocabulary, example: Example) -> None:
        self.vocabulary, self.example = vocabulary, example
        problem = example.problem
        self._goal = conjuncts(problem.goal)
        self._truth = {(a, False) for a in problem.init} | {
            (a, True) for a in self._goal if isinstance(a, Atom)
        }
        self._families = families_of(problem.objects)
        self._spoken = set(name_words(example.text))
        self.forms: list[Form] = []
        self.idioms: set[Template] = set()
        self.forms = list(self._induced_forms(self._read()))
        passage = self._read()
        self.idioms = {self._idiom(segment, passage) for segment in passage.unread}
        passage = self._read()
        said = {fact for segment in passage.segments for fact in segment.facts()}
        self.counts = Counts(passage, problem.objects)
        self.patterns: list[tuple[FactPattern, bool]] = []
        self.negative_goals = [part for part in self._goal if not isinstance(part, Atom)]
        is_explained = said <= self._truth and self._learn_patterns(said)
        # Only a goal about no object, such as an empty hand, can be the same in every task.
        is_general = not any(atom.args for part in self.negative_goals for atom, _ in literals(part))
        self.is_sound = is_explained and is_general and not passage.unread and self.counts.hold(passage)
        self.leaves_facts_unsaid = not is_explained or bool(self.patterns or self.negative_goals)

    def fits(self, passage: Passage) -> bool:
        """Whether the text has every idiom, and so means the patterns too. With no patterns, one will do."""
        used = {template(segment.idiom) for segment in passage.segments}
        return self.idioms <= used if self.leaves_facts_unsaid else not self.idioms.isdisjoint(used)

    def add_objects(self, passage: Passage) -> None:
        """Those that the idioms count or list, and those of the example that have no number."""
        self.counts.add_objects(passage)
        named = {arg for pattern, _ in self.patterns for arg in pattern.atom.args}
        named.update(word for segment in passage.segments for word in segment.idiom)
        for name, kind in self.example.problem.objects.items():
            is_fixture = name in named or not self._spoken.issuperset(name_words(name))
            if not indexes(name) and is_fixture and name not in passage.objects.types:
                passage.objects.add(name, frozenset([kind]))

    def facts(self, objects: dict[str, str]) -> Iterator[tuple[Atom, bool]]:
        """The patterns' facts over these objects, each with whether it is a goal."""
        families, usual = families_of(objects), self.example.problem.objects
        for shape in (shape for shape in self._families if "#" in shape):
            kind = usual[self._families[shape][0]]
            if all(family(name) == shape for name in usual if usual[name] == kind):
                families[shape] = [name for name in objects if objects[name] == kind]
        return ((atom, is_goal) for pattern, is_goal in self.patterns for atom in pattern.facts(families))

    def _read(self) -> Passage:
        objects = Objects(self.vocabulary, self.example.problem.objects)
        grammar = Grammar(self.vocabulary, self.forms)
        passage = Passage(split(self.example.text, "text"), grammar, objects, self.idioms)
        passage.read()
        return passage

    def _idiom(self, segment: Segment, passage: Passage) -> Template:
        """The words before the longest ending that reads as true facts."""
        for start in (end for end, word in enumerate(segment.words, 1) if word in OPENERS):
            parses = passage.grammar.parses(segment.words[start:], passage.objects)
            facts = set(replace(segment, clauses=parses[0]).facts()) if len(parses) == 1 else set()
            if facts and facts <= self._truth:
                return template(segment.words[:start])
        return template(segment.words)

    def _induced_forms(self, passage: Passage) -> Iterator[Form]:
        unsaid = defaultdict(list)
        for atom, is_goal in self._truth.difference(*(segment.facts() for segment in passage.segments)):
            unsaid[frozenset(atom.args)].append((atom, is_goal))
        meanings: dict[Parts, set[tuple[str, tuple[int, ...], Mood]]] = {}
        for segment in passage.unread:
            parts, names = _with_slots(segment, passage.objects)
            is_one_clause = all(word.isalpha() and word != "and" for word in parts if isinstance(word, str))
            is_plain = segment.in_goal and not {"should", "must", "goal"} & set(parts)
            found: set[tuple[str, tuple[int, ...], Mood]] = {
                (
                    atom.predicate,
                    tuple(map(atom.args.index, names)),
                    "wish" if is_goal and not is_plain else "statement",
                )
                for atom, is_goal in unsaid[frozenset(names)]
                if is_one_clause and 0 < len(names) == len(atom.args) and (is_goal or not segment.in_goal)
                if is_goal == segment.in_goal or all(other for _, other in unsaid[frozenset(names)])
            }
            meanings[parts] = found & meanings.get(parts, found)
        for parts, found in meanings.items():
            if len(found) == 1:
                ((predicate, order, mood),) = found
                yield Form(predicate, tuple(order[p] if isinstance(p, int) else p for p in parts), mood)

    def _learn_patterns(self, said: set[tuple[Atom, bool]]) -> bool:
        """Find a pattern for each kind of unsaid fact, and say whether there is one for all."""
        regularities, problem = self.vocabulary.regularities, self.example.problem
        stated = replace(problem, init=frozenset(atom for atom, is_goal in said if not is_goal))
        implied = {(atom, False) for atom in complete(stated, regularities)}
        kinds = defaultdict(list)
        for atom, is_goal in sorted(self._truth - said - implied):
            kinds[atom.predicate, tuple(map(family, atom.args)), is_goal].append(atom)
        taken = {side: Occupancy(regularities, (a for a, s in said if s == side)) for side in (False, True)}
        for (_, _, is_goal), atoms in kinds.items():
            for pattern in candidates(atoms, self._families):
                made = set(pattern.facts(self._families))
                is_true = all((a, is_goal) in self._truth or not taken[is_goal].admits(a) for a in made)
                if is_true and made.issuperset(atoms) and (self.idioms or self._is_default(pattern, is_goal)):
                    self.patterns.append((pattern, is_goal))
                    break
            else:
                return False
        return True

    def _is_default(self, pattern: FactPattern, is_goal: bool) -> bool:
        """With no idiom to stand for it, a pattern may only say how each object of one kind starts."""
        free = [term for term in pattern.atom.args if term not in self.vocabulary.domain.constants]
        return not is_goal and len(free) <= 1 and all("#" in term for term in free)


def _with_slots(segment: Segment, objects: Objects) -> tuple[Parts, list[str]]:
    parts: list[str | int] = []
    names: list[str] = []
    position = 0
    while position < len(segment.words):
        if name := objects.known(segment.words, position):
            parts.append(len(names))
            names += name.names
        elif segment.words[position] != "the":
            parts.append(stem(segment.words[position]))
        position = name.end if name else position + 1
    return tuple(parts), names
