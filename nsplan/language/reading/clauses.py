"""Follows the clauses of one sentence: which mentions are subjects, which objects, and what "it" is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from nsplan.language.reading.cast import Cast, Item, Mention
from nsplan.language.reading.chunks import CARRIERS, Chunker, Gap, Run, Words
from nsplan.language.reading.english import (
    ARRANGEMENTS,
    COMMANDS,
    HANDLING,
    HEDGES,
    INVERSES,
    POSTURES,
    RELATIONS,
    SEQUENCERS,
)
from nsplan.language.reading.fronting import unfronted
from nsplan.language.reading.statements import Reading, Statements
from nsplan.language.reading.vocabulary import indexes, meaning

_LEVELS = {"bottom": "b", "bas": "b", "middl": "m", "atop": "t"}


def _paired(subjects: list[Mention], targets: list[Mention]) -> list[tuple[Mention, Mention]]:
    """Two numbered lists go together number by number: "city1 and city2 contain port1 and port2"."""
    left, right = (
        [indexes(m.names[0]) if len(m.names) == 1 else () for m in side] for side in (subjects, targets)
    )
    if len(set(left)) < 2 or set(left) != set(right) or () in left:
        return []
    return [
        (s, t)
        for s, a in zip(subjects, left, strict=True)
        for t, b in zip(targets, right, strict=True)
        if a == b
    ]


class ClauseReader:
    def __init__(self, cast: Cast) -> None:
        self.cast, self.vocabulary, self._chunker = cast, cast.vocabulary, Chunker(cast)
        self._patterns = self.vocabulary.by_arity
        self._stacks = [
            p for p in self._patterns[2] if p.predicate in self.vocabulary.stacks and p.slots == (0, 1)
        ]
        # What "it" and "them" refer to. They carry over from one sentence to the next.
        self._topic: list[Mention] = []
        self._plural_topic: list[Mention] = []
        self._opening: Words = []
        self._said = Statements(self._chunker, False, self._resolved)

    def read(self, items: Sequence[Item], is_goal: bool) -> Reading:
        self._said = Statements(self._chunker, is_goal, self._resolved)
        mentions, gaps, sources = self._chunker.cut(
            items if is_goal else unfronted(items, self.cast), is_goal
        )
        self._said.reading.is_hedged = any(
            isinstance(item, str) and meaning(item) in HEDGES for item in items
        )
        segments = [segment for gap in gaps for segment in gap.segments]
        for segment in segments:
            for pattern in self._patterns[0]:
                if pattern.words[0] <= set(segment):
                    self._said.state(pattern, [], segment)
        if len(mentions) == 1 and mentions[0].sort == "group":
            # As in "stack the blocks", where the phrase speaks of the group as a whole.
            words = [meaning(mentions[0].word), *(word for segment in segments for word in segment)]
            for pattern in self._patterns[0]:
                if words[0] in pattern.words[0] <= set(words) and self._said.state(pattern, [], words):
                    return self._said.reading
        self._read_long(mentions, gaps)
        first = self._read_levels(mentions, gaps)
        runs = self._chunker.runs(mentions[first:], gaps[first:], is_goal)
        subjects: list[Mention] = []
        for run, following in zip_longest(runs, runs[1:]):
            subjects = self._read_run(run, following, subjects)
        for pair in sources:
            if self._stacks and id(pair[0]) not in self._said.used and not self._said.reading.facts:
                self._said.state(self._stacks[0], pair, ["not"])
        for run in runs if is_goal else ():
            self._read_command(run)
        is_tower = len(mentions) > 1 and not ARRANGEMENTS.isdisjoint(gaps[0].segments[0])
        for run in runs:
            self._note_loose(run, is_goal, is_tower, is_last=run is runs[-1])
        return self._said.reading

    def _note_loose(self, run: Run, is_goal: bool, is_tower: bool, is_last: bool) -> None:
        """Record the run's names that no fact accounts for, unless the sentence only introduces them."""
        stated = {arg for atom in self._said.reading.facts for arg in atom.args}
        after = run.after.segments[0]
        is_bare = not self._chunker.content(after)
        acts = not is_last and len(run.after.segments) == 1 and not COMMANDS.isdisjoint(after)
        # In "Max should take the cup to the den", Max only does the work.
        is_excused = is_bare and (acts and bool(stated) if is_goal else not acts and not is_tower)
        is_excused &= RELATIONS.isdisjoint(run.before.segments[-1][-1:])
        for mention in run.mentions:
            if (
                id(mention) not in self._said.used
                and mention.sort in ("name", "ambiguous")
                and not is_excused
            ):
                self._said.reading.loose += mention.names
            elif is_goal and mention.sort == "pronoun" and stated.intersection(mention.names):
                self._said.reading.loose += [name for name in mention.names if name not in stated]

    def _read_run(self, run: Run, following: Run | None, subjects: list[Mention]) -> list[Mention]:
        """Read the clauses that end or start at this run, and give the subjects of what comes next."""
        run.mentions = [self._resolved(mention) for mention in run.mentions]
        own = self._as_objects(run, following, subjects)
        if own is None:
            # In "a and b, which is at c", the clause is about b alone.
            is_singular = run.after.breaks[-1:] == ["which"] and "and" in run.joiners
            own = run.mentions[-1:] if is_singular else run.mentions
        elif not own:
            # In "a on b on c" the object goes on as a subject; after a comma the old subjects do.
            goes_on = self._chunker.content(run.after.segments[0]) or "which" in run.after.breaks
            own = run.mentions[-1:] if goes_on else subjects
        opening, segments = run.before.segments[-1], run.after.segments
        for index, segment in enumerate(segments):
            is_link = following is not None and index == len(segments) - 1
            if following and is_link and following.mentions[0].sort != "pronoun" and "nothing" in segment:
                break
            if index and run.after.breaks[index - 1] in (";", ":", "while", "whereas"):
                break
            target = following if is_link else None
            if not (target and self._said.link(own, target.mentions[0], opening, segment, target.after)):
                self._said.properties(own, opening if not index else [], segment, not index and not is_link)
        if all(id(mention) not in self._said.used for mention in own):
            self._read_unattached(own, run, following)
        if any(id(mention) in self._said.used for mention in own) and (
            own is not subjects or "which" in run.after.breaks
        ):
            self._topic = own
        elif (
            self._said.is_goal and following and following.mentions[0].sort == "pronoun" and run.after.breaks
        ):
            self._topic = own  # As in "pick up a and put it down".
        if sum(len(mention.names) for mention in self._topic) > 1:
            self._plural_topic = self._topic
        self._opening = opening if own is not subjects else []
        return own

    def _as_objects(self, run: Run, following: Run | None, subjects: list[Mention]) -> list[Mention] | None:
        """If a relation leads to this run, state it; give the mentions left over to start a new clause."""
        link, first = run.before.segments[-1], run.mentions[0]
        opening = self._opening if len(run.before.segments) == 1 or not self._chunker.content(link) else []
        breaks, lead = run.before.breaks, run.before.segments[0]
        if breaks == [":"] and not link and not {*INVERSES, *CARRIERS}.isdisjoint(lead):
            link = lead  # As in "the hall holds two balls: a and b".
        elif {";", ":"} & set(breaks):
            return None
        if not subjects:
            return None
        if not (match := self._said.link(subjects, first, opening, link, run.after)):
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
            and self._said.fits(match, rest[-1], first)
            and self._said.fits(match, subjects[0], rest[-1])
        ):
            kept = 0  # Alike objects could be further subjects or further objects, so this is not guessed.
        self._said.last_match = match
        if pairs := _paired(subjects, [m for m in (first, *rest[:kept]) if m.sort != "group"]):
            for subject, target in pairs:
                self._said.relate(match, subject, target, link)
            return rest[kept:]
        if match[1] and sum(len(subject.names) for subject in subjects) > 1 and len(first.names) == 1:
            return rest[kept:]  # One thing is not in several places, and nothing says in which.
        for subject in subjects:
            self._said.relate(match, subject, first, [*opening, *link])
        for mention in (mention for mention in rest[:kept] if mention.sort != "pronoun"):
            is_alike = self._said.fits(match, subjects[-1], mention)
            if other := match if is_alike else self._said.link(subjects, mention, opening, link, run.after):
                for subject in subjects:
                    self._said.relate(other, subject, mention, link)
            else:
                self._said.relate(
                    self._said.link([mention], first, [], link, run.after) or match, mention, first, link
                )
        if first.sort != "pronoun" or match[1]:
            self._topic = run.mentions[: kept + 1] if match[1] else subjects
        else:
            self._topic = subjects
        return rest[kept:]

    def _starts_clause(self, mention: Mention, gap: Gap, following: Run | None) -> bool:
        if self._chunker.content(gap.segments[0]) or (following and gap.segments == [["be"]]):
            return True
        is_aside = (
            following
            and set(gap.breaks) <= {",", "which", ")"}
            and not self._chunker.content(gap.segments[0])
        )
        return bool(
            following
            and is_aside
            and self._said.link([mention], following.mentions[0], [], gap.segments[-1], following.after)
        )

    def _are_subjects(self, mentions: list[Mention], gap: Gap, following: Run | None) -> bool:
        is_link = len(gap.segments) == 1 or not self._chunker.content(gap.segments[0])
        if following and is_link and following.mentions[0].sort != "pronoun":
            target = following.mentions[0]
            return all(self._said.link([m], target, [], gap.segments[-1], following.after) for m in mentions)
        return True

    def _read_unattached(self, mentions: list[Mention], run: Run, following: Run | None) -> None:
        """Read a list that leans on its context: "with b on top", "then c", "on the table are a and b"."""
        before = [word for segment in run.before.segments for word in segment]
        nearby = {*before, *(word for segment in run.after.segments for word in segment)}
        stacks = self._stacks
        is_last = not self._chunker.content(run.after.segments[0])
        if stacks and len(mentions) > 1 and {"upward", "downward"} & nearby:
            for pair in pairwise(mentions[::-1] if "upward" in nearby else mentions):
                self._said.state(stacks[0], pair, [])
        elif (
            stacks
            and self._topic
            and (
                "atop" in run.after.segments[0]
                or (is_last and SEQUENCERS & set(run.before.breaks) and self._said.reading.facts)
            )
        ):
            for lower, upper in pairwise([self._topic[-1], *mentions]):
                self._said.state(stacks[0], [upper, lower], run.after.segments[0])
        elif is_last and (
            POSTURES.intersection(self._chunker.without_nouns(before)[-1:]) or run.before.breaks[-1:] == [":"]
        ):
            self._said.properties(mentions, [], run.before.segments[-1] or run.before.segments[-2])

    def _read_command(self, run: Run) -> None:
        opening = run.before.segments[-1]
        verbs = set(self._chunker.content(opening)) - {"up"}
        patterns = [pattern for pattern in self.vocabulary.commands if pattern.words[0] == verbs]
        is_complete = not run.after.segments[0]
        for mention in run.mentions:
            for pattern in patterns if is_complete or id(mention) not in self._said.used else ():
                self._said.state(pattern, [mention], opening)
        # In "paint a and put it on b", the first request must not be lost behind the second.
        is_unknown = (
            len(opening) <= 2 and not any(map(self.vocabulary.is_known, verbs)) and not verbs & HANDLING
        )
        if verbs and is_unknown and is_complete and run.after.breaks[:1] in (["and"], ["then"]):
            self._said.reading.loose += [name for mention in run.mentions for name in mention.names]

    def _read_levels(self, mentions: list[Mention], gaps: list[Gap]) -> int:
        """Read "a at the bottom, b in the middle and c on top", and say how many mentions that used up."""
        marks = "".join(
            next((mark for word, mark in _LEVELS.items() if word in gap.segments[0]), "-") for gap in gaps[1:]
        )
        words = {word for gap in gaps for segment in gap.segments for word in segment}
        is_listed = not any(self._chunker.content(segment) for gap in gaps[1:-1] for segment in gap.segments)
        if is_listed and len(mentions) > 1 and (ways := words & {"upward", "downward"}):
            marks = ("b{}t" if "upward" in ways else "t{}b").format("m" * (len(mentions) - 2))
        if len(mentions) > 1 and all(SEQUENCERS.intersection(gap.breaks) for gap in gaps[1:-1]):
            marks = re.sub("^b-*-$", "b" + "m" * (len(marks) - 2) + "t", marks)
        if not self._stacks or not (match := re.search("bm*t|tm*b", marks)):
            if marks[:1] == "b":
                self._topic = mentions[:1]
                self._said.used.update([] if self._said.is_goal else [id(mentions[0])])
            return 0
        if any(mention.sort not in ("pronoun", "group") for mention in mentions[: match.start()]):
            return 0
        tower = mentions[match.start() : match.end()]
        for pair in pairwise(tower if match[0][0] == "t" else tower[::-1]):
            self._said.state(self._stacks[0], pair, [])
        self._topic = tower[-1:]
        return match.end()

    def _read_long(self, mentions: list[Mention], gaps: list[Gap]) -> None:
        for pattern in self._patterns[3]:
            size = len(pattern.slots)
            for start in range(len(mentions) - size + 1):
                around = [
                    {word for segment in gap.segments for word in segment}
                    for gap in gaps[start : start + size + 1]
                ]
                if all(words <= said for words, said in zip(pattern.words, around, strict=True)):
                    self._said.state(pattern, mentions[start : start + size], list(around[1]))

    def _resolved(self, mention: Mention) -> Mention:
        if mention.sort != "pronoun" or mention.names:
            return mention
        if mention.word in ("it", "itself"):
            return Mention(self._topic[-1].names if self._topic else (), "pronoun", mention.word)
        names = tuple(name for other in self._plural_topic for name in other.names)
        return Mention(names or tuple(self.cast.kinds), "pronoun", mention.word)
