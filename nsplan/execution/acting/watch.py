"""Watches the steps that are running: their `over all` conditions, the rules, and their time."""

from __future__ import annotations

from collections.abc import Callable

from nsplan.execution.acting.gate import Gate
from nsplan.execution.acting.interleaving import breaks_a_ban
from nsplan.execution.acting.slots import Slots
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.moves import Move
from nsplan.pddl.model.formulas import bind, conjuncts
from nsplan.pddl.state.durations import SEPARATION
from nsplan.pddl.state.overlaps import run_out

# No real step ends on the dot.
_OVERRUN_FACTOR = 1.1


class Watch:
    def __init__(self, belief: Belief, gate: Gate, slots: Slots, note: Callable[[str, str], None]) -> None:
        self._belief, self._state, self._gate, self._slots = belief, belief.state, gate, slots
        self._note = note

    @property
    def is_needed(self) -> bool:
        """Whether a look in mid-step could show anything to act on."""
        belief = self._belief
        is_timed = any(
            move.step and move.step.name in belief.domain.durative_actions for move in belief.moves
        )
        can_show = belief.has_seen or belief.has_clock
        return can_show and (is_timed or bool(self._state.problem.constraints))

    @property
    def next_alarm(self) -> float:
        """When, if nothing else happens, a look is due in simulated time."""
        times = [_overdue_at(move) + SEPARATION for move in self._belief.under_way if not move.is_overdue]
        return min([self._state.next_literal, self._state.rules.next_alarm + SEPARATION, *times])

    def check(self) -> None:
        """After each look: cancel the steps that must not go on, and note those that are late."""
        for move in self._slots.running:
            if move.start is None:
                continue
            if reason := self._breach(move):
                self._note("cancel", f"{move.step}: {reason}")
                self._slots.cancel(move, reason)
            elif not move.is_overdue and self._state.now > _overdue_at(move):
                move.is_overdue = True
                taken, planned = self._state.now - move.began, move.expected.end - move.began
                self._note("overrun", f"{move.step} has taken {taken:g}, and was planned to take {planned:g}")

    def _breach(self, move: Move) -> str:
        assert move.start and move.start.durative
        belief, state = self._belief, self._state
        with state.imagining():
            for term in belief.under_way.off_course() & belief.readings_midway.keys():
                state.assign(term, belief.readings_midway[term])
            for atom, truth in belief.shown_otherwise.items():
                if atom not in move.expected.touched:  # Another step should keep it up, and does not.
                    state.set(atom, truth)
            for condition in conjuncts(bind(move.start.durative.invariant, move.start.binding)):
                if not state.holds(condition):
                    return f"{condition} has ceased to hold"
        if not state.problem.constraints:
            return ""
        with state.imagining() as mark:
            state.force(state.end_of(move.start))
            if not breaks_a_ban(state, mark):
                return ""
            rule = next(rule for rule in state.broken if rule not in mark.broken)
        with state.imagining() as mark:
            if run_out(state) and not breaks_a_ban(state, mark):
                return ""
        return "" if self._gate.plan_works(None) else f"its end would break {rule}"


def _overdue_at(move: Move) -> float:
    return move.began + _OVERRUN_FACTOR * (move.expected.end - move.began)
