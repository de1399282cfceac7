"""Works through a goal's agenda, and backs out of dead ends."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from nsplan.analysis.structure.invariants import holding_in
from nsplan.analysis.structure.ordering import AgendaItem, lasting, order
from nsplan.pddl import Formula
from nsplan.planners.decompose.agenda import Agenda, units
from nsplan.planners.decompose.subproblems import Subplan, Subproblems
from nsplan.planners.pace import report_progress

logger = logging.getLogger("nsplan")

# How many orders of the goals are tried before a dead end is final.
_PASSES = 3
# How many of the last subplans are undone at a dead end, at the first try and at the second.
_MERGED_SEGMENTS = (1, 4)
# The most goals of one family that are planned together.
_MAX_BATCH = 6
# A milestone is only a help, and not worth a wide scope.
_MILESTONE_SCOPES = 3
_REPORT_SECONDS = 2


class PlanSegment(NamedTuple):
    """A part of the plan; `mark` is the length of the simulator's trail before it."""

    item: AgendaItem
    subplan: Subplan
    mark: int
    seconds: float


class Progress:
    """The plan so far, as `segments`, and the state that it leads to."""

    def __init__(self, subproblems: Subproblems) -> None:
        self.subproblems, self.simulator = subproblems, subproblems.simulator
        self.problem, self.budget = subproblems.problem, subproblems.budget
        self.invariants = holding_in(self.problem.domain, self.simulator.facts)
        self.segments: list[PlanSegment] = []
        # For each sort of goal, how many are best taken together, and whether more have been tried.
        self._batches: dict[object, tuple[int, bool]] = {}
        self._clock = self._reported = time.monotonic()

    def reach_at_once(self, goal: Formula) -> bool:
        """Reach the goal with one call to the planner."""
        mark, goals = len(self.simulator.trail), tuple(units(self.problem, goal))
        if self.simulator.holds(goal):
            return True
        reached = self._record(AgendaItem(goals), self.subproblems.search_unscoped(goals), mark)
        self.subproblems.release()  # The next subgoal says for itself what is to be kept.
        return reached

    def reach(self, goal: Formula) -> bool:
        """Reach the goal piece by piece. After a dead end, start again with the goals like the one stuck."""
        goals = units(self.problem, goal)
        agenda = Agenda(self.subproblems.scopes, goals, self.subproblems.starting_points)
        groups: dict[object, int] = {}
        agenda.distances = self.subproblems.distances()
        goals.sort(key=lambda goal: agenda.distances.get(goal, 0))
        goals.sort(
            key=lambda goal: (agenda.rank(goal), groups.setdefault(agenda.likeness(goal), len(groups)))
        )
        start = len(self.segments)
        if self._reach_in_layers(agenda, goals):
            return True
        if self._reach_in_stages(agenda, goals):
            return True
        for _ in range(_PASSES):
            stuck = self._work_through(agenda, goals, start)
            self.subproblems.release()
            if stuck is None:
                return True
            self.budget.journal.note("dead end", f"no way to {stuck} was found")
            self.undo(len(self.segments) - start)
            alike = agenda.likeness(stuck)
            reordered = sorted(goals, key=lambda goal: (agenda.likeness(goal) != alike, goal != stuck))
            if reordered == goals:
                break
            goals = reordered
        return False

    def _reach_in_stages(self, agenda: Agenda, goals: list[Formula]) -> bool:
        """Where some conditions are urgent, reach those first. They need not last, unless they are goals."""
        if not (stages := self.subproblems.stages(goals)):
            return False
        start = len(self.segments)
        for stage in (*stages, goals):
            parts = [part for condition in stage for part in units(self.problem, condition)]
            stuck = self._work_through(agenda, list(dict.fromkeys(parts)), start)
            self.subproblems.release()
            if stuck is not None:
                self.budget.journal.note(
                    "dead end", f"with the urgent goals first, no way to {stuck} was found"
                )
                self.undo(len(self.segments) - start)
                return False
        return True

    def _reach_in_layers(self, agenda: Agenda, goals: list[Formula]) -> bool:
        """Where goals bar the way to one another for good, reach those first, in an order that is safe."""
        if not (barring := lasting(self.problem.domain, self.simulator.facts, goals, self.invariants)):
            return False
        from nsplan.planners.decompose.peeling import peeled

        if not (ordered := peeled(self.subproblems.scopes, barring, self.invariants)):
            return False
        start, reached = len(self.segments), True
        for goal in ordered:
            item = AgendaItem((goal,))
            if not (reached := self._take(item, clear_the_way=False) or self._merge(item, start)):
                break
        reached = reached and self._work_through(agenda, goals, start) is None
        self.subproblems.release()
        if not reached:
            self.budget.journal.note("dead end", "taking the goals in layers did not reach them all")
            self.undo(len(self.segments) - start)
        return reached

    def undo(self, count: int) -> None:
        if count:
            self.simulator.roll_back(self.segments[-count].mark)
            del self.segments[-count:]

    def _work_through(self, agenda: Agenda, goals: list[Formula], start: int) -> Formula | None:
        """Reach all the goals, or give the one that could not be reached."""
        items = order(self.problem, self.simulator.facts, goals, self.invariants)
        for family in agenda.families(items):
            self.budget.check()
            if len(family) > 1 and self._take_several(family, agenda.likeness(family[0].goals[0])):
                continue
            item = family.popleft()
            if not (
                self._take(item) or item.is_milestone or self._fetch(item, start) or self._merge(item, start)
            ):
                return item.goals[0]
        return None

    def _take(self, item: AgendaItem, clear_the_way: bool = True) -> bool:
        mark = len(self.simulator.trail)
        if all(map(self.simulator.holds, item.goals)):
            self.subproblems.protect(() if item.is_milestone else item.goals)
            return True
        if subplan := self.subproblems.reuse(item.goals):
            return self._record(item, subplan, mark)
        if clear_the_way:
            # Earlier subplans may have put new things in the way since the agenda was made.
            way = order(self.problem, self.simulator.facts, item.goals, ())
            if milestones := [other for other in way if other.is_milestone]:
                for milestone in milestones:
                    if not self._take(milestone, clear_the_way=False):
                        break
                return self._take(item, clear_the_way=False)
        if item.is_milestone:
            return self._record(item, self.subproblems.search(item.goals, _MILESTONE_SCOPES), mark)
        return self._record(item, self.subproblems.search(item.goals), mark)

    def _take_several(self, family: deque[AgendaItem], sort: object) -> bool:
        """Take the first few of a family together, if that needs fewer steps for each."""
        if self.simulator.holds(family[0].goals[0]) or not self.subproblems.allows_batches:
            return False
        goals = tuple(item.goals[0] for item in islice(family, _MAX_BATCH))
        size, is_settled = self._batches.get(sort, (1, False))
        mark = len(self.simulator.trail)
        if not is_settled and size < len(goals):
            best = float("inf")
            for count in range(size, len(goals) + 1):
                trial = self._find(goals[:count]) if self.subproblems.allows_batches else None
                self.simulator.roll_back(mark)
                if not trial or len(trial.steps) / count >= best:
                    is_settled = True
                    break
                size, best = count, len(trial.steps) / count
            self._batches[sort] = size, is_settled
        batch = goals[:size]
        if len(batch) == 1 or not self._record(AgendaItem(batch), self._find(batch), mark):
            return False
        for _ in batch:
            family.popleft()
        return True

    def _find(self, goals: Sequence[Formula]) -> Subplan | None:
        return self.subproblems.reuse(goals) or self.subproblems.search_briefly(goals)

    def _merge(self, item: AgendaItem, start: int) -> bool:
        """Undo the last few subplans, and look for their goals and this one together."""
        for count in _MERGED_SEGMENTS:
            if count > len(self.segments) - start:
                break
            mark = self.segments[-count].mark
            self.undo(count)
            item = AgendaItem((*self.subproblems.release_broken(), *item.goals))
            if self._record(item, self.subproblems.search(item.goals), mark):
                self.budget.journal.note(
                    "backtrack", f"merged {len(item.goals)} goals to get past a dead end"
                )
                return True
        return False

    def _fetch(self, item: AgendaItem, start: int) -> bool:
        """If something has run short for good, take the plan so far again, and fetch that on the way."""
        from nsplan.planners.decompose.shortage import shortage

        segments, subproblems = self.segments[start:], self.subproblems
        if not segments or not (short := shortage(self.simulator, item.goals, self.budget)):
            return False
        steps = [step for segment in segments for step in segment.subplan.steps]
        origins = dict(pair for segment in segments for pair in zip(*segment.subplan, strict=True))
        self.simulator.roll_back(mark := segments[0].mark)
        more = short.fetched(self.simulator, steps, self.budget)
        if len(more) > len(steps) and subproblems.take((), more) and (last := self._find(item.goals)):
            del self.segments[start:]
            self.budget.journal.note("backtrack", f"fetched earlier what {item.goals[0]} was short of")
            goals = (
                goal for segment in segments if not segment.item.is_milestone for goal in segment.item.goals
            )
            whole = Subplan(
                [*more, *last.steps], [*(origins.get(step, "fetch") for step in more), *last.origins]
            )
            return self._record(AgendaItem((*goals, *item.goals)), whole, mark)
        self.simulator.roll_back(mark)
        subproblems.take((), steps)
        return False

    def _record(self, item: AgendaItem, subplan: Subplan | None, mark: int) -> bool:
        if subplan is None:
            return False
        now = time.monotonic()
        self.segments.append(PlanSegment(item, subplan, mark, now - self._clock))
        self._clock = now
        report_progress(len(self.segments))
        if not item.is_milestone:
            self.subproblems.protect(item.goals)
        if now - self._reported > _REPORT_SECONDS:
            self._reported = now
            logger.info("decompose: %d subgoals reached", len(self.segments))
        return True
