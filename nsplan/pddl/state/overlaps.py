"""Steps that run at once: how far each has changed the state, and what is to come if no other starts."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.state.flows import rates
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import begin, finish, take


@dataclass
class Change:
    """What a step has done, or will do: facts with their new truth, and what is added to numbers."""

    facts: dict[Atom, bool] = field(default_factory=dict)
    amounts: defaultdict[Atom, float] = field(default_factory=lambda: defaultdict(float))

    def take_back(self, state: State) -> None:
        """What other steps have added to the numbers since is kept."""
        for atom, truth in self.facts.items():
            state.set(atom, not truth)
        for term, amount in self.amounts.items():
            state.assign(term, state.values[term] - amount)

    def add_flow(self, state: State, start: StepPoint, span: float) -> dict[Atom, float]:
        """Count what a running step's continuous effects add in this time, and give that."""
        added = {term: rate * span for term, rate in (rates(state, [start]) or {}).items()}
        for term, amount in added.items():
            self.amounts[term] += amount
        return added


def due_time(start: StepPoint) -> float:
    """When the step is to end."""
    return start.time + (start.duration or 0)


def force(state: State, point: StepPoint) -> Change:
    """Let the point happen whatever its conditions. A number that had no value counts as having had 0."""
    trail = len(state.trail)
    state.force(point)
    amounts = {term: state.values[term] - (old or 0) for term, old in state.numbers_since(trail).items()}
    return Change(state.facts_since(trail), defaultdict(float, amounts))


def still_to_come(state: State, start: StepPoint) -> Change:
    """What a running step has yet to do, if nothing else happens. The state stays as it is."""
    with state.imagining():
        flow, end = Change(), state.end_of(start)
        for term, amount in flow.add_flow(state, start, max(0, end.time - state.now)).items():
            state.assign(term, state.values[term] + amount)
        rest = force(state, end)
    for term, amount in flow.amounts.items():
        rest.amounts[term] += amount
    return rest


def set_going(state: State, step: Step, domain: Domain | None = None) -> StepPoint | None:
    """Start a step beside the running ones, or take it whole if it takes no time, and give its first point.

    After None, the state is of no use until it is rolled back.
    """
    point = state.start_of(step, domain=domain)
    return point if (begin(state, point) if point.duration else take(state, step, domain)) else None


def run_out(state: State, domain: Domain | None = None) -> bool:
    """End each running step when it is due, with the rules shown each state, if all can end."""
    for point in sorted(state.running, key=due_time):
        if not finish(state, point, domain):
            return False
        state.follow_rules()
    return True
