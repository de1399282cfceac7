"""Asks the user's check about the steps of a plan, and remembers what it said."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.pddl import Atom, Problem, Step, TimedPlan, Timing, parse_condition
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.replay import Replay
from nsplan.pddl.state.tracked import TrackedState
from nsplan.pddl.state.turns import idle_until, opened, rehearse
from nsplan.result import Check, RefusedStep
from nsplan.rewriting.exclusions import Exclusion, excluding
from nsplan.rewriting.rewrite import Rewrite

_REFUSALS_NAMED = 5


@dataclass(frozen=True)
class Infeasible:
    """A refusal of a step, for a `feasible` check to return.

    Attributes:
        reason: Why the step cannot be taken, for people.
        facts: The facts of the state that are to blame. The step is ruled out wherever all of them
            hold: with `[]`, everywhere. With None it is ruled out everywhere at first, and only in the
            refused state if that leaves no plan.
    """

    reason: str = ""
    facts: Iterable[Atom | str] | None = None

    def __post_init__(self) -> None:
        if self.facts is not None:
            is_one = isinstance(self.facts, str | Atom) or not isinstance(self.facts, Iterable)
            object.__setattr__(self, "facts", (self.facts,) if is_one else tuple(self.facts))

    def __bool__(self) -> bool:
        return False


class Feasibility:
    """A refusal that names no facts is taken to hold in every state, until its step is `narrowed`.

    With `in_turn`, a plan's steps are asked about as a robot takes them: one after another.
    """

    def __init__(self, check: Check, note: Callable[[str, str], None], in_turn: bool = False) -> None:
        require_check(check)
        self.check, self.note, self._in_turn = check, note, in_turn
        # By the step, and the fingerprint of the facts.
        self._accepted: set[tuple[Step, int]] = set()
        self._refused: dict[tuple[Step, int], RefusedStep] = {}
        self.refusals: dict[RefusedStep, None] = {}
        self.narrowed: set[Step] = set()

    def __str__(self) -> str:
        return listed_refusals(self.refusals)

    @property
    def guesses(self) -> set[Step]:
        """The steps that are ruled out in more states than is known to be right."""
        return {refusal.step for refusal in self.refusals if refusal.causes is None} - self.narrowed

    def forget(self) -> None:
        for known in (self._accepted, self._refused, self.refusals, self.narrowed):
            known.clear()

    def rewritten(self, problem: Problem) -> Rewrite:
        """A step goes where its causes hold; with none known, everywhere, or if narrowed in its state."""
        return excluding(
            problem,
            (
                Exclusion(
                    r.step, r.causes or (), r.state if r.causes is None and r.step in self.narrowed else None
                )
                for r in self.refusals
            ),
        )

    def refusals_in(self, problem: Problem, plan: Sequence[Step], budget: Budget) -> Iterator[RefusedStep]:
        """Ask about a valid plan's steps in order, for as long as the caller reads on."""
        state = TrackedState(problem)
        starts = _starts_in_turn(opened(state), plan) if self._in_turn else _starts(state, plan)
        return (refusal for step in starts if (refusal := self.ask(step, state, budget)))

    def ask(self, step: Step, state: TrackedState, budget: Budget) -> RefusedStep | None:
        key = step, state.facts_fingerprint
        if key in self._accepted or key in self._refused:
            return self._refused.get(key)
        budget.check()
        facts = state.state()
        if (answer := _understood(step, self.check(step, facts))) is None:
            self._accepted.add(key)
            return None
        if answer.facts is None:
            refusal = RefusedStep(step, answer.reason, None, facts)
        else:
            refusal = RefusedStep(step, answer.reason, _causes(state.problem, step, facts, answer.facts))
        self._refused[key], self.refusals[refusal] = refusal, None
        self.note("infeasible", str(refusal))
        return refusal


def listed_refusals(refusals: Iterable[RefusedStep]) -> str:
    named = list(dict.fromkeys(map(str, refusals)))
    more = [f"and {len(named) - _REFUSALS_NAMED} more"] if len(named) > _REFUSALS_NAMED else []
    return "; ".join([*named[:_REFUSALS_NAMED], *more])


def require_check(check: object) -> None:
    if not callable(check):
        raise InputError(f"feasible is a function of a step and a state, not {check!r}")


def _understood(step: Step, answer: object) -> Infeasible | None:
    if isinstance(answer, Infeasible):
        return answer
    if isinstance(answer, str):
        return Infeasible(answer)
    # NumPy's truth values are no instances of bool.
    if isinstance(answer, bool) or getattr(answer, "shape", None) == ():
        return None if answer else Infeasible()
    raise InputError(
        f"feasible returned {answer!r} for {step}; return True, False, a reason or an nsplan.Infeasible"
    )


def _causes(
    problem: Problem, step: Step, state: frozenset[Atom], facts: Iterable[Atom | str]
) -> tuple[Atom, ...]:
    causes = set()
    for fact in facts:
        for part in conjuncts(parse_condition(problem, str(fact))):
            if not isinstance(part, Atom) or part not in state:
                raise InputError(f"feasible blames {part} for {step}, but that is not a fact of the state")
            causes.add(part)
    return tuple(sorted(causes))


def _starts(state: TrackedState, plan: Sequence[Step]) -> Iterator[Step]:
    """Each step, while `state` is the one in which it starts."""
    for points in Replay(state, plan):
        yield from (point.step for point in points if isinstance(point, StepPoint) and not point.start)


def _starts_in_turn(state: TrackedState, plan: Sequence[Step]) -> Iterator[Step]:
    for step, timing in plan.timed() if isinstance(plan, TimedPlan) else ((s, Timing(0)) for s in plan):
        idle_until(state, timing.start)
        yield step
        if not rehearse(state, step):
            return
