"""Subproblems with durations: each goes to the agent that is free first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from heapq import nsmallest
from typing import NamedTuple

from nsplan.analysis.schedules.agents import likely_agents
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Problem, Step
from nsplan.pddl.model.formulas import Expression, objects_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.steps import binding_of
from nsplan.planners.decompose.numbers import Goals, NumericSubproblems
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan
from nsplan.planners.protocol import Planner

_AGENTS_TRIED = 3
# Where agents fail alone this much more often than they succeed, they are not interchangeable.
_PATIENCE = 6


class _AgentWork(NamedTuple):
    """`mark` is the length of the simulator's trail after it."""

    mark: int
    agent: str
    duration: float


class TeamSubproblems(NumericSubproblems):
    """A goal that names no agent is tried with one agent in sight, and then with all."""

    def __init__(
        self,
        problem: Problem,
        planner: Planner,
        exact: Planner | None,
        budget: Budget,
        durations: Mapping[str, Expression],
    ) -> None:
        super().__init__(problem, planner, exact, budget)
        self._durations = durations
        self._busy = dict.fromkeys(likely_agents(problem), 0.0)
        self._log: list[_AgentWork] = []
        self._lasted: dict[Step, float] = {}
        self._alone: str | None = None
        self._patience = _PATIENCE
        self._failures: Counter[str] = Counter()
        self._not_before = dict.fromkeys(self._busy, 0.0)

    def reuse(self, goals: Goals) -> Subplan | None:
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

    def _candidates(self, goals: Goals) -> list[str]:
        while self._log and self._log[-1].mark > len(self.simulator.trail):
            undone = self._log.pop()
            self._busy[undone.agent] -= undone.duration
        names_agent = any(name in self._busy for name in objects_in(And(tuple(goals))))
        if len(self._busy) < 2 or names_agent or self._patience <= 0:
            return []
        return nsmallest(_AGENTS_TRIED, self._busy, key=lambda a: max(self._busy[a], self._not_before[a]))

    def _assigned(
        self, find: Callable[[Goals], Subplan | None], goals: Goals, agent: str | None
    ) -> Subplan | None:
        self._alone = agent
        self._lasted.clear()
        # A goal that is always true brings the agent into the scope, and into the key for reuse.
        found = find([*goals, Atom("=", (agent, agent))] if agent else goals)
        self._alone = None
        if found and agent:
            self._patience += 1
            del self._failures[agent]
        for step in found.steps if found else ():
            for name in step.args:
                if name in self._busy:
                    self._log.append(_AgentWork(len(self.simulator.trail), name, self._lasted.get(step, 0)))
                    self._busy[name] += self._log[-1].duration
        return found

    def _apply(self, step: Step) -> bool:
        if step.name in self._durations:
            binding = binding_of(self.problem, step)
            duration = evaluate(self._durations[step.name], self.simulator.values, binding)
            if duration is None:
                return False
            self._lasted[step] = duration
        return super()._apply(step)

    def _within(self, scope: dict[str, None], goals: Goals) -> Problem:
        if self._alone:
            domain = self.problem.domain
            shown = {self._alone, *domain.constants, *domain.undeclared, *objects_in(And(tuple(goals)))}
            scope = {name: None for name in scope if name in shown or name not in self._busy}
        return super()._within(scope, goals)
