"""Plans with constraints, numbers or time, replayed one step at a time before they are trusted."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from nsplan.budget import Budget, checkpoint
from nsplan.execution.belief import Belief
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.trajectory import Trajectory
from nsplan.pddl import Action, And, Atom, Formula, Problem, Step
from nsplan.pddl.actions import Effect
from nsplan.pddl.model import FrozenDict
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.temporal import TimedPlan, Timing

_IDLE = Atom("nsplan-idle")


class Projection:
    def __init__(self, problem: Problem) -> None:
        self.trajectory = Trajectory(Simulator(problem))
        self.trajectory.set_clock(0)
        self.trajectory.observe()

    def take(self, step: Step, not_before: float = 0) -> Timing | None:
        """Take the step if it can run and breaks no rule."""
        checkpoint()
        trajectory, mark = self.trajectory, self.trajectory.mark()
        if trajectory.must_wait_for(not_before):
            trajectory.wait_until(not_before)
            trajectory.observe()
        start = trajectory.now
        if trajectory.take(step):
            trajectory.observe()
            if not trajectory.broken:
                return Timing(start, trajectory.now - start or None)
        trajectory.back_to(mark)
        return None

    def has_succeeded(self) -> bool:
        simulator, monitor = self.trajectory.simulator, self.trajectory.monitor
        return simulator.holds(simulator.problem.goal) and not (
            self.trajectory.broken or monitor.unfinished()
        )


def serialized(problem: Problem, plan: Sequence[Step]) -> TimedPlan | None:
    """The plan with no two steps at once, if it works so: in order of start or of end, as far as they can."""
    timed = plan.timed() if isinstance(plan, TimedPlan) else [(step, Timing(0)) for step in plan]
    by_end = sorted(timed, key=lambda entry: entry[1].end)
    for order in [timed] if by_end == timed else [timed, by_end]:
        projection, waiting, taken = Projection(problem), deque(order), []
        while waiting and (first := _first_possible(projection, waiting)):
            taken.append(first)
        if not waiting and projection.has_succeeded():
            return TimedPlan(taken)
    return None


def _first_possible(
    projection: Projection, waiting: deque[tuple[Step, Timing]]
) -> tuple[Step, Timing] | None:
    for index, (step, planned) in enumerate(waiting):
        if timing := projection.take(step, planned.start):
            del waiting[index]
            return step, timing
    return None


def without_overlap(problem: Problem) -> Problem:
    """The problem in which a step can start only when no other is running."""
    domain = problem.domain

    def claiming(action: Action, effect: Effect) -> Action:
        precondition = And((action.precondition, _IDLE))
        return replace(action, precondition=precondition, effects=(*action.effects, effect))

    release = Effect(adds=(_IDLE,))
    actions = {name: claiming(action, release) for name, action in domain.actions.items()}
    durative = {
        name: replace(
            action,
            start=claiming(action.start, Effect(deletes=(_IDLE,))),
            end=replace(action.end, effects=(*action.end.effects, release)),
        )
        for name, action in domain.durative_actions.items()
    }
    domain = replace(
        domain,
        predicates=FrozenDict({**domain.predicates, _IDLE.predicate: ()}),
        actions=FrozenDict(actions),
        durative_actions=FrozenDict(durative),
    )
    return replace(problem, domain=domain, init=problem.init | {_IDLE})


class ProjectingMonitor(PlanMonitor):
    """After a surprise, all the rest is replayed: with its rules, its clock, and the worst drift seen."""

    def __init__(
        self, belief: Belief, plan: Sequence[Step], goal: Formula, budget: Budget, is_final: bool
    ) -> None:
        super().__init__(belief.simulator, plan, goal, budget)
        self._belief, self._is_final = belief, is_final
        timings = plan.timings if isinstance(plan, TimedPlan) else [Timing(0)] * len(plan)
        self._starts = [belief.trajectory.now + timing.start for timing in timings]

    @property
    def idle_until(self) -> float | None:
        start = self._starts[self._cursor]
        return start if not self.detour and self._belief.trajectory.must_wait_for(start) else None

    def _delay(self, position: int) -> float:
        return self._starts[position] - self._belief.trajectory.now

    def is_risky(self, step: Step) -> bool:
        """Whether the step would break a rule at the worst drift seen, though not as the domain has it."""
        drift = self._belief.drift
        if not (worst := drift.margins()[0]) or not self.simulator.problem.constraints:
            return False
        return not Projection(drift.applied(self._belief.problem(self.goal, self._is_final), worst)).take(
            step
        )

    def works(self) -> bool:
        return self.rejoin(list(self.detour)) is not None

    def rejoin(self, detour: Sequence[Step]) -> list[Step] | None:
        problem, drift = self._belief.problem(self.goal, self._is_final), self._belief.drift
        worst = drift.margins()[0]
        for length in range(len(detour) + 1):
            skipped = self._project(problem, detour[:length])
            if skipped is None:
                continue
            if not worst or self._project(drift.applied(problem, worst), detour[:length]) == skipped:
                self.detour = deque(detour[:length])
                self._skipped |= skipped
                self.disturbed.update(*(self._sets[position] for position in skipped))
                return [self.plan[position] for position in sorted(skipped)]
        return None

    def _project(self, problem: Problem, detour: Sequence[Step]) -> set[int] | None:
        """The steps that must be left out, if the goal is reached without them."""
        projection, now, skipped = Projection(problem), self._belief.trajectory.now, set()
        if not all(projection.take(step) for step in detour):
            return None
        for position in range(self._cursor, len(self.plan)):
            self._budget.check()
            if position in self._skipped:
                continue
            if not projection.take(self.plan[position], self._starts[position] - now):
                skipped.add(position)
        return skipped if projection.has_succeeded() else None
