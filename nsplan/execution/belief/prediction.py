"""What a step, or a wait, should bring about."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from nsplan.pddl import Atom, Step, Violation
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.state.monitor import RuleProgress
from nsplan.pddl.state.overlaps import Change, force, still_to_come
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
    wishes_during: RuleProgress = FrozenDict()
    violations: tuple[Violation, ...] = ()
    """Of the step's own preferences."""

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
        wishes_during = state.preferences.progress_since(mark.preferences)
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
            wishes_during,
            tuple(state.preferences.by_steps.values())[len(mark.step_violations) :],
        )


def predict_alone(state: State, step: Step) -> Prediction:
    """What a step that takes time does itself, whatever its conditions, and whatever else goes on."""
    start = state.start_of(step)
    with state.imagining():
        begun, rest = force(state, start), still_to_come(state, start)
    return net_prediction(state, begun, rest, state.now + (start.duration or 0))


def net_prediction(state: State, begun: Change, rest: Change, end: float) -> Prediction:
    """For a state that has neither part of the step."""
    facts, values = begun.facts | rest.facts, state.values
    amounts = {t: begun.amounts.get(t, 0) + rest.amounts.get(t, 0) for t in (*begun.amounts, *rest.amounts)}
    return Prediction(
        {atom: truth for atom, truth in facts.items() if (atom in state.facts) != truth},
        {term: (values.get(term), values.get(term, 0) + amount) for term, amount in amounts.items()},
        end,
        frozenset(facts),
    )
