"""A planner that spreads the work over a team."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nsplan.analysis.schedules.agents import agents_of
from nsplan.analysis.structure.invariants import holding_in
from nsplan.analysis.structure.ordering import order
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Feature, Formula, Plan, Problem
from nsplan.planners.combining.default import default_planner
from nsplan.planners.combining.sequential import Sequential
from nsplan.planners.decompose.agenda import units
from nsplan.planners.decompose.numbers import NumericSubproblems
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan
from nsplan.planners.protocol import attempt
from nsplan.planners.search.planner import Search
from nsplan.result import Result, Status, Subgoal
from nsplan.rewriting.rules import without_rules

# An agent that cannot do a job with the objects near it leaves the job to the next.
_SCOPES_ALONE = 3


class Job(NamedTuple):
    """A piece of work for `Share`.

    Attributes:
        goals: Conditions for one agent to reach, one after another.
        agent: Who does it. By default, whoever has done least.
    """

    goals: Sequence[Formula]
    agent: str | None = None


class Share:
    """Gives each part of the goal to the agent that has done least and can do it alone, else to the team.

    After a dead end the default planner takes the whole problem, and a `fallback` event says so.

    Args:
        agents: Types or objects.
        jobs: Replace the parts that are derived from the goal.
    """

    features = frozenset(Feature)

    def __init__(self, agents: str | Iterable[str], jobs: Iterable[Job] | None = None) -> None:
        self.agents = agents if isinstance(agents, str) else list(agents)
        self.jobs = None if jobs is None else list(jobs)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Share the jobs out and plan each, within the budget."""
        if Feature.TIME in problem.features:
            result = attempt(Sequential(self), problem, budget)
            return _unshared(problem, budget) if result.status == Status.GAVE_UP else result
        rewrite = without_rules(problem)
        return rewrite.back(self._shared(rewrite.problem, budget))

    def _shared(self, problem: Problem, budget: Budget) -> Result:
        team = _SharedSubproblems(problem, agents_of(problem, self.agents), budget)
        subgoals: list[Subgoal] = []
        origins: list[str] = []
        for job in self.jobs or _jobs(team):
            if (done := team.do(job)) is None:
                break
            goal = job.goals[-1] if self.jobs else And(tuple(job.goals))
            subgoals.append(Subgoal(goal, Plan(done.steps), "+".join(dict.fromkeys(done.origins))))
            origins += done.origins
        if not team.simulator.holds(problem.goal):
            return _unshared(problem, budget)
        plan = Plan(step for subgoal in subgoals for step in subgoal.plan)
        return Result(Status.SOLVED, plan, origins=tuple(origins), subgoals=tuple(subgoals))


def _unshared(problem: Problem, budget: Budget) -> Result:
    budget.journal.note("fallback", "the work could not be shared; planning for the whole goal at once")
    return attempt(default_planner(), problem, budget)


def _jobs(team: _SharedSubproblems) -> list[Job]:
    """The goal in a workable order, with the parts about one object together."""
    problem, facts = team.problem, team.simulator.facts
    items = order(problem, facts, units(problem, problem.goal), holding_in(problem.domain, facts))
    groups: dict[object, list[Formula]] = {}
    for goal in (goal for item in items if not item.is_milestone for goal in item.goals):
        groups.setdefault(goal.args[:1] if isinstance(goal, Atom) else goal, []).append(goal)
    # Where an agent is to end up comes last.
    keys = sorted(groups, key=lambda key: isinstance(key, tuple) and not team.load.keys().isdisjoint(key))
    return [Job([And(tuple(groups[key]))]) for key in keys]


class _SharedSubproblems(NumericSubproblems):
    """Subproblems in which one agent is in sight. `load` counts each agent's steps so far."""

    def __init__(self, problem: Problem, agents: list[str], budget: Budget) -> None:
        super().__init__(problem, Search(), None, budget)
        self.load = Counter(dict.fromkeys(agents, 0))
        self._wanted, self._alone = set(units(problem, problem.goal)), ""

    def do(self, job: Job) -> Subplan | None:
        mark = len(self.simulator.trail)
        for agent in [job.agent] if job.agent else [*sorted(self.load, key=self.load.__getitem__), ""]:
            self.budget.check()
            if (done := self._attempt(job, agent)) is not None:
                self.load.update(arg for step in done.steps for arg in step.args if arg in self.load)
                self.protect([goal for goal in units(self.problem, job.goals[-1]) if goal in self._wanted])
                return done
            self.simulator.roll_back(mark)
        return None

    def _attempt(self, job: Job, agent: str) -> Subplan | None:
        self._alone, done = agent, Subplan([], [])
        for goal in job.goals:
            goals = units(self.problem, goal)
            if agent:
                # A goal that is always true brings the agent into the scope, and into the key for reuse.
                goals.append(Atom("=", (agent, agent)))
            if not self.simulator.holds(goal):
                tries = _SCOPES_ALONE if agent and not job.agent else ALL_SCOPES
                if not (found := self.reuse(goals) or self.search(goals, tries)):
                    return None
                done = Subplan([*done.steps, *found.steps], [*done.origins, *found.origins])
        return done

    def _within(self, scope: dict[str, None], goals: Sequence[Formula]) -> Problem:
        others = self.load.keys() - {self._alone} if self._alone else set()
        named = {arg for goal in goals if isinstance(goal, Atom) for arg in goal.args}
        return super()._within({name: None for name in scope if name in named or name not in others}, goals)
