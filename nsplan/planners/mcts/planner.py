"""The MCTS planner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.domains import Example
from nsplan.errors import InputError
from nsplan.language.plans import PlanWriter
from nsplan.models import ModelLike
from nsplan.pddl import Plan, Problem, Step
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.mcts.graph import ROOT, SampleGraph, State, tree_search
from nsplan.planners.protocol import Planner, attempt, require_planners
from nsplan.planners.search.planner import Search
from nsplan.result import Result, Status, solved_by

# How many of the best sampled states the bridge planner starts from.
_BRIDGEHEADS = 3


class MCTS:
    """Samples plans from a model, merges their valid prefixes into a graph, and searches that graph.

    `rounds=1, bridge=False` is the published form. Steps have the origin `mcts` or `bridge`.

    Args:
        model: The model to sample from.
        samples: How many plans are sampled in a round.
        rounds: The most rounds. After one that fails, the model samples again from the best state.
        bridge: If no sample reaches the goal, this planner goes on from the best states. True stands
            for the in-process search.
        temperature: The model's sampling temperature.
        exploration: The weight of exploration in UCB1.
        seed: The seed of the first sample.
        max_tokens: The limit on each reply.
        examples: Worked examples for the prompt. By default, those of the domain's folder.
    """

    def __init__(
        self,
        model: ModelLike | None = None,
        samples: int = 5,
        *,
        rounds: int = 3,
        bridge: Planner | bool = True,
        temperature: float = 0.7,
        exploration: float = 1.0,
        seed: int = 0,
        max_tokens: int | None = None,
        examples: Sequence[Example] | None = None,
    ) -> None:
        if samples < 1 or rounds < 1:
            raise InputError("MCTS needs at least one sample and one round")
        if not isinstance(bridge, bool):
            require_planners(bridge)
        self._writer = PlanWriter(model, examples, max_tokens)
        self._bridge = Search() if bridge is True else bridge or None
        self.samples, self.rounds = samples, rounds
        self.temperature, self.exploration, self.seed = temperature, exploration, seed

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Sample plans and search among them, within the budget."""
        if Simulator(problem).holds(problem.goal):
            return solved_by("mcts", Plan())
        prefix: tuple[Step, ...] = ()
        for round_ in range(self.rounds):
            graph = SampleGraph(problem)
            seed = self.seed + round_ * self.samples
            for plan in self._writer.sample(problem, self.samples, self.temperature, seed, budget):
                graph.add(plan)
            if (path := tree_search(graph, self.exploration, budget)) is not None:
                budget.journal.note("mcts", "the samples reach the goal", graph.links(path))
                return solved_by("mcts", Plan(prefix + path))
            paths = graph.paths()
            # The start comes last: the point is to use what the model got right.
            ranked = sorted(paths, key=lambda state: (state == ROOT, graph.unmet[state], -len(paths[state])))
            if bridged := self._bridged(graph, ranked[:_BRIDGEHEADS], paths, budget):
                budget.journal.note("mcts", "search goes on from a sampled state", graph.links(bridged[0]))
                sampled, rest = prefix + bridged[0], bridged[1]
                origins = ("mcts",) * len(sampled) + ("bridge",) * len(rest)
                return Result(Status.SOLVED, Plan(sampled + rest), origins=origins)
            budget.journal.note("mcts", "no sample reaches the goal", graph.links(()))
            if graph.unmet[ranked[0]] <= graph.unmet[ROOT]:
                prefix += paths[ranked[0]]
                problem = replace(problem, init=graph.facts(ranked[0]))
        return Result(Status.GAVE_UP, message="no sampled plan led to the goal")

    def _bridged(
        self, graph: SampleGraph, states: list[State], paths: dict[State, tuple[Step, ...]], budget: Budget
    ) -> tuple[tuple[Step, ...], Plan] | None:
        """The shortest of the plans that go to one of these states and on from there."""
        found: list[tuple[tuple[Step, ...], Plan]] = []
        for state in states:
            if self._bridge and not (found and state == ROOT):
                result = attempt(self._bridge, replace(graph.problem, init=graph.facts(state)), budget)
                if result.plan is not None:
                    found.append((paths[state], result.plan))
        return min(found, key=lambda parts: len(parts[0]) + len(parts[1]), default=None)
