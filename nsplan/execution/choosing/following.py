"""Chooses by a plan, and mends that by the cheapest means that works: retry, repair or replan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from nsplan.domains import DomainFolder
from nsplan.execution.acting.chooser import Choice, Finish, Look, Report, Wait
from nsplan.execution.acting.gate import Objection
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.belief import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.execution.choosing.confirming import Confirm, proposal, require_consent
from nsplan.execution.choosing.dispatch import Dispatch
from nsplan.execution.choosing.monitor import PlanMonitor
from nsplan.execution.choosing.repair import PlanRepairer
from nsplan.execution.choosing.replanning import Replanner
from nsplan.execution.choosing.searching import Likely, Search
from nsplan.execution.choosing.seeking import Errand, Seeker
from nsplan.execution.choosing.suspicions import Suspicions
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.pddl import Formula, Step, TimedPlan
from nsplan.pddl.state.turns import must_wait_for
from nsplan.planners import Planner
from nsplan.result import Result, Status
from nsplan.rewriting.time import in_turn

# A plan that has to be mended in one state more often than this shows that the work is being undone.
_MAX_VISITS = 12
# A misreading can pass, so the world is observed this often again before the goal is given up.
_SECOND_LOOKS = 2
# The step limit, where the caller sets none.
_SPARE_STEPS, _STEPS_PER_PLANNED_STEP = 200, 10
# Where the order of steps has to be rehearsed, a step may overtake this many.
_MAX_OVERTAKEN = 200

_AS_EXPECTED = Discrepancy({}, {})


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """`Controls` says what each means."""

    planner: Planner
    plan_timeout: float | None
    retries: int
    margin: float
    max_steps: int | None
    confirm: Confirm | None
    agents: tuple[str, ...]
    likely: Likely | None


class PlanFollower:
    """`_monitor` holds the plan under way, and setting it to None asks for a new one.

    After a failure or a surprise no step starts. It is dealt with once the running ones have ended.
    """

    is_narrated = True

    def __init__(self, loop: Loop, folder: DomainFolder, settings: PlanSettings) -> None:
        self._loop, self._folder, self._settings = loop, folder, settings
        self._belief, self._note, self._budget = loop.belief, loop.recorder.note, loop.budget
        self._repairer = PlanRepairer(loop.belief, loop.recorder, loop.budget)
        self._replanner = Replanner(
            loop.belief,
            settings.planner,
            settings.plan_timeout,
            loop.gate,
            loop.recorder,
            loop.budget,
        )
        self._suspicions = Suspicions(loop.belief.domain)
        self._monitor: PlanMonitor | None = None
        # The plan that a ban has just stopped, if it is still valid once the ban is lifted.
        self._suspended: PlanMonitor | None = None
        self._dispatch: Dispatch | None = None
        # Each running step's position in the plan, and that of the last one chosen. A detour's has none.
        self._running: dict[Move, int | None] = {}
        self._chosen: int | None = None
        self._must_wait: set[int | None] = set()
        self._surprise, self._failed = _AS_EXPECTED, list[Step]()
        self._no_plan: Result | None = None
        self._looks_left = _SECOND_LOOKS
        search = Search(loop.belief, settings.likely, settings.agents, loop.budget)
        self._seeker, self._is_searching = Seeker(loop, self._replanner, search), False
        self._visits, self._has_progressed = Counter[object](), False

    @property
    def _goal(self) -> Formula:
        assert self._belief.goal is not None
        return self._belief.goal

    def adopt_given(self, plan: Sequence[Step]) -> None:
        if isinstance(plan, TimedPlan):
            with self._budget.enforced():
                plan = in_turn(self._belief.problem(self._goal), plan) or plan
        if not self._adopt(plan, self._goal, "given").works() or self._loop.gate.caution.first_too_tight(
            plan
        ):
            self._monitor = None

    # What the loop asks.

    def choose(self) -> Choice | None:
        if self._running:
            return self._beside_the_running()
        self._respond()
        while self._monitor is None or (step := self._monitor.next_step) is None:
            self._budget.check()
            if (choice := self._plan()) is not None:
                return choice
        if not self._belief.is_confirmed:
            return self._ask_consent(self._monitor.plan)
        monitor = self._monitor
        self._chosen = None if monitor.detour else monitor.index.cursor
        if self._chosen is not None and must_wait_for(
            self._belief.state, start := monitor.start_of(self._chosen)
        ):
            return Wait(start)
        if self._settings.agents and self._dispatch is None and not monitor.detour:
            steps = {position: monitor.plan[position] for position in monitor.index}
            with self._budget.enforced():
                self._dispatch = Dispatch(
                    self._belief.problem(monitor.goal, monitor.is_final), steps, self._settings.agents
                )
        return step

    def _beside_the_running(self) -> Step | None:
        monitor, dispatch, state = self._monitor, self._dispatch, self._belief.state
        if not (monitor and dispatch) or monitor.detour or self._surprise or self._failed:
            return None
        for position in sorted(dispatch.ready.difference(self._running.values(), self._must_wait)):
            if not must_wait_for(state, monitor.start_of(position)) and self._may_overtake(monitor, position):
                self._chosen = position
                return monitor.plan[position]
            self._must_wait.add(position)
        return None

    def _may_overtake(self, monitor: PlanMonitor, position: int) -> bool:
        """The order of dependencies knows neither the clock nor the feasibility check."""
        if not (self._loop.gate.feasibility or self._belief.state.does_time_matter):
            return True
        running = [place for place in self._running.values() if place is not None]
        earlier = (place for place in takewhile(position.__gt__, monitor.index) if place not in running)
        overtaken = list(islice(earlier, _MAX_OVERTAKEN + 1))
        return len(overtaken) <= _MAX_OVERTAKEN and monitor.works_in_order([*running, position, *overtaken])

    def refused(self, step: Step, objection: Objection) -> None:
        if self._running and objection is not Objection.VETOED:
            self._must_wait.add(self._chosen)
            return
        if objection is Objection.RISKY and not self._loop.gate.caution.unseen():
            raise EpisodeEnded(
                Ending.GAVE_UP, f"{step} is not safe at the drift seen, and no safer plan was found"
            )
        if objection is Objection.IMPOSSIBLE:
            self._note("avoid", f"{step} cannot run now, or would break a rule")
        if objection is not Objection.VETOED:
            self._count_visit(even_without_progress=True)
        self._monitor = None

    def started(self, move: Move) -> None:
        self._running[move] = self._chosen

    def learn(self, report: Report) -> None:
        move, effects, changes, discrepancy = report
        self._must_wait.clear()
        self._surprise |= discrepancy
        if not all(discrepancy.facts.values()):
            self._seeker.notice_loss()
        if move is None or move.step is None:
            if move is None and discrepancy:
                # It may have changed while a person was reading, or while no plan was being found.
                self._monitor, self._no_plan = None, None
            return
        step, position, bans = move.step, self._running.pop(move), self._belief.bans
        for suspicion in self._suspicions.after(step, effects.may_have_run, move.expected.facts, changes):
            self._note("suspect", suspicion)
        self._has_progressed |= effects.has_progressed
        if effects.is_done:
            if self._monitor:
                self._monitor.advance(position, move.expected.facts)
            if self._dispatch and position is not None:
                self._dispatch.cross_off(position)
            return
        self._failed.append(step)
        if not effects.has_progressed:
            bans.avoid(step)
        if step in bans:
            self._note("ban", bans.against(step))

    def turn_to(self, words: Formula | str) -> None:
        self._monitor = self._suspended = self._no_plan = None
        self._looks_left, self._loop.max_steps = _SECOND_LOOKS, self._settings.max_steps
        self._visits.clear()
        self._seeker.turn_to_new_goal()
        self._note("goal", str(self._goal))

    # Respond: retry, repair, or drop the plan.

    def _respond(self) -> None:
        monitor, surprise, failed = self._monitor, self._surprise, self._failed
        self._surprise, self._failed = _AS_EXPECTED, []
        if monitor is None:
            return
        left = len(monitor.index), len(monitor.index.over)
        if any(step in self._belief.bans for step in failed):
            is_intact = not (surprise.facts or surprise.has_new_objects) and monitor.is_final
            self._monitor, self._suspended = None, monitor if is_intact else None
        elif surprise:
            self._note("notice", str(surprise))
            has_discovered = surprise.has_new_objects or (not monitor.is_final and bool(surprise.facts))
            if has_discovered or not self._repairer.repair(monitor, surprise):
                self._monitor = None
            elif monitor.detour:
                self._count_visit()
        elif failed:
            self._retry(monitor, failed)
        elif monitor.is_due_for_rehearsal and not monitor.works():
            self._monitor = None
        if surprise.facts or left != (len(monitor.index), len(monitor.index.over)):
            self._dispatch = None

    def _retry(self, monitor: PlanMonitor, steps: Sequence[Step]) -> bool:
        """A failed step has cost time, or one of a rule's steps, which the rest of the plan may not have."""
        state = self._belief.state
        if (state.does_time_matter or state.rules.has_counts) and not monitor.works():
            self._monitor = None
            return False
        self._monitor = monitor
        self._note("retry", " ".join(map(str, steps)))
        return True

    def _count_visit(self, even_without_progress: bool = False) -> None:
        if self._has_progressed or even_without_progress:
            self._has_progressed = False
            self._visits[fingerprint := self._belief.state.fingerprint] += 1
            if self._visits[fingerprint] > _MAX_VISITS:
                reason = f"the same state was reached {_MAX_VISITS} times: the work is being undone"
                raise EpisodeEnded(Ending.LOOP, reason)

    # Plan.

    def _plan(self) -> Choice | None:
        """Adopt a plan, or say what to do instead."""
        suspended, self._suspended, self._dispatch = self._suspended, None, None
        if self._loop.judge.seems_met:
            if self._seeker.wants_another_look():
                return Look()
            if self._loop.judge.is_met:
                return Finish() if self._belief.is_confirmed else self._ask_consent(())
            return self._take(self._seeker.make_sure())
        if (state := self._belief.state).next_literal < math.inf and state.will_achieve(self._goal):
            return Wait(state.next_literal) if self._belief.is_confirmed else self._ask_consent(())
        self._count_visit()
        if (sought := self._seeker.before_planning(self._goal)) is not None:
            return self._take(sought)
        while self._no_plan is None:
            if (result := self._replanner.solve(self._goal)).plan is not None:
                self._adopt(result.plan, self._goal, "replan" if self._loop.recorder.steps else "plan")
                # A plan of no steps leaves the goal as unmet as it was.
                return None if result.plan else Finish(Ending.GAVE_UP, "no step brings the goal about")
            needs_overlap, is_too_tight = self._replanner.needs_overlap, self._replanner.is_too_tight
            if (sought := self._seeker.after_no_plan(self._goal)) is not None:
                return self._take(sought)
            if not self._belief.bans.relax(is_proved=result.status == Status.UNSOLVABLE):
                if needs_overlap:
                    return Finish(Ending.NEEDS_OVERLAP, result.message)
                if is_too_tight:
                    return Finish(Ending.GAVE_UP, result.message)
                self._no_plan = result
            elif suspended and (step := suspended.next_step) and step not in self._belief.bans:
                self._retry(suspended, [step])
                return None
        if self._looks_left:
            self._looks_left -= 1
            return Look()
        return self._seeker.not_found() or self._give_up(self._no_plan)

    def _take(self, sought: Errand | Look | Finish) -> Choice | None:
        if not isinstance(sought, Errand):
            return sought
        self._adopt(sought.plan, sought.goal, "explore")
        return None

    def _adopt(self, plan: Sequence[Step], goal: Formula, stage: str) -> PlanMonitor:
        loop = self._loop
        loop.gate.require_accounted_for(plan)
        monitor = self._monitor = PlanMonitor(self._belief, loop.gate, plan, goal, self._budget)
        self._repairer.reset()
        self._looks_left = _SECOND_LOOKS
        self._seeker.notice_plan(monitor.is_final)
        # A search has a limit of its own, and the first plan for the goal itself then sets a new one.
        if self._settings.max_steps is None and (
            loop.max_steps is None or (monitor.is_final and self._is_searching)
        ):
            length = len(plan) + (0 if monitor.is_final else len([*loop.observer.latest.unexplored]))
            loop.max_steps = len(loop.recorder.steps) + _SPARE_STEPS + _STEPS_PER_PLANNED_STEP * length
            self._is_searching = not monitor.is_final
        self._note(stage, f"{len(plan)} steps" if monitor.is_final else f"{len(plan)} steps to {goal}")
        return monitor

    def _give_up(self, result: Result) -> Finish:
        bans = self._belief.bans
        if result.status != Status.UNSOLVABLE:
            without = f" without {bans}" if str(bans) else ""
            return Finish(Ending.GAVE_UP, f"the planner found no plan{without}: {result.message}")
        refused = str(self._loop.gate.feasibility or "")
        reason = self._loop.judge.why_unreachable(self._goal, result, refused)
        if bans.rest_on_failures and not self._replanner.is_hopeless(self._goal):
            return Finish(Ending.GAVE_UP, f"a step that failed is not tried again, and {reason}")
        return Finish(Ending.UNREACHABLE, reason)

    def _ask_consent(self, steps: Sequence[Step]) -> Look:
        assert self._settings.confirm
        rules, formulation = self._belief.state.problem.constraints, self._belief.requests[-1].formulation
        is_search = self._monitor is not None and not self._monitor.is_final
        text = proposal(self._folder, self._goal, rules, steps, formulation, is_search)
        require_consent(self._settings.confirm, text)
        self._belief.is_confirmed = True
        return Look()
