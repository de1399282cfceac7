"""The steps that have started and not ended, and the `over all` conditions that they protect."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.formulas import Formula, bind, conjuncts
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.simulator import Change
from nsplan.pddl.state.watching import Watchers, changed


class RunningSteps:
    """Each is held by its start. `protected` has each condition in force, with the steps that need it."""

    def __init__(self, state: Evaluator) -> None:
        self._state = state
        self._conditions: dict[StepPoint, tuple[Formula, ...]] = {}
        self._watchers: Watchers[Formula] = Watchers(state)
        self.protected: dict[Formula, dict[StepPoint, None]] = {}
        self.flowing: dict[StepPoint, None] = {}

    def __iter__(self) -> Iterator[StepPoint]:
        return iter(self._conditions)

    def __len__(self) -> int:
        return len(self._conditions)

    def add(self, start: StepPoint) -> tuple[Formula, ...]:
        """Gives the conditions that the step protects."""
        assert start.durative
        conditions = tuple(dict.fromkeys(conjuncts(bind(start.durative.invariant, start.binding))))
        self._conditions[start] = conditions
        if start.durative.continuous:
            self.flowing[start] = None
        for condition in conditions:
            if condition not in self.protected:
                for pattern in patterns(self._state.problem.domain, condition):
                    self._watchers.add(condition, pattern)
            self.protected.setdefault(condition, {})[start] = None
        return conditions

    def remove(self, start: StepPoint) -> None:
        self.flowing.pop(start, None)
        for condition in self._conditions.pop(start):
            del self.protected[condition][start]
            if not self.protected[condition]:
                del self.protected[condition]
                for pattern in patterns(self._state.problem.domain, condition):
                    self._watchers.remove(condition, pattern)

    def reset(self, starts: tuple[StepPoint, ...]) -> None:
        for start in [start for start in self if start not in starts]:
            self.remove(start)
        for start in starts:
            if start not in self._conditions:
                self.add(start)

    def concerned(self, changes: Iterable[Change]) -> Iterator[Formula]:
        """The protected conditions that read what has changed."""
        for atom, truth in map(changed, changes):
            yield from (condition for condition, _ in self._watchers.of(atom, truth is None))
