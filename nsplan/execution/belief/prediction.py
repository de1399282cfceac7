"""What a step, or a wait, should bring about."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.pddl import Atom, Step
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.state.monitor import RuleProgress
from nsplan.pddl.state.simulator import NUMBER
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import take, wait_until

Changes = dict[Atom, bool]


class Prediction(NamedTuple):
    facts: Mapping[Atom, bool] = FrozenDict()
    numbers: Mapping[Atom, tuple[float | None, float]] = FrozenDict()
    """Each value before and after."""
    end: float = 0
    touched: frozenset[Atom] = frozenset()
    """The facts that change at some time, if only for a while."""
    rules_during: RuleProgress = FrozenDict()
    rules_after: RuleProgress = FrozenDict()
    is_allowed: bool = True
    """Whether the step can run, and breaks no rule."""

    def failed(self) -> Prediction:
        """A step that fails changes nothing, and takes its time."""
        return Prediction(end=self.end)


def predict(state: State, move: Step | float) -> Prediction:
    """The result of taking a step, or of waiting until a time."""
    with state.imagining() as mark:
        is_possible = True
        if isinstance(move, Step):
            is_possible = take(state, move)
        else:
            wait_until(state, move)
        during = state.rules.progress_since(mark.rules)
        state.follow_rules()
        facts, before = state.facts_since(mark.trail), state.numbers_since(mark.trail)
        # What the clock does is no effect of the step, unless the step overrules it.
        for atom, value in {atom: value for _, atom, value in state.literals_since(mark)}.items():
            if isinstance(value, bool):
                facts.pop(atom, None)
                facts |= {} if state.holds(atom) == value else {atom: not value}
            elif state.values[atom] == value:
                del before[atom]
            else:
                before[atom] = None
        return Prediction(
            facts,
            {term: (value, state.values[term]) for term, value in before.items()},
            state.now,
            frozenset(Atom(name, args) for name, args, _ in state.trail[mark.trail :] if name != NUMBER),
            during,
            state.rules.progress_since(mark.rules),
            is_possible and state.broken == mark.broken,
        )
