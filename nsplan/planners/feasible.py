"""Asks the user's check about the steps of a plan, and remembers what it said."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.pddl import Atom, Feature, Plan, Problem, Step, parse_condition
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.state.happenings import TimePoint
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.timeline import Timeline
from nsplan.planners.refusals import INTERNAL, RefusedStep, State, ruled_out

Check = Callable[[Step, State], object]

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
    """A refusal that names no facts is taken to hold in every state, until its step is `narrowed`."""

    def __init__(self, check: Check, note: Callable[[str, str], None]) -> None:
        self._check, self.note = check, note
        self._accepted: set[tuple[Step, State]] = set()
        self.refusals: dict[tuple[Step, State], RefusedStep] = {}
        self.narrowed: set[Step] = set()

    def __str__(self) -> str:
        named = list(dict.fromkeys(map(str, self.refusals.values())))
        more = [f"and {len(named) - _REFUSALS_NAMED} more"] if len(named) > _REFUSALS_NAMED else []
        return "; ".join([*named[:_REFUSALS_NAMED], *more])

    @property
    def guesses(self) -> set[Step]:
        """The steps that are ruled out in more states than is known to be right."""
        return {refusal.step for refusal in self.refusals.values() if refusal.causes is None} - self.narrowed

    def forget(self) -> None:
        self._accepted.clear()
        self.refusals.clear()
        self.narrowed.clear()

    def applied(self, problem: Problem) -> Problem:
        return ruled_out(problem, self.refusals.values(), self.narrowed)

    def first_refusal(self, problem: Problem, plan: Plan, budget: Budget) -> RefusedStep | None:
        """Ask about a valid plan's steps in order, up to the first that is refused."""
        for step, state in _states_before(problem, plan):
            if refusal := self.ask(problem, step, state, budget):
                return refusal
        return None

    def ask(self, problem: Problem, step: Step, state: State, budget: Budget) -> RefusedStep | None:
        state = frozenset(atom for atom in state if not atom.predicate.startswith(INTERNAL))
        if (step, state) in self._accepted or (step, state) in self.refusals:
            return self.refusals.get((step, state))
        budget.check()
        if (answer := _understood(step, self._check(step, state))) is None:
            self._accepted.add((step, state))
            return None
        causes = None if answer.facts is None else _causes(problem, step, state, answer.facts)
        refusal = self.refusals[step, state] = RefusedStep(step, state, answer.reason, causes)
        self.note("infeasible", str(refusal))
        return refusal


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


def _causes(problem: Problem, step: Step, state: State, facts: Iterable[Atom | str]) -> tuple[Atom, ...]:
    causes = set()
    for fact in facts:
        for part in conjuncts(parse_condition(problem, str(fact))):
            if not isinstance(part, Atom) or part not in state:
                raise InputError(f"feasible blames {part} for {step}, but that is not a fact of the state")
            causes.add(part)
    return tuple(sorted(causes))


def _states_before(problem: Problem, plan: Plan) -> Iterator[tuple[Step, State]]:
    if Feature.TIME in problem.features:
        timeline = _StartStateRecorder(problem, plan)
        timeline.verdict()
        yield from timeline.starts
        return
    simulator = Simulator(problem)
    for step in plan:
        yield step, simulator.state()
        simulator.apply(step)


class _StartStateRecorder(Timeline):
    """A replay that keeps the state in which each step starts."""

    def __init__(self, problem: Problem, plan: Plan) -> None:
        super().__init__(problem, plan)
        self.starts: list[tuple[Step, State]] = []

    def _begin(self, time: float) -> TimePoint:
        start = super()._begin(time)
        self.starts.append((self.chosen[len(self.starts)], self.simulator.state()))
        return start
