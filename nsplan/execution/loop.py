"""Act, observe, and mend the plan by the cheapest means that works."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn

from nsplan.analysis.diagnosis import check
from nsplan.execution.belief import Belief, Changes
from nsplan.execution.confirming import proposal, require_consent
from nsplan.execution.episode import Ending, EpisodeEnded
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import settled, stoppable
from nsplan.execution.prediction import Prediction, predict
from nsplan.execution.projection import ProjectingMonitor, serialized
from nsplan.execution.replanning import Replanner
from nsplan.execution.resuming import ResumeState
from nsplan.execution.suspicions import Suspicions
from nsplan.execution.world import take_within, wait
from nsplan.pddl import And, Forall, Formula, Not, Step
from nsplan.pddl.features import Feature
from nsplan.pddl.formulas import comparisons, conjuncts, objects_in, value_text
from nsplan.pddl.temporal import TimedPlan
from nsplan.planners import Planner, Search
from nsplan.planners.decompose.subproblems import Subproblems
from nsplan.result import Result, Status
from nsplan.solving import explained

if TYPE_CHECKING:
    from nsplan.execution.feasibility import FeasibilityGuard
    from nsplan.planners.feasible import Check

_REPAIRER = Search(max_actions=3000, effort=50_000)
_REPAIR_SCOPES = 3
_MAX_VISITS = 12
_SECOND_LOOKS = 2


@dataclass(frozen=True)
class ExecutiveSettings:
    planner: Planner
    retries: int
    max_steps: int | None
    plan_timeout: float | None
    veto: Callable[[Step], object] | None
    feasible: Check | None
    step_timeout: float | None = field(default=None, kw_only=True)
    agents: tuple[str, ...] = field(default=(), kw_only=True)
    confirm: Callable[[str], object] | None = None


class Executive:
    def __init__(self, observer: Observer, memory: ResumeState, policy: ExecutiveSettings) -> None:
        self.observer, self.memory, self.policy = observer, memory, policy
        self.goal: Formula = And()
        self.belief, self.recorder, self.budget = observer.belief, observer.recorder, observer.budget
        self.simulator, self.bans = self.belief.simulator, memory.bans
        self._course: PlanMonitor | None = None
        self._confirm = policy.confirm
        self._repairs: Subproblems | None = None
        self._max_steps = policy.max_steps
        self._visits: Counter[int] = Counter()
        # The course that a ban has just stopped, if it is still valid once the ban is lifted.
        self._suspended: PlanMonitor | None = None
        self._suspicions = Suspicions(self.belief.domain)
        self._vetting = _vetting(policy.feasible, observer)
        self._replanner = Replanner(
            self.belief,
            self.bans,
            self.recorder,
            self.budget,
            policy.planner,
            policy.plan_timeout,
            self._vetting,
        )

    def catch_up(self) -> None:
        """Take the first look, which also shows what became of a move that was cut short."""
        self.observer.has_seen = self.memory.has_seen
        if self.memory.unobserved is None:
            self.observer.observe()
            return
        expected, is_ok = self.memory.unobserved
        changes = self._look_after(expected, is_ok)
        may_have_run = expected.facts.items() <= changes.items() or (is_ok and bool(changes))
        self._keep_rules(expected if may_have_run else None, changes == expected.facts)

    def _look_after(self, expected: Prediction, is_ok: bool) -> Changes:
        self.memory.unobserved = expected, is_ok
        changes = self.observer.observe(expected if is_ok else expected.failed())
        self.memory.unobserved, self.memory.has_seen = None, self.observer.has_seen
        return changes

    def run(self, goal: Formula, plan: Sequence[Step] | None) -> NoReturn:
        """Act until the episode ends, which raises `EpisodeEnded`."""
        self.goal = self.memory.goal = goal
        self._keep_rules()
        self._follow_user()
        if plan is not None and self.memory.request is None:
            self._start_from(plan)
        while True:
            self.budget.check()
            if self._course is None or (step := self._course.next_step) is None:
                self._plan()
            elif self._max_steps is not None and len(self.recorder.steps) >= self._max_steps:
                raise EpisodeEnded(Ending.STEP_LIMIT, f"the goal was not reached in {self._max_steps} steps")
            elif self._confirm:
                self._ask_consent(self._confirm, self._course)
            elif (time := self._course.idle_until) is not None:
                self._wait(self._course, time)
            elif not (expected := predict(self.belief.trajectory, step)).is_allowed:
                self.recorder.note("avoid", f"{step} cannot run now, or would break a rule")
                self._course = None
            elif isinstance(self._course, ProjectingMonitor) and self._course.is_risky(step):
                raise EpisodeEnded(
                    Ending.GAVE_UP, f"{step} is not safe at the drift seen, and no safer plan was found"
                )
            elif (self._vetting and not self._vetting.accepts(self._course, step)) or self._is_vetoed(step):
                self._course = None
            else:
                self._act(self._course, step, expected)

    def _ask_consent(self, confirm: Callable[[str], object], course: PlanMonitor) -> None:
        rules, formulation = self.simulator.problem.constraints, self.recorder.formulation
        require_consent(confirm, proposal(self.observer.folder, self.goal, rules, course.plan, formulation))
        self._confirm = None
        # The world may have changed while the person was reading.
        if self._look_again():
            self._course = None

    def _start_from(self, plan: Sequence[Step]) -> None:
        if isinstance(plan, TimedPlan):
            with self.budget.enforced():
                plan = serialized(self.belief.problem(self.goal), plan) or plan
        self._adopt(plan, self.goal, "given")
        if self._course and not self._course.works():
            self._course = None

    def _is_vetoed(self, step: Step) -> bool:
        if not self.policy.veto or not (reason := settled(self.policy.veto(step))):
            return False
        self.recorder.note("veto", f"{step}: {reason}" if isinstance(reason, str) else str(step))
        self.bans.forbid(step)
        return True

    def _announce(self, step: Step) -> None:
        self.budget.check()  # The veto may have been slow.
        if self.recorder.listener:
            self.recorder.announce(step)
            self.budget.check()

    def _act(self, course: PlanMonitor, step: Step, expected: Prediction) -> None:
        effects, objects = expected.facts, self.belief.objects
        self._announce(step)
        self.recorder.begin(step)
        self.memory.unobserved = expected, False
        is_observed = self.observer.can_see(effects)
        outcome = take_within(self.observer.world, step, self.budget, is_observed, self.policy.step_timeout)
        self.recorder.finish(outcome)
        self.recorder.note("step", f"{step}{'' if outcome.ok else ' failed'} {outcome.message}".strip())
        changes = self._look_after(expected, outcome.ok)
        happened = effects.items() & changes.items()
        is_done = len(happened) == len(effects) and (outcome.ok or bool(effects))
        may_have_run = is_done or (outcome.ok and bool(changes))
        for suspicion in self._suspicions.after(step, may_have_run, effects, changes):
            self.recorder.note("suspect", suspicion)
        self._keep_rules(expected if may_have_run else None, changes == effects)
        if is_done:
            self.bans.succeeded(step)
            self.belief.learn_drift(expected)
            course.advance(effects)
            changes = {atom: truth for atom, truth in changes.items() if atom not in effects}
        elif outcome.ok and not happened:
            self.recorder.finish(replace(outcome, ok=False, message="its effects were not observed"))
        self._count_visit(is_done or (outcome.ok and bool(happened)))
        self._forget_answers(changes, objects)
        if not is_done and not (outcome.ok and happened) and self.bans.failed(step, outcome.retry):
            self.recorder.note("ban", self.bans.against(step))
            if not changes and objects is self.belief.objects and course.goal == self.goal:
                self._suspended = course
            self._course = None
        elif self._is_surprised(changes, objects):
            self._respond(course, changes, objects)
        elif not is_done:
            self._retry(course, step)
        self._follow_user()

    def _wait(self, course: PlanMonitor, time: float) -> None:
        trajectory, objects = self.belief.trajectory, self.belief.objects
        began, expected = trajectory.now, predict(trajectory, time)
        self.recorder.note("wait", f"until {time:g}")
        self.budget.check()
        can_wait = wait(self.observer.world, time - began, self.budget)
        changes = self.observer.observe(expected)
        if trajectory.now <= began or (trajectory.now < time and not can_wait):
            reason = f"the plan waits until {time:g}; give the world a wait(duration) that lets time pass"
            raise EpisodeEnded(Ending.GAVE_UP, reason)
        self._keep_rules(expected, is_as_expected=not changes)
        self._forget_answers(changes, objects)
        if self._is_surprised(changes, objects):
            self._respond(course, changes, objects)
        self._follow_user()

    def _keep_rules(self, taken: Prediction | None = None, is_as_expected: bool = True) -> None:
        """Follow the constraints after an observation. Once one is broken, nothing more is done."""
        self.belief.follow_rules(taken, is_as_expected)
        if broken := self.belief.trajectory.broken:
            for rule in broken:
                self.recorder.violate(str(rule))
            when = (
                f"after step {len(self.recorder.steps)}" if self.recorder.steps else "before the first step"
            )
            raise EpisodeEnded(Ending.VIOLATED, f"{broken[0]} was found broken {when}")

    def _is_surprised(self, changes: Changes, objects: Mapping[str, str]) -> bool:
        meters = self.belief.numbers
        is_off_schedule = meters.is_off_schedule and Feature.TIME in self.simulator.problem.features
        return bool(changes or meters.corrections or is_off_schedule or objects is not self.belief.objects)

    def _forget_answers(self, changes: Changes, objects: Mapping[str, str]) -> None:
        if self._vetting and self._is_surprised(changes, objects):
            self._vetting.forget()

    def _notice(self, changes: Changes) -> None:
        self.recorder.note("notice", _described(changes, self.belief))

    def _respond(self, course: PlanMonitor, changes: Changes, objects: Mapping[str, str]) -> None:
        self._notice(changes)
        if objects is not self.belief.objects or (changes and course.goal != self.goal):
            self._course = None
        else:
            self._mend(course, changes)

    def _retry(self, course: PlanMonitor, step: Step) -> None:
        # The failure has cost time, which the plan may not have to spare.
        if isinstance(course, ProjectingMonitor) and not course.works():
            self._course = None
        else:
            self._course = course
            self.recorder.note("retry", str(step))

    def _count_visit(self, has_moved: bool) -> None:
        self._visits[self.belief.fingerprint] += has_moved
        if self._visits[self.belief.fingerprint] > _MAX_VISITS:
            raise EpisodeEnded(
                Ending.LOOP, f"the same state was reached {_MAX_VISITS} times: the work is being undone"
            )

    def _mend(self, course: PlanMonitor, changes: Changes) -> None:
        course.disturbed.update(changes)
        if course.has_reached_goal(changes):
            self._course = None
        elif (skipped := course.rejoin(list(course.detour))) is not None:
            detail = " ".join(map(str, skipped)) or "the rest of the plan still works"
            self.recorder.note("skip" if skipped else "ignore", detail)
        elif (detour := self._way_back(course)) and course.rejoin(detour) is not None:
            self.recorder.note("repair", " ".join(map(str, course.detour)))
        else:
            self._course = None

    def _way_back(self, course: PlanMonitor) -> list[Step]:
        """A few steps, among the objects nearby, that restore what the plan needs and break nothing else."""
        if self.belief.domain.features or not (unmet := course.unmet()):
            return []
        if self._repairs is None:
            # Whether a way back keeps the rules is seen when it is joined to the plan.
            problem = self.simulator.problem
            if problem.features:
                problem = replace(problem, constraints=(), timed_literals=())
            self._repairs = Subproblems(problem, _REPAIRER, self.budget, self.simulator, course)
        mark = len(self.simulator.trail)
        found = self._repairs.search(unmet, _REPAIR_SCOPES)
        self.simulator.roll_back(mark)
        return list(found.steps) if found and not any(step in self.bans for step in found.steps) else []

    def _follow_user(self) -> None:
        request = self.observer.latest.goal
        if request is not None and request != self.memory.request:
            self.goal = self.memory.goal = self.observer.goal(request)
            self.memory.request, self._course = request, None
            self._max_steps = self.policy.max_steps
            self._suspended = None
            self._visits.clear()
            self.recorder.note("goal", str(self.goal))

    def _plan(self) -> None:
        """Set a new course, or end the episode."""
        suspended, self._suspended = self._suspended, None
        if self.belief.has_achieved(self.goal):
            # "All the cups" may include some that have not been seen.
            is_universal = any(isinstance(part, Forall) for part in conjuncts(self.goal))
            if not (is_universal and self._explore()):
                raise EpisodeEnded(Ending.SUCCESS, self._evidence())
            return
        result, looks = self._replanner.solve(self.goal), 0
        while result.plan is None:
            needs_overlap = self._replanner.needs_overlap
            if self._explore():
                return
            if self.bans.relax(is_proved=result.status == Status.UNSOLVABLE):
                if suspended and (step := suspended.next_step) and step not in self.bans:
                    self._retry(suspended, step)
                    return
            elif needs_overlap:
                raise EpisodeEnded(Ending.NEEDS_OVERLAP, result.message)
            else:
                # A misreading can pass.
                while (looks := looks + 1) <= _SECOND_LOOKS and not self._look_again():
                    pass
                if looks > _SECOND_LOOKS:
                    self._give_up(result)
            result = self._replanner.solve(self.goal)
        self._adopt(result.plan, self.goal, "replan" if self.recorder.steps else "plan")

    def _look_again(self) -> bool:
        """Whether anything is other than was believed."""
        objects = self.belief.objects
        changes = self.observer.observe()
        self._keep_rules()
        self._forget_answers(changes, objects)
        return bool(changes or self.belief.numbers.corrections)

    def _explore(self) -> bool:
        """Set a course that may bring something into sight, if there is one."""
        for goal in self._leads():
            if plan := self._replanner.solve(goal, is_final=False).plan:
                self._adopt(plan, goal, "explore")
                return True
        return False

    def _leads(self) -> Iterator[Formula]:
        hidden = self.belief.hidden
        if hidden:
            yield And(tuple(part for part in conjuncts(self.goal) if hidden.isdisjoint(objects_in(part))))
        yield from map(self.observer.condition, self.observer.latest.unexplored)

    def _adopt(self, plan: Sequence[Step], goal: Formula, stage: str) -> None:
        if self.simulator.problem.features or any(comparisons(goal)):
            self._course = ProjectingMonitor(self.belief, plan, goal, self.budget, goal == self.goal)
        else:
            self._course = PlanMonitor(self.simulator, plan, goal, self.budget)
        self._repairs = None
        if self._max_steps is None and goal == self.goal:
            self._max_steps = len(self.recorder.steps) + 200 + 10 * len(plan)
        self.recorder.note(stage, f"{len(plan)} steps" + f" to {goal}" * (goal != self.goal))

    def _evidence(self) -> str:
        if not self.observer.has_seen:
            return "every step was reported to work; the world shows no state to check the goal against"
        unseen = ", ".join(name for name in objects_in(self.goal) if name in self.belief.hidden)
        return "the goal is observed to hold" + f", but for {unseen}, now out of sight" * bool(unseen)

    def _give_up(self, result: Result) -> NoReturn:
        if result.status != Status.UNSOLVABLE:
            raise EpisodeEnded(Ending.GAVE_UP, f"the planner found no plan: {result.message}")
        problem = self.belief.problem(self.goal)
        findings = stoppable(lambda: check(problem, timeout=self.budget.remaining), self.budget)
        errors = [finding.reason for finding in findings if finding.severity == "error"]
        reasons = errors[:1] or [result.message]
        if not errors and (banned := str(self.bans)):
            reasons = [f"there is no plan without {banned}"]
            said = [
                outcome.message for outcome in self.recorder.outcomes if not outcome.ok and outcome.message
            ]
            reasons += [f"the last failure was: {message}" for message in said[-1:]]
        refused = str(self._vetting.feasibility) if self._vetting else ""
        if refused and reasons[0] != result.message:
            reasons.append(f"refused as infeasible: {refused}")
        if not str(self.bans) and not refused:
            unsolvable = Result(Status.UNSOLVABLE, problem=problem, formulation=self.recorder.formulation)
            conflict = stoppable(lambda: explained(unsolvable, self.budget), self.budget).conflict
            self.recorder.conflict = conflict
            reasons += [str(conflict)] if conflict and not errors else []
        if self.belief.hidden:
            reasons.append(f"out of sight: {', '.join(sorted(self.belief.hidden))}")
        raise EpisodeEnded(Ending.UNREACHABLE, "; ".join(reasons))


def _vetting(check: Check | None, observer: Observer) -> FeasibilityGuard | None:
    if check is None:
        return None
    from nsplan.execution.feasibility import FeasibilityGuard

    return FeasibilityGuard(check, observer)


def _described(changes: Changes, belief: Belief) -> str:
    parts = [str(atom if truth else Not(atom)) for atom, truth in changes.items()]
    parts += [value_text(term, value) for term, value in belief.numbers.corrections.items()]
    if belief.numbers.is_off_schedule:
        parts.append(f"the time is {belief.trajectory.now:g}")
    return " ".join(parts) or "new objects"
