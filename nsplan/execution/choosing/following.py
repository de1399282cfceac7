"""Chooses by a plan, and mends that by the cheapest means that works: retry, repair or replan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from nsplan.domains import DomainFolder
from nsplan.execution.acting.chooser import Choice, Finish, Look, Report, Wait
from nsplan.execution.acting.gate import Objection
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.orders import OrdersEnded
from nsplan.execution.choosing.confirming import Confirm, proposal
from nsplan.execution.choosing.course import Course
from nsplan.execution.choosing.in_order import InOrder
from nsplan.execution.choosing.replanning import Replanner
from nsplan.execution.choosing.searching import Likely, Search
from nsplan.execution.choosing.seeking import Seeker
from nsplan.execution.choosing.stranded import way_to_go_on
from nsplan.execution.choosing.suspicions import Suspicions
from nsplan.execution.choosing.timetable import Timetable
from nsplan.execution.choosing.triage import Triage
from nsplan.execution.choosing.trips import Errand, Trips
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.robot.waiting import attended, settled
from nsplan.language.drafts import first_few
from nsplan.pddl import And, Feature, Formula, Step, TimedPlan
from nsplan.pddl.model.formulas import conjunction
from nsplan.planners import Planner
from nsplan.result import Result, Status
from nsplan.rewriting.time import in_turn
from nsplan.solving import with_missing_number
from nsplan.understanding.answers import YES, short_answer

# A plan that has to be mended in one state more often than this shows that the work is being undone.
_MAX_VISITS = 12
# A misreading can pass, so the world is observed this often again before the goal is given up.
_SECOND_LOOKS = 2
# The step limit, where the caller sets none.
_SPARE_STEPS, _STEPS_PER_PLANNED_STEP = 200, 10

_AS_EXPECTED = Discrepancy({}, {})
_NOT_DISPATCHABLE = "the plan needs an agent to take two steps at once, or steps to start at one instant"


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """`Controls` says what each means."""

    planner: Planner
    plan_timeout: float | None
    improve: float
    retries: int
    margin: float
    max_steps: int | None
    confirm: Confirm | None
    agents: tuple[str, ...]
    concurrent: bool
    best_effort: bool
    watch_interval: float | None
    likely: Likely | None


class PlanFollower:
    """`_course` holds the plan under way, and setting it to None asks for a new one.

    A failure or a surprise is dealt with at once where steps that take time overlap. Otherwise no step
    starts until the running ones have ended.
    """

    is_narrated = True

    def __init__(self, loop: Loop, folder: DomainFolder, settings: PlanSettings) -> None:
        self._loop, self._folder, self._settings = loop, folder, settings
        self._belief, self._note, self._budget = loop.belief, loop.recorder.note, loop.budget
        self._replanner = Replanner(
            loop, settings.planner, settings.plan_timeout, settings.agents, settings.improve
        )
        self._triage = Triage(loop, self._replanner, settings.best_effort)
        self._suspicions = Suspicions(loop.belief.domain)
        self._course: Course | None = None
        # The plan that a ban has just stopped, if it is still valid once the ban is lifted.
        self._suspended: Course | None = None
        self._surprise, self._failed = _AS_EXPECTED, list[Step]()
        self._no_plan: Result | None = None
        self._looks_left = _SECOND_LOOKS
        self._was_shown = self._awaits_an_end = self._is_on_an_errand = False
        # Whether the best plan for the goal has been carried out, and nothing has changed since.
        self._is_best = False
        search = Search(loop.belief, settings.likely, settings.agents, loop.budget)
        self._trips = Trips(loop, self._replanner)
        self._seeker, self._is_searching = Seeker(loop, self._trips, search), False
        self._visits, self._has_progressed = Counter[object](), False
        loop.gate.plan_works = lambda domain: (
            isinstance(self._course, Timetable) and self._course.rehearse(domain)
        )

    @property
    def _goal(self) -> Formula:
        assert self._belief.goal is not None
        return self._belief.goal

    def adopt_given(self, plan: Sequence[Step]) -> None:
        problem, gate = self._belief.problem(self._goal), self._loop.gate
        with self._budget.enforced():
            if gate.overlaps != isinstance(plan, TimedPlan):
                plan = in_turn(problem, plan) or plan
        self._replanner.origin = self._belief.state.now
        if not self._adopt(plan, self._goal, "given").works() or gate.caution.first_too_tight(plan):
            self._course = None

    # What the loop asks.

    def choose(self) -> Choice | None:
        is_busy = bool(self._loop.slots)
        if is_busy and len(self._belief.under_way) < len(self._loop.slots):
            is_calm = not (self._surprise or self._failed)
            return self._course.choose() if self._course and is_calm else None
        self._respond()
        while self._course is None or self._course.next_step is None:
            self._budget.check()
            if is_busy and (self._course or not self._plan_beside_the_running()):
                return None
            if not is_busy and (choice := self._plan()) is not None:
                return choice
            if self._course and self._loop.does_clock_matter:
                return Look()  # The clock has run on.
        if not self._belief.orders.is_confirmed:
            return self._ask_consent(self._course.plan)
        if (choice := self._course.choose()) is None and not is_busy:
            self._count_visit(even_without_progress=True)
            self._course = None
        return choice

    def refused(self, step: Step, objection: Objection) -> None:
        self._belief.stranded.pop(step, None)
        if self._course and self._loop.slots and objection is not Objection.VETOED:
            self._course.hold_back()
            return
        if objection is Objection.RISKY and not self._loop.gate.caution.unseen():
            reason = f"{step} is not safe at the drift seen, and no safer plan was found"
            raise OrdersEnded(Ending.GAVE_UP, reason, self._belief.orders.focused)
        if objection is Objection.IMPOSSIBLE:
            self._note("avoid", f"{step} cannot run now, or would break a rule")
        if objection is not Objection.VETOED:
            self._count_visit(even_without_progress=True)
        self._course = None

    def started(self, move: Move) -> None:
        self._no_plan = None
        self._replanner.start_afresh()
        if self._course:
            self._course.started(move)

    def learn(self, report: Report) -> None:
        move, effects, changes, discrepancy = report
        self._surprise |= discrepancy
        if self._course:
            self._course.looked(move, effects.is_done)
        if not all(discrepancy.facts.values()):
            self._seeker.notice_loss()
        if move is None and discrepancy._replace(time=None):
            # It may have changed while a person was reading, or while no plan was being found.
            self._course, self._no_plan = None if self._was_shown else self._course, None
        self._was_shown = False
        if move is None or move.step is None:
            return
        step, bans, self._awaits_an_end = move.step, self._belief.bans, False
        for suspicion in self._suspicions.after(step, effects.may_have_run, move.expected.facts, changes):
            self._note("suspect", suspicion)
        self._has_progressed |= effects.has_progressed
        if effects.is_done:
            return
        self._failed.append(step)
        if not effects.has_progressed:
            bans.avoid(step)
        if step in bans:
            self._note("ban", bans.against(step))

    def turn_to(self, words: Formula | str | None) -> None:
        self._course = self._suspended = self._no_plan = None
        self._looks_left, self._loop.max_steps = _SECOND_LOOKS, self._settings.max_steps
        self._awaits_an_end = self._is_best = False
        self._visits.clear()
        self._replanner.start_afresh()
        self._seeker.turn_to_new_goal()
        if self._belief.goal is not None:
            self._note("goal", str(self._goal))

    # Respond: retry, repair, or drop the plan.

    def _respond(self) -> None:
        course, surprise, failed = self._course, self._surprise, self._failed
        self._surprise, self._failed = _AS_EXPECTED, []
        if course is None:
            return
        if any(step in self._belief.bans for step in failed):
            is_intact = (
                not (surprise.facts or surprise.has_new_objects or self._loop.slots) and course.is_final
            )
            self._course, self._suspended = None, course if is_intact else None
            return
        # Where steps overlap, the time is seldom just the planned one.
        is_news = surprise._replace(time=None) if self._loop.gate.overlaps else surprise
        if is_news:
            self._note("notice", str(surprise))
        has_discovered = surprise.has_new_objects or (not course.is_final and bool(surprise.facts))
        # A plan is mended for the goal alone.
        has_discovered |= bool(is_news and self._belief.state.problem.preference_names)
        if has_discovered or not course.mend(surprise, failed):
            self._course = None
        elif surprise and course.has_detour:
            self._count_visit()
        elif failed and not is_news:
            self._note("retry", " ".join(map(str, failed)))

    def _count_visit(self, even_without_progress: bool = False) -> None:
        if self._has_progressed or even_without_progress:
            self._has_progressed = False
            self._visits[fingerprint := self._belief.state.fingerprint] += 1
            if self._visits[fingerprint] > _MAX_VISITS:
                reason = f"the same state was reached {_MAX_VISITS} times: the work is being undone"
                raise EpisodeEnded(Ending.LOOP, reason)

    # Plan.

    def _plan_beside_the_running(self) -> bool:
        """Whatever this does not settle is left until no step runs."""
        belief, self._suspended = self._belief, None
        if self._awaits_an_end or self._loop.gate.feasibility or belief.is_partial:
            return False
        self._count_visit()
        while (result := self._solve()).plan is None:
            if not belief.bans.relax(is_proved=result.status == Status.UNSOLVABLE):
                break
        if result.plan is None or not self._adopt(result.plan, self._goal, "replan").works():
            self._course, self._awaits_an_end = None, True
        return self._course is not None

    def _solve(self) -> Result:
        with self._loop.watching(self):
            return self._triage.solve()

    def _plan(self) -> Choice | None:
        """Adopt a plan, or say what to do instead."""
        suspended, self._suspended = self._suspended, None
        is_best = self._course is not None and self._course.is_final
        self._is_best = is_best or (self._is_best and self._loop.judge.seems_met)
        if self._loop.judge.seems_met and (self._is_best or not self._adopt_a_better_end()):
            if self._seeker.wants_another_look():
                return Look()
            if self._loop.judge.is_met:
                return Finish() if self._belief.orders.is_confirmed else self._ask_consent(())
            return self._take(self._seeker.make_sure())
        if self._course and self._course.next_step:
            return None
        if (state := self._belief.state).next_literal < math.inf and state.will_achieve(self._goal):
            return Wait(state.next_literal) if self._belief.orders.is_confirmed else self._ask_consent(())
        self._count_visit()
        self._triage.end_the_contradictory(self._folder)
        if (sought := self._seeker.before_planning(self._goal)) is not None:
            return self._take(sought)
        while self._no_plan is None:
            if (result := self._solve()).plan is not None:
                plan = self._trips.to_the_goal(result.plan, self._goal)
                course = self._adopt(plan, self._goal, "replan" if self._loop.recorder.steps else "plan")
                if result.plan and isinstance(course, Timetable) and not course.works():
                    self._course = None
                    return Finish(Ending.NEEDS_OVERLAP, f"{_NOT_DISPATCHABLE}:\n{result.plan}")
                # A plan of no steps leaves the goal as unmet as it was.
                return None if result.plan else Finish(Ending.GAVE_UP, "no step brings the goal about")
            needs_overlap, is_too_tight = self._replanner.needs_overlap, self._replanner.is_too_tight
            # Another try of a step that the goal needs costs less than a search for another way.
            may_retry = self._belief.bans.are_tentative and not self._is_on_an_errand
            if not may_retry and (sought := self._seeker.after_no_plan(self._goal)) is not None:
                return self._take(sought)
            if not self._belief.bans.relax(is_proved=result.status == Status.UNSOLVABLE):
                if needs_overlap:
                    return Finish(Ending.NEEDS_OVERLAP, result.message)
                if is_too_tight:
                    return Finish(Ending.GAVE_UP, result.message)
                self._no_plan = result
            elif suspended and (step := suspended.next_step) and step not in self._belief.bans:
                if suspended.mend(_AS_EXPECTED, [step]):
                    self._course = suspended
                    self._note("retry", str(step))
                return None
        if self._looks_left:
            self._looks_left -= 1
            return Look()
        if isinstance(way_on := way_to_go_on(self._loop, self._replanner), Step):
            self._course = None
            self._note("retry", f"{way_on}, which failed midway")
            return way_on
        if way_on:
            self._adopt(way_on.plan, way_on.goal, "repair")
            return None
        ending = self._seeker.not_found() or self._give_up(self._no_plan)
        reason = with_missing_number(ending.reason, self._belief.problem(self._goal), self._budget)
        ending = ending._replace(reason=reason)
        return self._do_what_can_be_done(ending) if self._settings.best_effort else ending

    def _adopt_a_better_end(self) -> bool:
        """The goal holds, but further steps may serve a preference or the metric."""
        problem = self._belief.state.problem
        if problem.preferences or (problem.metric and Feature.NUMBERS in problem.features):
            self._count_visit()
            if plan := self._solve().plan:
                self._adopt(plan, self._goal, "replan" if self._loop.recorder.steps else "plan")
                return True
        self._is_best = True
        return False

    def _do_what_can_be_done(self, ending: Finish) -> Finish | None:
        """The episode still ends as it would have, since its goal is not met."""
        self._count_visit()
        result = self._replanner.compromise(self._goal)
        if result.plan and result.problem:
            self._adopt(result.plan, result.problem.goal, "compromise")
            return None
        unmet = first_few(self._belief.state.unmet(self._goal))
        return ending._replace(reason=f"{ending.reason}; what could be done is done, and {unmet} is not met")

    def _take(self, sought: Errand | Look | Finish) -> Choice | None:
        if not isinstance(sought, Errand):
            return sought
        self._adopt(sought.plan, sought.goal, "explore")
        return None

    def _adopt(self, plan: Sequence[Step], goal: Formula, stage: str) -> InOrder | Timetable:
        loop, replanner = self._loop, self._replanner
        loop.gate.require_accounted_for(plan)
        course: InOrder | Timetable
        if loop.gate.overlaps and isinstance(plan, TimedPlan):
            course = Timetable(loop, plan, goal, replanner.agents, replanner.origin)
        else:
            course = InOrder(loop, plan, goal, self._settings.agents)
        self._course, self._looks_left, plan = course, _SECOND_LOOKS, course.plan
        self._seeker.notice_plan(course.is_final)
        self._is_on_an_errand = not course.is_final
        for order in self._belief.orders.focused if course.is_final else ():
            order.displaced = []
        # A search has a limit of its own, and the first plan for the goal itself then sets a new one.
        if self._settings.max_steps is None and (
            loop.max_steps is None or (course.is_final and self._is_searching)
        ):
            length = len(plan) + (0 if course.is_final else len([*loop.observer.latest.unexplored]))
            loop.max_steps = len(loop.recorder.steps) + _SPARE_STEPS + _STEPS_PER_PLANNED_STEP * length
            self._is_searching = not course.is_final
        self._note(stage, f"{len(plan)} steps" if course.is_final else f"{len(plan)} steps to {goal}")
        return course

    def _give_up(self, result: Result) -> Finish:
        bans = self._belief.bans
        if result.status != Status.UNSOLVABLE:
            without = f" without {bans}" if str(bans) else ""
            reason = f"the planner found no plan{without}: {result.message}"
            if failures := [o.message for o in self._loop.recorder.outcomes[-1:] if not o.ok and o.message]:
                reason += f"; the last step failed: {failures[0]}"
            return Finish(Ending.GAVE_UP, reason)
        refused = str(self._loop.gate.feasibility or "")
        reason = self._loop.judge.why_unreachable(self._goal, result, refused)
        if bans.rest_on_failures and not self._replanner.is_hopeless(self._goal):
            return Finish(Ending.GAVE_UP, f"a step that failed is not tried again, and {reason}")
        return Finish(Ending.UNREACHABLE, reason)

    def _ask_consent(self, steps: Sequence[Step]) -> Look:
        book, confirm = self._belief.orders, self._settings.confirm
        assert confirm
        new = [order for order in book.open if not order.is_confirmed]
        rules, formulation = self._belief.state.problem.constraints, new[-1].request.formulation
        is_search = self._course is not None and not self._course.is_final
        goal = conjunction(order.goal or And() for order in book.open)
        text = proposal(self._folder, goal, rules, steps, formulation, is_search)
        with self._loop.watching(self):
            answer = attended(lambda: settled(confirm(text)), self._budget)
        if short_answer(answer) != YES:  # Only a plain yes lets the robot move.
            raise OrdersEnded(Ending.DECLINED, f"the plan was not confirmed: {answer!r}", new)
        for order in new:
            order.is_confirmed = True
        self._was_shown = True
        return Look()
