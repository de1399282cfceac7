"""Reads the sentences of one text together, since a later one may say what an earlier one's names are."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from nsplan.language.exact.grammar import Clause, Grammar
from nsplan.language.exact.means import is_means_to, may_undo
from nsplan.language.exact.objects import Objects, Words
from nsplan.language.sentences import Sentence
from nsplan.language.words import family, number, stem, tokens
from nsplan.pddl import Atom
from nsplan.pddl.model.step_patterns import StepPattern

# An example's wording, with `#` for each number, and a family for each row of numbered names.
Template = tuple[str, ...]

# After one of these, an idiom may go on with clauses.
OPENERS = ("that", ":")

_LONGEST_OPENING = 30
_LONGEST_RUN = 4
_LONGEST_LEAD = 8
_LEAD = re.compile(
    r"(?P<goal>(?:(?:the|your|my|our) )?goals?(?: is| are)?(?: as follows)?(?: :| that|$)|in the end(?: ,)?)"
    r"|(?P<scene>(?:the )?(?:scene|initial state)(?: :|$)|initially(?: ,)?)|(?:my |the )?task(?: :|$)|please"
)


@dataclass
class Segment:
    """A sentence, or some of its lines: an example's `idiom`, if any, and the `rest` to be parsed.

    It `forbids` its facts if it is a command after "never". It `is_announced` after a lead such as "Goal:".
    """

    sentence: Sentence
    words: Words
    idiom: Words
    rest: Words
    in_goal: bool
    is_announced: bool = False
    forbids: bool = False
    deadline: int | None = None
    clauses: list[Clause] = field(default_factory=list)

    @property
    def is_read(self) -> bool:
        return bool(self.clauses) or not self.rest

    @property
    def steps(self) -> tuple[StepPattern, ...]:
        return tuple(step for clause in self.clauses for step in clause.steps)

    def asks(self, clause: Clause) -> bool:
        return self.in_goal or clause.mood != "statement"

    def facts(self) -> Iterator[tuple[Atom, bool]]:
        """Each fact, and whether it is a goal."""
        return ((atom, self.asks(clause)) for clause in self.clauses for atom in clause.facts)


def template(words: Words) -> Template:
    parts: list[str] = []
    for word in (word for word in words if word not in (",", "and")):
        part = family(word) if "#" in family(word) else stem(word)
        if part == "#" or "#" not in part or parts[-1:] != [part]:
            parts.append(part)
    return tuple(parts)


class Passage:
    def __init__(
        self,
        sentences: list[Sentence],
        grammar: Grammar,
        objects: Objects,
        idioms: Collection[Template] = (),
        time_unit: str = "",
    ) -> None:
        self._time_unit = time_unit
        self.grammar, self.objects, self._idioms = grammar, objects, idioms
        self.segments: list[Segment] = []
        for sentence in sentences:
            self._add(sentence)

    @property
    def unread(self) -> list[Segment]:
        return [segment for segment in self.segments if not segment.is_read]

    def read(self) -> None:
        """Parse what can be parsed. Groups wait until all that is said by name has been read."""
        # Each kind of pass is made twice, since one sentence may settle the types in an earlier one.
        for allows_groups in (False, False, True, True):
            for segment in self.unread:
                parses = self.grammar.parses(segment.rest, self.objects)
                if len(parses) == 1 and (allows_groups or not any(c.has_group for c in parses[0])):
                    self._accept(segment, parses[0])
        for segment in self.segments:
            counts = (clause.total for clause in segment.clauses if clause.total)
            if any(len(self.objects.members(kind)) != size for kind, size in counts):
                segment.clauses = []
        for segment in [*self._statements_among_commands(), *self._steps_on_the_way(), *self._one_or_two()]:
            segment.clauses = []

    def _one_or_two(self) -> list[Segment]:
        """Commands about "a mug", where another is about a mug too: it may be the same, or a second."""
        objects, found = self.objects, []
        asked = [(s, c) for s in self.segments if not s.forbids for c in s.clauses if s.asks(c)]
        for segment, clause in ((s, c) for s, c in asked if c.variables):
            others = [other for _, other in asked if other is not clause]
            kinds = {kind for other in others for types in other.types.values() for kind in types}
            kinds.update(variable.types[0] for other in others for variable in other.variables)
            own = [variable.types[0] for variable in clause.variables]
            if any(objects.domain.fits(a, [b]) or objects.domain.fits(b, [a]) for a in own for b in kinds):
                found.append(segment)
        return found

    def _statements_among_commands(self) -> list[Segment]:
        """A request of statements alone describes the goal. Beside a command, one may describe the scene."""
        asked = [(s, c.mood) for s in self.segments if not s.forbids for c in s.clauses if s.asks(c)]
        if all(mood == "statement" for _, mood in asked):
            return []
        return [segment for segment, mood in asked if mood == "statement" and not segment.is_announced]

    def _steps_on_the_way(self) -> list[Segment]:
        """Commands that a later one may undo."""
        regularities, found = self.grammar.vocabulary.regularities, []
        # Only commands about one object can clash, or those about the robot's own position or hand.
        latest: dict[object, tuple[Segment, Atom]] = {}
        for segment in (segment for segment in self.segments if not segment.forbids):
            for fact in (fact for c in segment.clauses if c.mood == "command" for fact in c.facts):
                earlier = [latest[key] for key in (None, *fact.args) if key in latest]
                found += [its for its, atom in earlier if may_undo(regularities, fact, atom)]
                for group in regularities.invariants:
                    if fact.predicate in group.positions:
                        latest |= dict.fromkeys(group.key(fact) or [None], (segment, fact))
        return found

    def _accept(self, segment: Segment, clauses: list[Clause]) -> None:
        if segment.forbids and [clause.mood for clause in clauses] != ["command"]:
            return
        if segment.deadline is not None and (len(clauses) > 1 or clauses[0].mood == "statement"):
            return  # After several clauses, a deadline may be for the last or for all.
        types: dict[str, frozenset[str]] = {}
        for clause in clauses:
            if segment.asks(clause) and segment.sentence.source in ("scene", "image"):
                return
            for name, allowed in clause.types.items():
                if segment.asks(clause) and name not in types and name not in self.objects.types:
                    return  # A request never creates an object.
                types[name] = allowed & types.get(name, allowed)
        if all(types.values()):
            segment.clauses = [*(self._without_means(*pair) for pair in pairwise(clauses)), clauses[-1]]
            for name, allowed in types.items():
                self.objects.add(name, allowed)

    def _without_means(self, clause: Clause, following: Clause) -> Clause:
        if any(
            each.mood != "command" or len(each.facts) != 1 or each.variables for each in (clause, following)
        ):
            return clause
        is_means = is_means_to(self.grammar.domain, clause.facts[0], following.facts[0])
        return clause._replace(facts=()) if is_means else clause

    def _add(self, sentence: Sentence) -> None:
        """As one segment if it reads so; else as the longest runs of lines that do."""
        lines, start = sentence.lines, 0
        while start < len(lines):
            ends = range(min(len(lines), start + _LONGEST_RUN), start, -1)
            for end in dict.fromkeys([len(lines), *ends] if start == 0 else ends):
                segment = self._segment(sentence, tokens(" ".join(lines[start:end])))
                if end == start + 1 or not segment.rest or self.grammar.parses(segment.rest, self.objects):
                    break
            self.segments.append(segment)
            start = end

    def _deadline(self, words: Words) -> int | None:
        """As in "within ten minutes" at the end, in the domain's own unit."""
        is_timed = len(words) > 3 and words[-3] == "within" and stem(words[-1]) == stem(self._time_unit)
        return number(words[-2]) if is_timed else None

    def _segment(self, sentence: Sentence, all_words: list[str]) -> Segment:
        words = tuple(all_words[:-1] if all_words[-1:] in (["."], ["!"]) else all_words)
        in_goal = sentence.source == "request"
        if sentence.source == "text" and self.segments:
            in_goal = self.segments[-1].in_goal
        is_announced = bool(self.segments) and self.segments[-1].is_announced
        if lead := _LEAD.match(" ".join(words[:_LONGEST_LEAD])):
            length = len(lead[0].split())
            if " ".join(words[:length]) == lead[0]:
                words = words[length:]
                in_goal = bool(lead["goal"]) or (in_goal and not lead["scene"])
                is_announced = bool(lead["goal"]) or (is_announced and not lead["scene"])
        if words[:1] == ("never",) and words[1:]:
            return Segment(sentence, words, (), words[1:], in_goal, is_announced, forbids=True)
        if (deadline := self._deadline(words)) is not None:
            return Segment(sentence, words, (), words[:-3], in_goal, is_announced, deadline=deadline)
        ends = [end for end, word in enumerate(words[:_LONGEST_OPENING], 1) if word in OPENERS]
        ends = [len(words), *reversed(ends)] if self._idioms else []
        idiom = next((words[:end] for end in ends if template(words[:end]) in self._idioms), ())
        names_goal = "goal" in words[:2]
        rest = words[len(idiom) :]
        return Segment(sentence, words, idiom, rest, in_goal or names_goal, is_announced or names_goal)
