"""Reads the facts of one sentence whose mentions are marked, by matching the domain's phrases."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from nsplan.language.reading.cast import Cast, Item, Mention
from nsplan.language.reading.english import (
    ABSTRACTIONS,
    ARRANGEMENTS,
    BREAKS,
    COMMANDS,
    DETERMINERS,
    FILLERS,
    HANDLING,
    HEDGES,
    INVERSES,
    JOINERS,
    LOCATIVES,
    NEGATIONS,
    NUMBERS,
    POSTURES,
    RELATIONS,
    SEQUENCERS,
    stem,
)
from nsplan.language.reading.vocabulary import Pattern, indexes, meaning
from nsplan.pddl import Atom

Words = list[str]
# The phrases that fit a link, and whether they run from its target instead of its subject.
_Match = tuple[list[Pattern], bool]

_CARRIERS = {stem("have"): "in", "carry": "on"}
_NUMBER_STEMS = frozenset(map(stem, NUMBERS))
_SOURCES = ("from", "off", "out")
_LEVELS = {"bottom": "b", "bas": "b", "middl": "m", "atop": "t"}


@dataclass
class Reading:
    """`facts` maps a fact to whether it is said to be true. `loose` holds names that no fact accounts for.

    Where an object's kind is unknown, `options` holds the facts between which a clause could not choose.
    `commanded` holds those that come from a verb such as "pick up", which may be only a step on the way.
    """

    facts: dict[Atom, bool] = field(default_factory=dict)
    loose: list[str] = field(default_factory=list)
    options: list[list[Atom]] = field(default_factory=list)
    commanded: list[Atom] = field(default_factory=list)
    is_hedged: bool = False


@dataclass
class _Gap:
    """The words between two mentions, cut at each comma or conjunction."""

    segments: list[Words] = field(default_factory=lambda: [[]])
    breaks: Words = field(default_factory=list)


@dataclass
class _Run:
    """A list of mentions, and the words on either side."""

    mentions: list[Mention]
    joiners: Words
    before: _Gap
    after: _Gap


def _widened(words: set[str]) -> set[str]:
    """Where a phrase has other telling words, any of "in", "at", "on" and "to" will do for another."""
    return words | LOCATIVES if words & LOCATIVES else words


class ClauseReader:
    def __init__(self, cast: Cast) -> None:
        self.cast, self.vocabulary = cast, cast.vocabulary
        patterns = sorted(self.vocabulary.patterns, key=lambda pattern: -pattern.weight)
        self._patterns = [[p for p in patterns if len(p.slots) == arity] for arity in range(3)]
        self._long_patterns = [pattern for pattern in patterns if len(pattern.slots) > 2]
        self._stacks = [
            p for p in self._patterns[2] if p.predicate in self.vocabulary.stacks and p.slots == (0, 1)
        ]
        # What "it" refers to. It carries over from one sentence to the next.
        self._topic: list[Mention] = []
        self._reading = Reading()
        self._used: set[int] = set()
        self._plural_topic: list[Mention] = []
        self._opening: Words = []
        # In "take a off b", the pair of a and b.
        self._sources: list[tuple[Mention, Mention]] = []
        self._last_match: _Match | None = None
        self._is_goal = False

    def read(self, items: Sequence[Item], is_goal: bool) -> Reading:
        self._reading, self._used = Reading(), set()
        self._sources, self._last_match, self._is_goal = [], None, is_goal
        mentions, gaps = self._cut(items, is_goal)
        self._reading.is_hedged = any(isinstance(item, str) and meaning(item) in HEDGES for item in items)
        segments = [segment for gap in gaps for segment in gap.segments]
        for segment in segments:
            for pattern in self._patterns[0]:
                if pattern.words[0] <= set(segment):
                    self._state(pattern, [], segment)
        if len(mentions) == 1 and mentions[0].sort == "group":
            # As in "stack the blocks", where the phrase speaks of the group as a whole.
            words = [meaning(mentions[0].word), *(word for segment in segments for word in segment)]
            for pattern in self._patterns[0]:
                if words[0] in pattern.words[0] <= set(words) and self._state(pattern, [], words):
                    return self._reading
        self._read_long(mentions, gaps)
        first = self._read_levels(mentions, gaps)
        runs = self._runs(mentions[first:], gaps[first:])
        subjects: list[Mention] = []
        for run, following in zip_longest(runs, runs[1:]):
            subjects = self._read_run(run, following, subjects)
        for pair in self._sources:
            if self._stacks and id(pair[0]) not in self._used and not self._reading.facts:
                self._state(self._stacks[0], pair, ["not"])
        for run in runs if is_goal else ():
            self._read_command(run)
        is_tower = len(mentions) > 1 and not ARRANGEMENTS.isdisjoint(gaps[0].segments[0])
        for run in runs:
            self._note_loose(run, is_goal, is_tower, is_last=run is runs[-1])
        return self._reading

    def _note_loose(self, run: _Run, is_goal: bool, is_tower: bool, is_last: bool) -> None:
        """Record the run's names that no fact accounts for, unless the sentence only introduces them."""
        stated = {arg for atom in self._reading.facts for arg in atom.args}
        after = run.after.segments[0]
        is_bare = not self._content(after)
        acts = not is_last and len(run.after.segments) == 1 and not COMMANDS.isdisjoint(after)
        # In "Max should take the cup to the den", Max only does the work.
        is_excused = is_bare and (acts and bool(stated) if is_goal else not acts and not is_tower)
        is_excused &= RELATIONS.isdisjoint(run.before.segments[-1][-1:])
        for mention in run.mentions:
            if id(mention) not in self._used and mention.sort in ("name", "ambiguous") and not is_excused:
                self._reading.loose += mention.names
            elif is_goal and mention.sort == "pronoun" and stated.intersection(mention.names):
                self._reading.loose += [name for name in mention.names if name not in stated]

    def _cut(self, items: Sequence[Item], is_goal: bool) -> tuple[list[Mention], list[_Gap]]:
        mentions: list[Mention] = []
        gaps = [_Gap()]
        for item, following in pairwise([*items, ""]):
            segment = gaps[-1].segments[-1]
            if isinstance(item, Mention):
                # In "from the hall to the kitchen", only the destination matters.
                source = next((word for word in segment[-4:] if word in _SOURCES), "")
                if source and mentions and (is_goal or following in ("to", "onto", "into")):
                    del segment[segment.index(source) :]
                    self._sources.append((mentions[-1], item))
                    continue
                mentions.append(Mention(item.names, item.sort, item.word))
                gaps.append(_Gap())
            elif (
                item == "with"
                and not segment
                and len(gaps) > 1
                and self._takes_with(verb := self._content(gaps[-2].segments[-1]))
            ):
                segment.append(verb[-1])  # "Fill a with b" is "a is filled with b".
            elif item in BREAKS and not (
                item == "with" and self._content(segment[-1:]) and self._takes_with(segment)
            ):
                gaps[-1].breaks.append(item)
                gaps[-1].segments.append([])
            else:
                segment.append(meaning(item))
        return mentions, gaps

    def _takes_with(self, segment: Words) -> bool:
        """As in "is filled with", where "with" joins no list."""
        return bool(segment) and any(
            segment[-1] in p.words[1] - LOCATIVES for p in self._patterns[2] if not p.words[1] & LOCATIVES
        )

    def _content(self, words: Words) -> Words:
        idle = (FILLERS, _NUMBER_STEMS, self.cast.nouns, ABSTRACTIONS)
        return [word for word in words if not any(word in some for some in idle) and not word.isdigit()]

    def _without_nouns(self, words: Words) -> Words:
        return [word for word in words if word not in self.cast.nouns and word not in DETERMINERS]

    def _runs(self, mentions: list[Mention], gaps: list[_Gap]) -> list[_Run]:
        runs: list[_Run] = []
        for mention, before, after in zip(mentions, gaps, gaps[1:], strict=False):
            words = [word for segment in before.segments for word in segment]
            is_list = JOINERS.issuperset(before.breaks) and not self._content(words) and "be" not in words
            is_list &= bool(before.breaks) or all(word in self.cast.nouns for word in words)
            is_list &= _CARRIERS.keys().isdisjoint(words) and not any(
                self._is_opening(s) for s in before.segments[-1:]
            )
            is_list &= not (self._is_goal and COMMANDS.intersection(words))
            # In "is on a, and b", the comma ends a clause: a list of two has none.
            if before.breaks == [",", "and"] and runs and len(runs[-1].mentions) == 1:
                is_list &= {*RELATIONS, "be"}.isdisjoint(runs[-1].before.segments[-1])
            if before.breaks == [",", "and"] and runs and runs[-1].joiners[-1:] == ["and"]:
                is_list = False  # The list had its "and" already.
            if runs and is_list:
                runs[-1].mentions.append(mention)
                runs[-1].joiners += before.breaks
                runs[-1].after = after
            else:
                runs.append(_Run([mention], [], before, after))
        return runs

    def _is_opening(self, words: Words) -> bool:
        return any(p.words[0] and p.words[0] <= set(words) for arity in (1, 2) for p in self._patterns[arity])

    def _read_run(self, run: _Run, following: _Run | None, subjects: list[Mention]) -> list[Mention]:
        """Read the clauses that end or start at this run, and give the subjects of what comes next."""
        run.mentions = [self._resolved(mention) for mention in run.mentions]
        own = self._as_objects(run, following, subjects)
        if own is None:
            own = run.mentions
        elif not own:
            # In "a on b on c" the object goes on as a subject; after a comma the old subjects do.
            goes_on = self._content(run.after.segments[0]) or "which" in run.after.breaks
            own = run.mentions[-1:] if goes_on else subjects
        opening, segments = run.before.segments[-1], run.after.segments
        for index, segment in enumerate(segments):
            is_link = following is not None and index == len(segments) - 1
            if following and is_link and following.mentions[0].sort != "pronoun" and "nothing" in segment:
                break
            if index and run.after.breaks[index - 1] in (";", ":", "while", "whereas"):
                break
            if not (is_link and self._link(own, following.mentions[0], opening, segment, following.after)):  # type: ignore[union-attr]
                self._read_properties(own, opening if not index else [], segment, not index and not is_link)
        if all(id(mention) not in self._used for mention in own):
            self._read_unattached(own, run, following)
        if any(id(mention) in self._used for mention in own) and (
            own is not subjects or "which" in run.after.breaks
        ):
            self._topic = own
        elif self._is_goal and following and following.mentions[0].sort == "pronoun" and run.after.breaks:
            self._topic = own  # As in "pick up a and put it down".
        if sum(len(mention.names) for mention in self._topic) > 1:
            self._plural_topic = self._topic
        self._opening = opening if own is not subjects else []
        return own

    def _as_objects(self, run: _Run, following: _Run | None, subjects: list[Mention]) -> list[Mention] | None:
        """If a relation leads to this run, state it; give the mentions left over to start a new clause."""
        link, first = run.before.segments[-1], run.mentions[0]
        opening = self._opening if len(run.before.segments) == 1 or not self._content(link) else []
        breaks, lead = run.before.breaks, run.before.segments[0]
        if breaks == [":"] and not link and not {*INVERSES, *_CARRIERS}.isdisjoint(lead):
            link = lead  # As in "the hall holds two balls: a and b".
        elif {";", ":"} & set(breaks):
            return None
        if not subjects:
            return None
        if not (match := self._link(subjects, first, opening, link, run.after)):
            return None
        rest = run.mentions[1:]
        kept = len(rest)
        if rest and self._starts_clause(rest[-1], run.after, following):
            kept = next(
                (n for n in range(len(rest)) if self._are_subjects(rest[n:], run.after, following)), kept
            )
            if run.joiners[0] == "plus" and "and" not in run.joiners:
                kept = len(rest) - 1
        elif (
            rest
            and len(subjects) == 1
            and self._fits(match, rest[-1], first)
            and self._fits(match, subjects[0], rest[-1])
        ):
            kept = 0  # Alike objects could be further subjects or further objects, so this is not guessed.
        self._last_match = match
        for subject in subjects:
            self._relate(match, subject, first, [*opening, *link])
        for mention in (mention for mention in rest[:kept] if mention.sort != "pronoun"):
            is_alike = self._fits(match, subjects[-1], mention)
            if other := match if is_alike else self._link(subjects, mention, opening, link, run.after):
                for subject in subjects:
                    self._relate(other, subject, mention, link)
            else:
                self._relate(self._link([mention], first, [], link, run.after) or match, mention, first, link)
        if first.sort != "pronoun" or match[1]:
            self._topic = run.mentions[: kept + 1] if match[1] else subjects
        else:
            self._topic = subjects
        return rest[kept:]

    def _starts_clause(self, mention: Mention, gap: _Gap, following: _Run | None) -> bool:
        if self._content(gap.segments[0]) or (following and gap.segments == [["be"]]):
            return True
        is_aside = following and set(gap.breaks) <= {",", "which", ")"} and not self._content(gap.segments[0])
        return bool(
            following
            and is_aside
            and self._link([mention], following.mentions[0], [], gap.segments[-1], following.after)
        )

    def _are_subjects(self, mentions: list[Mention], gap: _Gap, following: _Run | None) -> bool:
        is_link = len(gap.segments) == 1 or not self._content(gap.segments[0])
        if following and is_link and following.mentions[0].sort != "pronoun":
            target = following.mentions[0]
            return all(self._link([m], target, [], gap.segments[-1], following.after) for m in mentions)
        return True

    def _link(
        self, subjects: list[Mention], target: Mention, opening: Words, link: Words, after: _Gap
    ) -> _Match | None:
        """The best phrases for "subjects link target", and whether they run from the target instead."""
        target = self._resolved(target)
        content, said = self._content(link), set(link)
        if "nothing" in said:
            return None
        if any(
            p.weight > 1 and p.words[1] <= said and p.words[1] - LOCATIVES
            for p in self._patterns[1]
            if p.words[1] and target.sort == "pronoun"
        ):
            return None  # As in "has nothing on it".
        options = [(opening, link, False), (opening, [INVERSES.get(word, "") for word in content[-1:]], True)]
        if "be" in said and not content:
            options.append(([], self._content(opening)[-1:], True))  # As in "on a is b".
        if not content and not self._content(after.segments[0]) and not self._content(opening):
            # As in "the hall has a ball", or "a carries b".
            options += [([], [relation], True) for verb, relation in _CARRIERS.items() if verb in said]
        for before, words, is_inverse in options:
            present, closing = set(words), set(after.segments[0])
            last = set(self._content(words)[-1:])
            exact = [
                p
                for p in self._patterns[2]
                if p.words[0] <= set(before) and p.words[2] <= closing
                if p.words[1] <= (_widened(present) if p.words[0] else present)
                if (p.words[1] or ("be" in present and not last))
                and not (present & RELATIONS) - LOCATIVES - p.words[1]
                if not last or last <= p.words[1] | LOCATIVES
            ]
            loose = [
                p for p in self._patterns[2] if last and last <= LOCATIVES and self.vocabulary.is_locative(p)
            ]
            if is_inverse and last == {"in"}:
                loose = [p for p in loose if p.predicate not in self.vocabulary.stacks]
            for patterns in (exact, loose if not (present & RELATIONS) - LOCATIVES else []):
                fitting = [
                    p for p in patterns if any(self._fits(([p], is_inverse), s, target) for s in subjects)
                ]
                if fitting:
                    return [
                        p for p in fitting if p.weight == fitting[0].weight or patterns is loose
                    ], is_inverse
        # In "a is linked to b, and b to c", the second link leans on the first.
        last_match = self._last_match
        return (
            last_match
            if last_match and content == ["to"] and self._fits(last_match, subjects[0], target)
            else None
        )

    def _atoms(self, pattern: Pattern, mentions: Sequence[Mention]) -> Iterator[Atom]:
        lists = [mention.names for mention in mentions]
        rows: Sequence[tuple[str, ...]]
        if (
            len(lists) == 2
            and all(len(names) > 1 for names in lists)
            and "number" not in (m.sort for m in mentions)
        ):
            # "The nuts are on the hubs" pairs them off.
            rows = [(a, b) for a in lists[0] for b in lists[1] if indexes(a) == indexes(b) != ()][
                : len(lists[0])
            ]
        else:
            rows = [()]
            for names in lists:
                rows = [(*row, name) for row in rows for name in names if name not in row]
        for row in rows:
            args = tuple(name for _, name in sorted(zip(pattern.slots, row, strict=True)))
            if self.vocabulary.roles.fits(pattern.predicate, [self.cast.kinds.get(arg) for arg in args]):
                yield Atom(pattern.predicate, args)

    def _fits(self, match: _Match, subject: Mention, target: Mention) -> bool:
        pair = [target, subject] if match[1] else [subject, target]
        return any(next(self._atoms(pattern, pair), None) for pattern in match[0])

    def _relate(self, match: _Match, subject: Mention, target: Mention, words: Words) -> None:
        pair = [target, subject] if match[1] else [subject, target]
        patterns = {p.predicate: p for p in match[0] if next(self._atoms(p, pair), None)}
        if len(patterns) == 1:
            self._state(patterns.popitem()[1], pair, words)
        elif patterns:
            self._reading.options.append([atom for p in patterns.values() for atom in self._atoms(p, pair)])

    def _state(self, pattern: Pattern, mentions: Sequence[Mention], words: Words) -> bool:
        if any(mention.sort == "ambiguous" for mention in mentions):
            return False
        is_true = not (NEGATIONS & set(words)).difference(*pattern.words)
        # A derived fact can be asked for, but follows from the scene rather than being part of it.
        can_hold = self._is_goal or pattern.predicate not in self.vocabulary.domain.derived
        atoms = list(self._atoms(pattern, mentions)) if can_hold else []
        self._reading.facts.update(dict.fromkeys(atoms, is_true))
        if len(mentions) == 1 and pattern.words[0] and not pattern.words[1] and "be" not in words:
            self._reading.commanded += atoms
        self._used.update(id(mention) for mention in mentions if atoms)
        return bool(atoms)

    def _read_properties(
        self, subjects: list[Mention], opening: Words, words: Words, is_alone: bool = False
    ) -> None:
        said = set(words)
        # A word for a kind is nearly always just a noun, unless the clause is "a is a truck" and no more.
        classifies = is_alone and "be" in said and not self._content(words)
        for subject in subjects:
            covered: set[str] = set()
            for pattern in self._patterns[1]:
                before, after = pattern.words
                is_new = not before | after <= covered and (
                    classifies or not after or not after <= self.cast.nouns.keys()
                )
                is_said = before <= set(opening) and not (said & RELATIONS) - LOCATIVES - after
                is_said &= after <= (_widened(said) if after - LOCATIVES else said)
                if is_new and is_said and self._state(pattern, [subject], [*opening, *words]):
                    covered |= before | after
        if len(subjects) == 2 and (content := set(self._content(words))):
            # As in "a and b are connected".
            for pattern in self._patterns[2]:
                if (pattern.words[1] | pattern.words[2]) - LOCATIVES == content:
                    self._state(pattern, subjects, words)

    def _read_unattached(self, mentions: list[Mention], run: _Run, following: _Run | None) -> None:
        """Read a list that leans on its context: "with b on top", "then c", "on the table are a and b"."""
        before = [word for segment in run.before.segments for word in segment]
        nearby = {*before, *(word for segment in run.after.segments for word in segment)}
        stacks = self._stacks
        is_last = not self._content(run.after.segments[0])
        if stacks and len(mentions) > 1 and {"upward", "downward"} & nearby:
            for pair in pairwise(mentions[::-1] if "upward" in nearby else mentions):
                self._state(stacks[0], pair, [])
        elif (
            stacks
            and self._topic
            and (
                "atop" in run.after.segments[0]
                or (is_last and SEQUENCERS & set(run.before.breaks) and self._reading.facts)
            )
        ):
            for lower, upper in pairwise([self._topic[-1], *mentions]):
                self._state(stacks[0], [upper, lower], run.after.segments[0])
        elif is_last and (
            POSTURES.intersection(self._without_nouns(before)[-1:]) or run.before.breaks[-1:] == [":"]
        ):
            self._read_properties(mentions, [], run.before.segments[-1] or run.before.segments[-2])

    def _read_command(self, run: _Run) -> None:
        opening = run.before.segments[-1]
        verbs = set(self._content(opening)) - {"up"}
        patterns = [pattern for pattern in self.vocabulary.commands if pattern.words[0] == verbs]
        is_complete = not run.after.segments[0]
        for mention in run.mentions:
            for pattern in patterns if is_complete or id(mention) not in self._used else ():
                self._state(pattern, [mention], opening)
        # In "paint a and put it on b", the first request must not be lost behind the second.
        is_unknown = (
            len(opening) <= 2 and not any(map(self.vocabulary.is_known, verbs)) and not verbs & HANDLING
        )
        if verbs and is_unknown and is_complete and run.after.breaks[:1] in (["and"], ["then"]):
            self._reading.loose += [name for mention in run.mentions for name in mention.names]

    def _read_levels(self, mentions: list[Mention], gaps: list[_Gap]) -> int:
        """Read "a at the bottom, b in the middle and c on top", and say how many mentions that used up."""
        marks = "".join(
            next((mark for word, mark in _LEVELS.items() if word in gap.segments[0]), "-") for gap in gaps[1:]
        )
        words = {word for gap in gaps for segment in gap.segments for word in segment}
        is_listed = not any(self._content(segment) for gap in gaps[1:-1] for segment in gap.segments)
        if is_listed and len(mentions) > 1 and (ways := words & {"upward", "downward"}):
            marks = ("b{}t" if "upward" in ways else "t{}b").format("m" * (len(mentions) - 2))
        if len(mentions) > 1 and all(SEQUENCERS.intersection(gap.breaks) for gap in gaps[1:-1]):
            marks = re.sub("^b-*-$", "b" + "m" * (len(marks) - 2) + "t", marks)
        if not self._stacks or not (match := re.search("bm*t|tm*b", marks)):
            if marks[:1] == "b":
                self._topic = mentions[:1]
                self._used.update([] if self._is_goal else [id(mentions[0])])
            return 0
        if any(mention.sort not in ("pronoun", "group") for mention in mentions[: match.start()]):
            return 0
        tower = mentions[match.start() : match.end()]
        for pair in pairwise(tower if match[0][0] == "t" else tower[::-1]):
            self._state(self._stacks[0], pair, [])
        self._topic = tower[-1:]
        return match.end()

    def _read_long(self, mentions: list[Mention], gaps: list[_Gap]) -> None:
        for pattern in self._long_patterns:
            size = len(pattern.slots)
            for start in range(len(mentions) - size + 1):
                around = [
                    {word for segment in gap.segments for word in segment}
                    for gap in gaps[start : start + size + 1]
                ]
                if all(words <= said for words, said in zip(pattern.words, around, strict=True)):
                    self._state(pattern, mentions[start : start + size], list(around[1]))

    def _resolved(self, mention: Mention) -> Mention:
        if mention.sort != "pronoun" or mention.names:
            return mention
        if mention.word in ("it", "itself"):
            return Mention(self._topic[-1].names if self._topic else (), "pronoun", mention.word)
        names = tuple(name for other in self._plural_topic for name in other.names)
        return Mention(names or tuple(self.cast.kinds), "pronoun", mention.word)
