"""What a worked example's problem holds beyond its phrases, generalised over numbered objects.

"You have 3 levels" may stand for a chain of `next` facts, and a map for a grid of neighbours. Such facts
are added to a new task that has the same sentence, and are marked as inferred.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from nsplan.analysis.completion import Occupancy, complete
from nsplan.analysis.kinds import Kind, kinds
from nsplan.domains import Example
from nsplan.language.reading.english import LOCATIVES, stem
from nsplan.language.reading.passage import Passage
from nsplan.language.reading.sentences import split
from nsplan.language.reading.vocabulary import Noun, Vocabulary, family, indexes, name_words
from nsplan.pddl import Atom, Not
from nsplan.pddl.formulas import conjuncts, objects_in

Template = tuple[str, ...]
Members = Mapping[str, Mapping[tuple[int, ...], str]]

_MAX_FACTS = 200_000
_SAME_NUMBER: frozenset[tuple[int, ...]] = frozenset([(0,)])


@dataclass(frozen=True)
class Habit:
    """Facts over whole families. A term with `#` is a family; `steps` are the differences in number
    between the first two families' members, or None for every combination."""

    pattern: Atom
    steps: frozenset[tuple[int, ...]] | None
    is_true: bool = True
    is_goal: bool = False
    is_spoken: bool = False
    anchors: frozenset[Template] = frozenset()

    def facts(self, members: Members) -> Iterator[Atom]:
        args = self.pattern.args
        if self.steps is None:
            rows = product(*(members.get(arg, {}).values() for arg in args))
            yield from (Atom(self.pattern.predicate, row) for row in islice(rows, _MAX_FACTS))
            return
        for index, first in members.get(args[0], {}).items():
            for step in sorted(self.steps):
                partner = tuple(a + b for a, b in zip(index, step, strict=False))
                if second := members.get(args[1], {}).get(partner):
                    yield Atom(self.pattern.predicate, (first, second))


def _members(names: Sequence[str]) -> dict[str, dict[tuple[int, ...], str]]:
    """Each family's members by their numbers; each name also stands for itself."""
    found: defaultdict[str, dict[tuple[int, ...], str]] = defaultdict(dict)
    for name in names:
        found[family(name)][indexes(name)] = found[name][indexes(name)] = name
    return dict(found)


class Conventions:
    def __init__(self, vocabulary: Vocabulary, example: Example) -> None:
        self.vocabulary, self.problem = vocabulary, example.problem
        self._kinds = kinds(self.problem)
        self._members = _members(list(self.problem.objects))
        self._wanted = set(map(family, objects_in(self.problem.goal)))
        sentences = split(example.text, None, vocabulary.verbs)
        self._passage = passage = Passage(vocabulary, sentences, self._kinds)
        self.habits: list[Habit] = []
        # The sentences that need no model, and those among them that the phrases would misread.
        self.covered: set[Template] = set()
        self.misread: set[Template] = set()
        readings = passage.read()
        self._idle = [i for i, reading in enumerate(readings) if not reading.facts]
        goal = {(p.part, False) if isinstance(p, Not) else (p, True) for p in conjuncts(self.problem.goal)}
        for is_goal, truth in ((False, {(atom, True) for atom in self.problem.init}), (True, goal)):
            section = [index for index, sentence in enumerate(sentences) if sentence.is_goal == is_goal]
            said: set[tuple[Atom, bool]] = set()
            for index in section:
                facts = {fact for fact in readings[index].facts.items() if is_goal or fact[1]}
                if facts <= truth:
                    said |= facts
                else:
                    self.misread.add(passage.template(index))
            literals = {(atom, sign) for atom, sign in truth if isinstance(atom, Atom)}
            if self._learn(literals, said, section, is_goal) and len(literals) == len(truth):
                self.covered.update(map(passage.template, section))
        self._learn_sizes()

    def _learn(
        self, truth: set[tuple[Atom, bool]], said: set[tuple[Atom, bool]], section: list[int], is_goal: bool
    ) -> bool:
        """Find habits for this section's facts, and say whether they account for all the unspoken."""
        implied = set()
        if not is_goal:
            stated = replace(self.problem, init=frozenset(atom for atom, _ in said))
            implied = {(atom, True) for atom in complete(stated, self.vocabulary.regularities)}
            implied |= {
                (Atom(t, (n,)), True)
                for n in self._kinds
                for t in self.vocabulary.families.get(family(n), ())[1:]
            }
        groups: defaultdict[tuple[str, bool, tuple[str, ...]], list[Atom]] = defaultdict(list)
        for atom, sign in sorted(truth):
            groups[atom.predicate, sign, tuple(map(family, atom.args))].append(atom)
        occupancy = Occupancy(self.vocabulary.regularities, (atom for atom, sign in said if sign))
        is_complete = True
        for (_, sign, _), atoms in groups.items():
            unspoken = [atom for atom in atoms if (atom, sign) not in said and (atom, sign) not in implied]
            allowed = set(atoms)
            for habit in self._candidates(unspoken or atoms):
                made = {
                    atom for atom in habit.facts(self._members) if atom in allowed or occupancy.admits(atom)
                }
                if set(unspoken or atoms) <= made <= allowed:
                    anchors = self._anchors(habit, section, is_goal)
                    self.habits.append(
                        replace(
                            habit,
                            is_true=sign,
                            is_goal=is_goal,
                            is_spoken=not unspoken,
                            anchors=anchors,
                        )
                    )
                    break
            else:
                is_complete &= not unspoken
        return is_complete

    def _candidates(self, atoms: list[Atom]) -> Iterator[Habit]:
        predicate, shapes = atoms[0].predicate, tuple(map(family, atoms[0].args))
        columns = [{atom.args[i] for atom in atoms} for i in range(len(shapes))]
        # An argument that is always the same member of a larger family is fixed, such as the lowest level.
        terms = tuple(
            min(column) if len(column) == 1 < len(self._members[shape]) or "#" not in shape else shape
            for shape, column in zip(shapes, columns, strict=True)
        )
        stepwise = []
        if len(shapes) == 2 and shapes[0].count("#") == shapes[1].count("#") > 0:
            pairs = [map(indexes, atom.args) for atom in atoms]
            steps = frozenset(tuple(b - a for a, b in zip(*pair, strict=True)) for pair in pairs)
            if all(sum(map(abs, step)) <= 1 for step in steps):
                stepwise = [Habit(Atom(predicate, shapes), steps)]
        is_general = any("#" in term for term in terms) or not any("#" in shape for shape in shapes)
        everywhere = [Habit(Atom(predicate, terms), None)] if is_general else []
        is_paired = len(set(shapes)) == 1 or (
            stepwise and stepwise[0].steps == _SAME_NUMBER and len(atoms) > 1
        )
        yield from stepwise + everywhere if is_paired else everywhere + stepwise

    def _anchors(self, habit: Habit, section: list[int], is_goal: bool) -> frozenset[Template]:
        """The sentences that most likely stand for the habit; for a goal, failing that, all of them."""
        predicate = habit.pattern.predicate
        words = self.vocabulary.words_of(predicate) | set(map(stem, name_words(predicate)))
        words = words - LOCATIVES or words
        templates = [self._passage.template(index) for index in section]
        best = max((len(words.intersection(template)) for template in templates), default=0)
        return frozenset(t for t in templates if (best or is_goal) and len(words.intersection(t)) == best)

    def _learn_sizes(self) -> None:
        """For each family, the number in a sentence that gives its size, or the family that it pairs with."""
        self._partners = {
            mine: theirs
            for habit in self.habits
            if habit.steps == _SAME_NUMBER
            for mine, theirs in (habit.pattern.args, habit.pattern.args[::-1])
        }
        self._sizes: dict[str, tuple[Template, int, int]] = {}
        counted = {
            family(name) for noun in self._passage.cast.counts for name in self._passage.cast.members(noun)
        }
        for shape, members in self._members.items():
            if shape.count("#") == 1 and shape not in counted and shape not in self._partners:
                for index in self._idle:
                    numbers = self._passage.numbers(index)
                    if len(numbers) == 1 and numbers[0] in (len(members), max(members)[0]):
                        self._sizes[shape] = self._passage.template(index), 0, len(members) - numbers[0]

    def add_objects(self, passage: Passage) -> list[str]:
        """Add the objects that the example has and that this text leaves unnamed, and give their names."""
        cast, added = passage.cast, []
        where = {passage.template(index): index for index in range(len(passage.sentences))}
        in_text = {
            family(name)
            for index in range(len(self._passage.sentences))
            for name in self._passage.names(index)
        }
        shapes = [shape for shape in self._members if shape in self.vocabulary.families]
        present = {kind[0] for kind in cast.kinds.values() if kind}
        for shape in sorted(shapes, key=lambda shape: shape in self._partners):
            kind = self.vocabulary.families[shape]
            is_absent = kind[0] not in present and self._is_equipment(shape)
            if shape in self._sizes and self._sizes[shape][0] in where:
                template, position, offset = self._sizes[shape]
                added += passage.number(shape, passage.numbers(where[template])[position] + offset, kind)
            elif shape in self._partners and (
                is_absent or (shape not in in_text and self.covered & where.keys())
            ):
                partners = self._cast_members(passage).get(self._partners[shape], self._members[shape])
                added += passage.number(shape, len(partners), kind)
            elif is_absent:
                added += self._members[shape].values()
                cast.kinds.update(dict.fromkeys(self._members[shape].values(), kind))
        return added

    def _is_equipment(self, shape: str) -> bool:
        """Whether habits give all the example's facts about the family, as they do for hands or levels."""
        made = {atom for habit in self._lent() if not habit.is_goal for atom in habit.facts(self._members)}
        about = {atom for atom in self.problem.init if shape in map(family, atom.args)}
        return bool(about) and about <= made and shape not in self._wanted

    def _lent(self) -> Iterator[Habit]:
        """The habits that a task may take over. Where the goal's own objects start is the task's to say."""
        for habit in self.habits:
            families = set(map(family, habit.pattern.args))
            if not (habit.is_spoken and len(families) > 1 and self._wanted & families):
                yield habit

    def _cast_members(self, passage: Passage) -> Members:
        """The task's objects under the example's families; a kind with one family takes any names."""
        members = _members([name for name, kind in passage.cast.kinds.items() if kind])
        families = self.vocabulary.families
        for shape, kind in families.items():
            if shape not in members and shape.count("#") == 1 and list(families.values()).count(kind) == 1:
                names = passage.cast.members(Noun(kind))
                members[shape] = {(number,): name for number, name in enumerate(names, 1)}
        return {shape: found for shape, found in members.items() if found}

    def facts(self, passage: Passage, said: Sequence[set[Atom]]) -> Iterator[tuple[Habit, Atom]]:
        """The habits' facts for this task. `said` holds what its scene and its goal state or deny."""
        templates = set(map(passage.template, range(len(passage.sentences))))
        members, fluents = self._cast_members(passage), self.problem.domain.fluents
        occupancy = [Occupancy(self.vocabulary.regularities, atoms) for atoms in said]
        stated = {atom.predicate for atom in said[0]}
        stated_of = {(atom.predicate, *map(family, atom.args)) for atom in said[0]}
        for habit in self._lent():
            predicate = habit.pattern.predicate
            is_anchored = not habit.is_spoken and bool(habit.anchors) and habit.anchors <= templates
            is_stated = (
                (predicate, *map(family, habit.pattern.args)) in stated_of
                if habit.is_spoken
                else predicate in stated
            )
            is_background = not habit.is_goal and not is_stated
            is_fixture = not habit.is_spoken and (not habit.anchors or predicate not in fluents)
            for atom in habit.facts(members) if is_anchored or is_background else ():
                is_wanted = is_anchored or is_fixture or not passage.named.issuperset(atom.args)
                is_free = atom not in said[habit.is_goal] and occupancy[habit.is_goal].admits(atom)
                if is_wanted and is_free:
                    if habit.is_true:
                        occupancy[habit.is_goal].add(atom)
                    yield habit, atom

    def attachments(self, passage: Passage, facts: Iterable[Atom]) -> Iterator[Atom]:
        """Facts for equipment that the text only names, such as a gripper, if it can have but one owner."""
        cast, families = passage.cast, self.vocabulary.families
        busy = {arg for atom in facts for arg in atom.args}
        for habit in self._lent():
            predicate, args = habit.pattern
            if habit.is_spoken and not habit.is_goal and len(args) == 2 and families.keys() >= set(args):
                owners, parts = (cast.members(Noun(families[arg])) for arg in args)
                for part in (part for part in parts if part not in busy):
                    fitting = [o for o in owners if len(owners) == 1 or indexes(o) == indexes(part) != ()]
                    yield from (Atom(predicate, (owner, part)) for owner in fitting)


def known_kinds(vocabulary: Vocabulary, objects: Mapping[str, str]) -> dict[str, Kind]:
    """The domain's constants and the caller's objects, with the traits that their families have."""
    found: dict[str, Kind] = {}
    for name, type_name in {**vocabulary.domain.constants, **objects}.items():
        usual = vocabulary.families.get(family(name))
        found[name] = usual if usual and type_name in (usual[0], "object") else (type_name,)
    return found
