"""What the steps that are running have done to the belief so far."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.prediction import net_prediction
from nsplan.pddl import Atom, Step
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.state.overlaps import Change, force, still_to_come
from nsplan.pddl.state.state import State


@dataclass
class _Progress:
    """`stated` is by the domain, and `excess` what the world's readings have added to that."""

    stated: Change
    excess: Change = field(default_factory=Change)


class UnderWay:
    """A step that runs alone and unwatched is taken in whole, once it has ended.

    Any other is unfolded: the state gets its start, and then its continuous effects. When it has ended it
    is folded up again, so that it too is judged by what it has changed in all.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._progress: dict[Move, _Progress] = {}

    def __iter__(self) -> Iterator[Move]:
        return iter(self._progress)

    def __len__(self) -> int:
        return len(self._progress)

    def done_by(self, move: Move) -> Change:
        return self._progress[move].stated

    def unfold(self, move: Move) -> None:
        """For a step that takes time, in the state in which it started."""
        assert move.step
        move.start, move.is_counted = self._state.start_of(move.step), True
        begun = force(self._state, move.start)
        self.overrule(begun.facts)
        self._progress[move] = _Progress(begun)

    def fold(self, move: Move) -> None:
        """Take its progress out of the state, and expect of it what it would do if it ended now."""
        assert move.start
        state, progress = self._state, self._progress.pop(move)
        rest = still_to_come(state, move.start)
        state.running.remove(move.start)
        progress.stated.take_back(state)
        progress.excess.take_back(state)
        move.expected, move.start = net_prediction(state, progress.stated, rest, move.expected.end), None

    def overrule(self, facts: Mapping[Atom, bool]) -> None:
        """A later step has set these, so they are no longer the doing of one that is running."""
        for progress in self._progress.values():
            for atom in facts:
                progress.stated.facts.pop(atom, None)

    def flow(self, span: float) -> None:
        state = self._state
        for move, progress in self._progress.items():
            if move.start and move.start in state.running.flowing:
                for term, amount in progress.stated.add_flow(state, move.start, span).items():
                    state.assign(term, state.values[term] + amount)

    def corrections(self, readings: Mapping[Atom, float]) -> dict[Atom, float]:
        """New values for the numbers whose readings no progress of the running steps would explain."""
        spans: defaultdict[Atom, list[tuple[_Progress, float, float]]] = defaultdict(list)
        for move, progress in self._progress.items():
            for term, (before, after) in move.expected.numbers.items():
                done = progress.stated.amounts.get(term, 0)
                ends = 0, -done, after - (before or 0) - done
                spans[term].append((progress, min(ends), max(ends)))
        found = {}
        for term in spans.keys() & readings.keys() & self._state.values.keys():
            movers, lows, highs = zip(*spans[term], strict=True)
            gap = readings[term] - self._state.values[term]
            if abs(excess := gap - min(max(gap, sum(lows)), sum(highs))) > TOLERANCE:
                found[term] = self._state.values[term] + excess
                if len(movers) == 1:
                    movers[0].excess.amounts[term] += excess
        return found

    def off_course(self) -> set[Atom]:
        """The numbers that a running step has taken beyond all that its action says."""
        return {term for progress in self._progress.values() for term in progress.excess.amounts}


def held_midway(state: State, step: Step) -> Change:
    """What the step's start takes that its end gives back or passes on, such as a place or a lock.

    What it uses up is no part of that. The state is the one before the step, and stays as it is.
    """
    if not (start := state.start_of(step)).duration:
        return Change()
    with state.imagining():
        begun, rest = force(state, start), still_to_come(state, start)
    undone = {(atom.predicate, truth) for atom, truth in rest.facts.items()}
    returned = {(term.predicate, amount > 0) for term, amount in rest.amounts.items()}
    amounts = {t: amount for t, amount in begun.amounts.items() if (t.predicate, amount < 0) in returned}
    facts = {atom: truth for atom, truth in begun.facts.items() if (atom.predicate, not truth) in undone}
    return Change(facts, defaultdict(float, amounts))
