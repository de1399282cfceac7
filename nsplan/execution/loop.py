"""The executive: plan, act, observe, and mend the plan by the cheapest means that works."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from nsplan.execution.actor import Actor
from nsplan.execution.confirming import proposal, require_consent
from nsplan.execution.ending import Ending, EpisodeEnded
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import Outcome, settled
from nsplan.execution.prediction import Changes, Prediction, predict
from nsplan.execution.projecting_monitor import ProjectingMonitor
from nsplan.execution.reasons import success_reason, unreachable_reason
from nsplan.execution.repair import PlanRepairer
from nsplan.execution.replanning import Replanner
from nsplan.execution.resuming import ResumeState, UnobservedMove
from nsplan.execution.serializing import serialized
from nsplan.execution.settings import ExecutiveSettings
from nsplan.execution.suspicions import Suspicions
from nsplan.execution.tracking import Discrepancy, Tracker
from nsplan.execution.world import wait
from nsplan.pddl import And, Forall, Formula, Step
from nsplan.pddl.model.formulas import comparisons, conjuncts, objects_in
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.result import Result, Status

if TYPE_CHECKING:
    from nsplan.execution.feasibility import FeasibilityGuard

# A state that is reached more often than this shows that the work is being undone.
_MAX_VISITS = 12
# A misreading can pass, so the world is observed this often again before the goal is given up.
_SECOND_LOOKS = 2
# The step limit, where the caller sets none.
_SPARE_STEPS, _STEPS_PER_PLANNED_STEP = 200, 10


class Executive:
    """The closed loop. `_monitor` holds the plan under way, and setting it to None asks for a new one."""

    def __init__(self, observer: Observer, state: ResumeState, settings: ExecutiveSettings) -> None:
        self.observer, self.state, self.settings = observer, state, settings
        self.belief, self.recorder, self.budget = observer.belief, observer.recorder, observer.budget
        self.simulator, self.tabu = self.belief.simulator, state.tabu
        self.actor = Actor(observer.world, self.recorder, self.budget, settings.step_timeout)
        self.tracker = Tracker(observer, state)
        self._guard = _feasibility_guard(settings, observer)
        self._repairer = PlanRepairer(self.belief, self.tabu, self.recorder, self.budget)
        self._replanner = Replanner(self.belief, self.tabu, self.recorder, self.budget, settings, self._guard)
        self._suspicions = Suspicions(self.belief.domain)

        self.goal: Formula = And()
        self._monitor: PlanMonitor | None = None
        # The plan that a ban has just stopped, if it is still valid once the ban is lifted.
        self._suspended: PlanMonitor | None = None
        self._confirm, self._max_steps = settings.confirm, settings.max_steps
        observer.may_ask = settings.confirm is not None
        self._visits: Counter[int] = Counter()

    def run(self, goal: Formula, plan: Sequence[Step] | None) -> NoReturn:
        """Act until the episode ends, which raises `EpisodeEnded`."""
        self.goal = self.state.goal = goal
        self.tracker.follow_rules()
        self._take_new_goal()
        if plan is not None and self.state.request is None:
            self._adopt_given(plan)

        while True:
            self.budget.check()
            monitor = self._monitor
            if monitor is None or (step := monitor.next_step) is None:
                self._plan()
            elif self._is_at_step_limit(len(self.recorder.steps)):
                raise EpisodeEnded(Ending.STEP_LIMIT, f"the goal was not reached in {self._max_steps} steps")
            elif self._confirm:
                self._ask_consent(self._confirm, monitor)
            elif (time := monitor.idle_until) is not None:
                self._wait(monitor, time)
            else:
                expected = predict(self.belief.trajectory, step)
                if self._may_take(monitor, step, expected):
                    self._act(monitor, step, expected)
                else:
                    self._monitor = None

    # Plan.

    def _plan(self) -> None:
        """Adopt a new plan, or end the episode."""
        suspended, self._suspended = self._suspended, None
        if self.belief.has_achieved(self.goal):
            # "All the cups" may include some that have not been seen.
            is_universal = any(isinstance(part, Forall) for part in conjuncts(self.goal))
            if is_universal and self._explore():
                return
            raise EpisodeEnded(Ending.SUCCESS, success_reason(self.goal, self.observer))

        looks_left = _SECOND_LOOKS
        while (result := self._replanner.solve(self.goal)).plan is None:
            needs_overlap = self._replanner.needs_overlap
            if self._explore():
                return
            if self.tabu.relax(is_proved=result.status == Status.UNSOLVABLE):
                if suspended and (step := suspended.next_step) and step not in self.tabu:
                    self._retry(suspended, step)
                    return
                continue
            if needs_overlap:
                raise EpisodeEnded(Ending.NEEDS_OVERLAP, result.message)
            has_changed = False
            while looks_left and not has_changed:
                looks_left -= 1
                has_changed = self._observe_again()
            if not has_changed:
                self._give_up(result)
        self._adopt(result.plan, self.goal, "replan" if self.recorder.steps else "plan")

    def _explore(self) -> bool:
        """Adopt a plan that may bring something into sight, if there is one."""
        for goal in self._exploration_goals():
            if plan := self._replanner.solve(goal, is_final=False).plan:
                self._adopt(plan, goal, "explore")
                return True
        return False

    def _exploration_goals(self) -> Iterator[Formula]:
        """The part of the goal that is in sight; then the conditions under which the world shows more."""
        if hidden := self.belief.hidden:
            yield And(tuple(part for part in conjuncts(self.goal) if hidden.isdisjoint(objects_in(part))))
        yield from map(self.observer.condition, self.observer.latest.unexplored)

    def _adopt_given(self, plan: Sequence[Step]) -> None:
        if isinstance(plan, TimedPlan):
            with self.budget.enforced():
                plan = serialized(self.belief.problem(self.goal), plan) or plan
        self._adopt(plan, self.goal, "given")
        if self._monitor and not self._monitor.works():
            self._monitor = None

    def _adopt(self, plan: Sequence[Step], goal: Formula, stage: str) -> None:
        is_final = goal == self.goal
        if self.simulator.problem.features or any(comparisons(goal)):
            self._monitor = ProjectingMonitor(self.belief, plan, goal, self.budget, is_final)
        else:
            self._monitor = PlanMonitor(self.simulator, plan, goal, self.budget)
        self._repairer.reset()
        if self._max_steps is None and is_final:
            self._max_steps = len(self.recorder.steps) + _SPARE_STEPS + _STEPS_PER_PLANNED_STEP * len(plan)
        self.recorder.note(stage, f"{len(plan)} steps" if is_final else f"{len(plan)} steps to {goal}")

    def _give_up(self, result: Result) -> NoReturn:
        if result.status != Status.UNSOLVABLE:
            raise EpisodeEnded(Ending.GAVE_UP, f"the planner found no plan: {result.message}")
        refused = str(self._guard.feasibility) if self._guard else ""
        reason = unreachable_reason(self.goal, result, self.observer, self.tabu, refused)
        raise EpisodeEnded(Ending.UNREACHABLE, reason)

    # Check, before anything moves.

    def _is_at_step_limit(self, started: int) -> bool:
        return self._max_steps is not None and started >= self._max_steps

    def _ask_consent(self, confirm: Callable[[str], object], monitor: PlanMonitor) -> None:
        rules, formulation = self.simulator.problem.constraints, self.recorder.formulation
        require_consent(confirm, proposal(self.observer.folder, self.goal, rules, monitor.plan, formulation))
        self._confirm = None
        # The world may have changed while the person was reading.
        if self._observe_again():
            self._monitor = None

    def _may_take(self, monitor: PlanMonitor, step: Step, expected: Prediction) -> bool:
        if not expected.is_allowed:
            self.recorder.note("avoid", f"{step} cannot run now, or would break a rule")
            return False
        if monitor.is_risky(step):
            reason = f"{step} is not safe at the drift seen, and no safer plan was found"
            raise EpisodeEnded(Ending.GAVE_UP, reason)
        if self._guard and not self._guard.accepts(monitor, step):
            return False
        return not self._is_vetoed(step)

    def _is_vetoed(self, step: Step) -> bool:
        if not self.settings.veto or not (reason := settled(self.settings.veto(step))):
            return False
        self.recorder.note("veto", f"{step}: {reason}" if isinstance(reason, str) else str(step))
        self.tabu.forbid(step)
        return True

    # Act and observe.

    def _act(self, monitor: PlanMonitor, step: Step, expected: Prediction) -> None:
        effects, objects = expected.facts, self.belief.objects
        self.actor.announce(step)
        self.state.unobserved = UnobservedMove(expected, is_ok=False)
        outcome = self.actor.take(step, self.observer.can_see(effects))
        self._note_step(step, outcome)
        changes = self.tracker.observe_after(expected, outcome.ok)

        # What is observed counts for more than what the step reported.
        seen_effects = effects.items() & changes.items()
        is_done = len(seen_effects) == len(effects) and (outcome.ok or bool(effects))
        has_progressed = is_done or (outcome.ok and bool(seen_effects))
        may_have_run = is_done or (outcome.ok and bool(changes))
        for suspicion in self._suspicions.after(step, may_have_run, effects, changes):
            self.recorder.note("suspect", suspicion)
        self.tracker.follow_rules(expected if may_have_run else None, changes == effects)
        if is_done:
            self.tabu.succeeded(step)
            self.belief.learn_drift(expected)
            monitor.advance(effects)
            changes = {atom: truth for atom, truth in changes.items() if atom not in effects}
        if has_progressed:
            self._count_visit()

        discrepancy = self._discrepancy(changes, objects)
        is_banned = not has_progressed and self._count_failure(step, outcome)
        if is_banned:
            if not discrepancy.facts and not discrepancy.has_new_objects and monitor.goal == self.goal:
                self._suspended = monitor
            self._monitor = None
        elif discrepancy:
            self._respond(monitor, discrepancy)
        elif not is_done:
            self._retry(monitor, step)
        self._take_new_goal()

    def _wait(self, monitor: PlanMonitor, time: float) -> None:
        trajectory, objects = self.belief.trajectory, self.belief.objects
        began, expected = trajectory.now, predict(trajectory, time)
        self.recorder.note("wait", f"until {time:g}")
        self.budget.check()
        can_wait = wait(self.observer.world, time - began, self.budget)
        changes = self.observer.observe(expected)
        if trajectory.now <= began or (trajectory.now < time and not can_wait):
            reason = f"the plan waits until {time:g}; give the world a wait(duration) that lets time pass"
            raise EpisodeEnded(Ending.GAVE_UP, reason)
        self.tracker.follow_rules(expected, is_as_expected=not changes)
        if discrepancy := self._discrepancy(changes, objects):
            self._respond(monitor, discrepancy)
        self._take_new_goal()

    def _observe_again(self) -> bool:
        """Whether a fact or a number is other than was believed."""
        objects = self.belief.objects
        changes = self.observer.observe()
        self.tracker.follow_rules()
        discrepancy = self._discrepancy(changes, objects)
        return bool(discrepancy.facts or discrepancy.numbers)

    def _discrepancy(self, unexpected: Changes, objects_before: Mapping[str, str]) -> Discrepancy:
        """What was not predicted. After any such thing, the feasibility check is asked afresh."""
        discrepancy = self.tracker.discrepancy(unexpected, objects_before)
        if self._guard and discrepancy:
            self._guard.forget()
        return discrepancy

    def _note_step(self, step: Step, outcome: Outcome) -> None:
        verdict = str(step) if outcome.ok else f"{step} failed"
        self.recorder.note("step", f"{verdict} {outcome.message}".strip())

    def _count_visit(self) -> None:
        fingerprint = self.belief.fingerprint
        self._visits[fingerprint] += 1
        if self._visits[fingerprint] > _MAX_VISITS:
            reason = f"the same state was reached {_MAX_VISITS} times: the work is being undone"
            raise EpisodeEnded(Ending.LOOP, reason)

    def _count_failure(self, step: Step, outcome: Outcome) -> bool:
        """Take in a step that did not have its effects, and say whether it is now banned."""
        if outcome.ok:
            self.recorder.finish(replace(outcome, ok=False, message="its effects were not observed"))
        is_banned = self.tabu.failed(step, outcome.retry)
        if is_banned:
            self.recorder.note("ban", self.tabu.against(step))
        return is_banned

    # Respond: retry, repair, or drop the plan.

    def _retry(self, monitor: PlanMonitor, step: Step) -> None:
        if monitor.survives_delay():
            self._monitor = monitor
            self.recorder.note("retry", str(step))
        else:
            self._monitor = None

    def _respond(self, monitor: PlanMonitor, discrepancy: Discrepancy) -> None:
        self.recorder.note("notice", str(discrepancy))
        is_exploring = monitor.goal != self.goal
        has_discovered = discrepancy.has_new_objects or (is_exploring and bool(discrepancy.facts))
        if has_discovered or not self._repairer.repair(monitor, discrepancy.facts):
            self._monitor = None

    def _take_new_goal(self) -> None:
        """Turn to the user's new goal, if the last observation passed one on."""
        request = self.observer.latest.goal
        if request is None or request == self.state.request:
            return
        self.goal = self.state.goal = self.observer.goal(request)
        self.state.request, self._confirm = request, self.settings.confirm
        self._monitor = self._suspended = None
        self._max_steps = self.settings.max_steps
        self._visits.clear()
        self.recorder.note("goal", str(self.goal))


def _feasibility_guard(settings: ExecutiveSettings, observer: Observer) -> FeasibilityGuard | None:
    if settings.feasible is None:
        return None
    from nsplan.execution.feasibility import FeasibilityGuard

    return FeasibilityGuard(settings.feasible, observer)
