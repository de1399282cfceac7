"""Act, observe, and mend the plan by the cheapest means that works."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from nsplan.analysis.diagnosis import check
from nsplan.execution.bans import Bans
from nsplan.execution.belief import Changes
from nsplan.execution.course import Course
from nsplan.execution.episode import Ending, Stop
from nsplan.execution.outcomes import settled
from nsplan.execution.senses import Senses
from nsplan.execution.world import take
from nsplan.pddl import And, Forall, Formula, Not, Step
from nsplan.pddl.formulas import conjuncts, objects_in
from nsplan.planners import Planner, Search
from nsplan.planners.decompose.subproblems import Subproblems
from nsplan.result import Result, Status
from nsplan.solving import solve_within

_REPAIRER = Search(max_actions=3000, effort=50_000)
_REPAIR_SCOPES = 3
_MAX_VISITS = 12
_SECOND_LOOKS = 2
# To show that there is no way round a step can take all the time there is, while trying it again is cheap.
# So under bans that may be bad luck, the planner gets a second, or twice what its slowest plan took.
_BRIEF_SECONDS = 1.0
_BRIEF_FACTOR = 2


@dataclass(frozen=True)
class Policy:
    planner: Planner
    retries: int
    max_steps: int | None
    plan_timeout: float | None
    veto: Callable[[Step], object] | None


class Loop:
    def __init__(self, senses: Senses, goal: Formula, policy: Policy) -> None:
        self.senses, self.goal, self.policy = senses, goal, policy
        self.belief, self.record, self.budget = senses.belief, senses.record, senses.budget
        self.simulator, self.bans = self.belief.simulator, Bans(policy.retries)
        self._course: Course | None = None
        self._repairs: Subproblems | None = None
        self._max_steps = policy.max_steps
        self._request: object = None
        self._visits: Counter[int] = Counter()
        # The course that a ban has just stopped, if it is still valid once the ban is lifted.
        self._suspended: Course | None = None
        self._slowest_plan = 0.0

    def run(self, plan: Sequence[Step] | None) -> NoReturn:
        """Act until the episode ends, which raises `Stop`."""
        self._follow_user()
        if plan is not None and self._request is None:
            self._adopt(plan, self.goal, "given")
            if self._course and not self._course.works():
                self._course = None
        while True:
            self.budget.check()
            if self._course is None or (step := self._course.next_step) is None:
                self._plan()
            elif len(self.record.steps) == self._max_steps:
                raise Stop(Ending.STEP_LIMIT, f"the goal was not reached in {self._max_steps} steps")
            elif self.policy.veto and (reason := settled(self.policy.veto(step))):
                self.record.note("veto", f"{step}{f': {reason}' * isinstance(reason, str)}")
                self.bans.forbid(step)
                self._course = None
            else:
                self.budget.check()  # The veto may have been slow.
                self._act(self._course, step)

    def _act(self, course: Course, step: Step) -> None:
        expected, objects = self.belief.predict(step), self.belief.objects
        self.record.begin(step)
        outcome = take(self.senses.world, step, self.budget, self.senses.can_see(expected))
        self.record.finish(outcome)
        self.record.note("step", f"{step}{'' if outcome.ok else ' failed'} {outcome.message}".strip())
        changes = self.senses.look(expected if outcome.ok else {})
        happened = expected.items() & changes.items()
        is_done = len(happened) == len(expected) and (outcome.ok or bool(expected))
        if is_done:
            self.bans.succeeded(step)
            course.advance(expected)
            changes = {atom: truth for atom, truth in changes.items() if atom not in expected}
        elif outcome.ok and not happened:
            self.record.finish(replace(outcome, ok=False, message="its effects were not observed"))
        self._count_visit(is_done or (outcome.ok and bool(happened)))
        if not is_done and not (outcome.ok and happened) and self.bans.failed(step, outcome.retry):
            self.record.note("ban", self.bans.against(step))
            if not changes and objects is self.belief.objects and course.goal == self.goal:
                self._suspended = course
            self._course = None
        elif objects is not self.belief.objects or (changes and course.goal != self.goal):
            self.record.note("notice", _described(changes))
            self._course = None
        elif changes:
            self._mend(course, changes)
        elif not is_done:
            self.record.note("retry", str(step))
        self._follow_user()

    def _count_visit(self, has_moved: bool) -> None:
        self._visits[self.belief.fingerprint] += has_moved
        if self._visits[self.belief.fingerprint] > _MAX_VISITS:
            raise Stop(
                Ending.LOOP, f"the same state was reached {_MAX_VISITS} times: the work is being undone"
            )

    def _mend(self, course: Course, changes: Changes) -> None:
        self.record.note("notice", _described(changes))
        course.disturbed.update(changes)
        if course.has_reached_goal(changes):
            self._course = None
        elif (skipped := course.rejoin(list(course.detour))) is not None:
            detail = " ".join(map(str, skipped)) or "the rest of the plan still works"
            self.record.note("skip" if skipped else "ignore", detail)
        elif (detour := self._way_back(course)) and course.rejoin(detour) is not None:
            self.record.note("repair", " ".join(map(str, course.detour)))
        else:
            self._course = None

    def _way_back(self, course: Course) -> list[Step]:
        """A few steps, among the objects nearby, that restore what the plan needs and break nothing else."""
        if not (unmet := course.unmet()):
            return []
        if self._repairs is None:
            self._repairs = Subproblems(
                self.simulator.problem, _REPAIRER, self.budget, self.simulator, course
            )
        mark = len(self.simulator.trail)
        found = self._repairs.search(unmet, _REPAIR_SCOPES)
        self.simulator.roll_back(mark)
        return list(found.steps) if found and not any(step in self.bans for step in found.steps) else []

    def _follow_user(self) -> None:
        request = self.senses.latest.goal
        if request is not None and request != self._request:
            self._request, self.goal, self._course = request, self.senses.goal(request), None
            self._max_steps = self.policy.max_steps
            self._suspended = None
            self._visits.clear()
            self.record.note("goal", str(self.goal))

    def _plan(self) -> None:
        """Set a new course, or end the episode."""
        suspended, self._suspended = self._suspended, None
        if self.simulator.holds(self.goal):
            # "All the cups" may include some that have not been seen.
            is_universal = any(isinstance(part, Forall) for part in conjuncts(self.goal))
            if not (is_universal and self._explore()):
                raise Stop(Ending.SUCCESS, self._evidence())
            return
        result, looks = self._solve(self.goal), 0
        while result.plan is None:
            if self._explore():
                return
            if self.bans.relax(is_proved=result.status == Status.UNSOLVABLE):
                if suspended and (step := suspended.next_step) and step not in self.bans:
                    self._course = suspended
                    self.record.note("retry", str(step))
                    return
            else:
                # A misreading can pass.
                while (looks := looks + 1) <= _SECOND_LOOKS and not self.senses.look():
                    pass
                if looks > _SECOND_LOOKS:
                    self._give_up(result)
            result = self._solve(self.goal)
        self._adopt(result.plan, self.goal, "replan" if self.record.steps else "plan")

    def _explore(self) -> bool:
        """Set a course that may bring something into sight, if there is one."""
        for goal in self._leads():
            if plan := self._solve(goal).plan:
                self._adopt(plan, goal, "explore")
                return True
        return False

    def _leads(self) -> Iterator[Formula]:
        hidden = self.belief.hidden
        if hidden:
            yield And(tuple(part for part in conjuncts(self.goal) if hidden.isdisjoint(objects_in(part))))
        yield from map(self.senses.condition, self.senses.latest.unexplored)

    def _solve(self, goal: Formula) -> Result:
        problem = self.bans.applied(self.belief.problem(goal))
        seconds, started = self.policy.plan_timeout, time.monotonic()
        if self.bans.are_tentative:
            brief = max(_BRIEF_SECONDS, _BRIEF_FACTOR * self._slowest_plan)
            seconds = brief if seconds is None else min(seconds, brief)
        with self.budget.enforced():
            result = solve_within(problem, self.policy.planner, self.budget.share(seconds, False))
        self.budget.check()
        if result.plan is not None:
            self._slowest_plan = max(self._slowest_plan, time.monotonic() - started)
        return result

    def _adopt(self, plan: Sequence[Step], goal: Formula, stage: str) -> None:
        self._course, self._repairs = Course(self.simulator, plan, goal, self.budget), None
        if self._max_steps is None and goal == self.goal:
            self._max_steps = len(self.record.steps) + 200 + 10 * len(plan)
        self.record.note(stage, f"{len(plan)} steps" + f" to {goal}" * (goal != self.goal))

    def _evidence(self) -> str:
        if not self.senses.has_seen:
            return "every step was reported to work; the world shows no state to check the goal against"
        unseen = ", ".join(name for name in objects_in(self.goal) if name in self.belief.hidden)
        return "the goal is observed to hold" + f", but for {unseen}, now out of sight" * bool(unseen)

    def _give_up(self, result: Result) -> NoReturn:
        if result.status != Status.UNSOLVABLE:
            raise Stop(Ending.GAVE_UP, f"the planner found no plan: {result.message}")
        findings = check(self.belief.problem(self.goal), timeout=self.budget.remaining)
        errors = [finding.reason for finding in findings if finding.severity == "error"]
        reasons = errors[:1] or [result.message]
        if not errors and (banned := str(self.bans)):
            reasons = [f"there is no plan without {banned}"]
            said = [outcome.message for outcome in self.record.outcomes if not outcome.ok and outcome.message]
            reasons += [f"the last failure was: {message}" for message in said[-1:]]
        if self.belief.hidden:
            reasons.append(f"out of sight: {', '.join(sorted(self.belief.hidden))}")
        raise Stop(Ending.UNREACHABLE, "; ".join(reasons))


def _described(changes: Changes) -> str:
    return " ".join(str(atom if truth else Not(atom)) for atom, truth in changes.items()) or "new objects"
