"""Whether a step may join those that are running. Nobody knows how far they have come, or when they end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

from nsplan.execution.belief.belief import Belief
from nsplan.pddl import And, Domain, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.state import Mark, State
from nsplan.pddl.state.turns import rehearse

# A feasibility check may read any fact, so it is asked about every state that steps running together can
# bring about. Past this many, a step waits: that allows six steps at once, or four that take time.
_MAX_SITUATIONS = 81
# Likewise for the steps whose ends change what a rule reads.
_MAX_ENDS = 10

IsFeasible = Callable[[Step], bool]


def may_join(
    state: State, steps: Sequence[Step], domain: Domain | None, is_feasible: IsFeasible | None
) -> bool:
    """For steps that take no time, the new one last. All must work however they interleave."""
    if is_feasible and 2 ** len(steps) > _MAX_SITUATIONS:
        return False

    def works_after(ended: Sequence[Step], ahead: Sequence[Step]) -> bool:
        with state.imagining():
            if not all(rehearse(state, step, domain=domain) for step in ended):
                return False
            for step in ahead:
                with state.imagining():
                    if (is_feasible and not is_feasible(step)) or not rehearse(state, step, domain=domain):
                        return False
        return True

    groups = [steps] if is_feasible else [[other, steps[-1]] for other in steps[:-1]]
    splits = (
        (
            [s for s, end in zip(group, ends, strict=True) if end],
            [s for s, end in zip(group, ends, strict=True) if not end],
        )
        for group in groups
        for ends in product((False, True), repeat=len(group))
    )
    return works_after(steps[:-1], steps[-1:]) and all(works_after(*split) for split in splits)


def breaks_a_ban(state: State, mark: Mark) -> bool:
    """Whether a rule was broken since, other than a deadline, which a later step may yet meet."""
    state.follow_rules()
    return any(not rule.meaning.has_deadline for rule in state.broken if rule not in mark.broken)


def may_end_in_any_order(state: State, domain: Domain | None) -> bool:
    """Whether the rules are kept whichever of the running steps end first."""
    conditions = tuple(
        c for rule in state.problem.constraints if not rule.meaning.is_owed for c in rule.conditions
    )
    read = {pattern.name for pattern in patterns(state.problem.domain, And(conditions))}
    starts = [start for start in state.running if read & _ends_with(start)]
    if len(starts) < 2:
        return True
    seen: set[tuple[frozenset[StepPoint], int]] = set()

    def is_safe(left: frozenset[StepPoint]) -> bool:
        for start in left:
            with state.imagining() as mark:
                state.force(state.end_of(start, domain))
                if breaks_a_ban(state, mark):
                    return False
                if (reached := (left - {start}, state.rules.fingerprint)) not in seen:
                    seen.add(reached)
                    if not is_safe(reached[0]):
                        return False
        return True

    return len(starts) <= _MAX_ENDS and is_safe(frozenset(starts))


def _ends_with(start: StepPoint) -> set[str]:
    """The predicates and functions that the step's end may change."""
    effects = start.durative.end.effects if start.durative else ()
    atoms = (a for e in effects for a in (*e.adds, *e.deletes, *(change.term for change in e.assignments)))
    return {atom.predicate for atom in atoms}


def stays_feasible(belief: Belief, step: Step, is_feasible: IsFeasible) -> bool:
    """For steps that take time: whether each could start with every other ahead, begun or ended."""
    state, moves = belief.state, list(belief.under_way)
    if 3 ** (len(moves) + 1) > _MAX_SITUATIONS:
        return False
    for *phases, own in product(range(3), repeat=len(moves) + 1):
        with state.imagining():
            ahead = [] if own else [step]
            for move, phase in zip(moves, phases, strict=True):
                assert move.start
                if phase == 0:
                    belief.under_way.done_by(move).take_back(state)
                    ahead.append(move.start.step)
                elif phase == 2:
                    state.force(state.end_of(move.start))
            start = state.start_of(step)
            for point in [start, state.end_of(start)][:own] if start.durative else [start][:own]:
                state.force(point)
            if not all(map(is_feasible, ahead)):
                return False
    return True
