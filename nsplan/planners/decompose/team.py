"""Subproblems with durations: urgent goals come first, and each goes to the agent that is free first.

The agents are the objects of the type of which most actions take exactly one. A goal that no agent reaches
alone goes to the team. For an urgent goal, or where goals are few, several agents plan it, and the one that
would end first takes it. The choice is greedy, so the makespan is not the least possible.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from heapq import nsmallest

from nsplan.analysis.schedules.agents import likely_teams
from nsplan.analysis.schedules.relaxed_times import arrivals, ground_events
from nsplan.analysis.schedules.urgency import Stages, orders
from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Formula, Problem
from nsplan.pddl.model.formulas import objects_in
from nsplan.planners.decompose.agenda import units
from nsplan.planners.decompose.balanced import BalancedSubproblems
from nsplan.planners.decompose.numbers import Goals
from nsplan.planners.decompose.scope import Scopes
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan
from nsplan.planners.protocol import Planner
from nsplan.rewriting.untimed import UntimedProblem

_AGENTS_TRIED = 3
# Agents are compared for urgent goals, up to a number, and for all goals if those are few.
_AGENTS_COMPARED, _MAX_COMPARED, _FEW_GOALS = 10, 40, 12
_BRIEF_SCOPES = 5
# Where agents fail alone this much more often than they succeed, they are not interchangeable.
_PATIENCE = 6


class TeamSubproblems(BalancedSubproblems):
    """A goal that names no agent is tried with one agent in sight, and then with all."""

    def __init__(self, problem: Problem, planner: Planner, exact: Planner | None, budget: Budget) -> None:
        super().__init__(problem, planner, exact, budget)
        self._agents, self._busy = dict.fromkeys(team := _team(problem, self.scopes)), self.machines.load
        if _is_mobile(team, self.scopes):
            self.machines.set_aside(team)
        self._stages = problem.stages if isinstance(problem, UntimedProblem) else ()
        self._compared: set[Formula] = set()
        self._alone: str | None = None
        self._patience = _PATIENCE
        self._failures: Counter[str] = Counter()
        self._not_before = dict.fromkeys(self._agents, 0.0)

    def distances(self) -> Mapping[Formula, float]:
        """Cargo that is under way holds room, and is finished before other cargo needs that room."""
        if len(self._goals_of) < 2 or not any(map(self._borrowing.lends_to, self._goals_of)):
            return {}
        if _is_mobile(list(self._agents), self.scopes):
            return {}  # Their routes matter more.
        with suppress(TooLarge):
            reached = arrivals(self.timed, ground_events(self.timed, self.budget))
            return {fact: arrival.time for fact, arrival in reached.items()}
        return {}

    def stages(self, goals: Sequence[Formula]) -> Stages:
        stages = orders(self.timed, goals, self.budget)[0] if self._stages is None else self._stages
        conditions = [condition for stage in stages for condition in stage]
        parts = {part for condition in conditions for part in units(self.problem, condition)}
        joint = {part for each in conditions if isinstance(each, And) for part in units(self.problem, each)}
        self._passing = set(conditions) - joint - set(goals)
        self._compared = parts if len(parts) <= _MAX_COMPARED else set(conditions[:_MAX_COMPARED])
        self._compared |= set(goals) if len(goals) <= _FEW_GOALS else set()
        return stages

    def reuse(self, goals: Goals) -> Subplan | None:
        if self._compared.issuperset(goals) and (found := self._by_quickest(goals)):
            return found
        return self._assigned(super().reuse, goals, next(iter(self._candidates(goals)), None))

    def search(self, goals: Goals, tries: int = ALL_SCOPES) -> Subplan | None:
        find = partial(super().search, tries=tries)
        candidates = self._candidates(goals)
        for rank, agent in enumerate(candidates):
            before = self._busy[agent]
            if found := self._assigned(find, goals, agent):
                for failed in candidates[:rank]:
                    self._pass_over(failed, self._busy[agent], self._busy[agent] - before)
                return found
            self._patience -= 1
        return self._assigned(find, goals, None)

    def _by_quickest(self, goals: Goals) -> Subplan | None:
        """Each agent tries, and the one that would end first takes it: a near one may beat an idle one."""
        reuse, search = super().reuse, super().search
        mark, offers = len(self.simulator.trail), []
        for agent in self._candidates(goals, _AGENTS_COMPARED):
            found = self._assigned(lambda own: reuse(own) or search(own, _BRIEF_SCOPES), goals, agent)
            if found:
                offers.append((self._busy[agent], found))
            else:
                self._patience -= 1
            self.simulator.roll_back(mark)
            self._forget_undone()
        if not offers:
            return None
        best = min(offers, key=lambda offer: offer[0])[1]
        self.take((), best.steps)
        self._book(best.steps)
        return best

    def _pass_over(self, agent: str, until: float, pause: float) -> None:
        """An agent that keeps failing where others succeed is asked ever more seldom."""
        self._not_before[agent] = until + pause * (2 ** self._failures[agent] - 1)
        self._failures[agent] += 1

    def starting_points(self) -> Iterator[str]:
        if candidates := self._candidates(()):
            agent = candidates[0]
            for predicate, rows in self.scopes.facts_of(agent, min_arity=2):
                if predicate in self.problem.domain.fluents:
                    yield from (name for row in rows for name in row if name != agent)

    def _candidates(self, goals: Goals, count: int = _AGENTS_TRIED) -> list[str]:
        self._forget_undone()
        names_agent = any(name in self._agents for name in objects_in(And(tuple(goals))))
        if len(self._agents) < 2 or names_agent or self._patience <= 0:
            return []
        return nsmallest(count, self._agents, key=lambda a: max(self._busy[a], self._not_before[a]))

    def _assigned(
        self, find: Callable[[Goals], Subplan | None], goals: Goals, agent: str | None
    ) -> Subplan | None:
        self._alone, mark = agent, len(self.simulator.trail)
        self._lasted.clear()
        # A goal that is always true brings the agent into the scope, and into the key for reuse.
        found = find([*goals, Atom("=", (agent, agent))] if agent else goals)
        self._alone = None
        if found and agent:
            self._patience += 1
            del self._failures[agent]
        if found:
            self._book((found := self._spread(goals, found, mark)).steps)
        return found

    def _within(self, scope: dict[str, None], goals: Goals) -> Problem:
        if self._alone:
            domain = self.problem.domain
            shown = {self._alone, *domain.constants, *domain.undeclared, *objects_in(And(tuple(goals)))}
            scope = {name: None for name in scope if name in shown or name not in self._agents}
        return super()._within(scope, goals)


def _team(problem: Problem, scopes: Scopes) -> list[str]:
    """The likeliest agents. If the goal is about those, they are cargo, and others may move it about."""
    goals, teams = [objects_in(goal) for goal in units(problem, problem.goal)], likely_teams(problem)
    for rank, team in enumerate(teams):
        members = set(team)
        is_cargo = 2 * sum(not members.isdisjoint(named) for named in goals) > len(goals)
        if rank == 0 and not is_cargo:
            return team
        if not is_cargo and _is_mobile(team, scopes):
            return team
    return []


def _is_mobile(team: list[str], scopes: Scopes) -> bool:
    """Whether each is somewhere: the first argument of a changing fact about two objects."""
    domain = scopes.problem.domain
    places = [name for name in domain.fluents if len(domain.predicates.get(name, ())) == 2]
    return bool(team) and all(any(scopes.facts.index(p, (0,)).get((name,)) for p in places) for name in team)
