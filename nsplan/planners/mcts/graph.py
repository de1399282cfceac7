"""The graph of the states that sampled plans pass through, and the tree search over it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.events import SampledStep
from nsplan.pddl import Atom, Problem, Step
from nsplan.pddl.model.steps import resolve
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import has_cost

# A state, as the facts in which it differs from the initial one.
State = frozenset[tuple[str, tuple[str, ...]]]
ROOT: State = frozenset()


@dataclass
class SampleEdge:
    target: State
    weight: float = 0.0


class SampleGraph:
    """Plans that reach the same state by different ways meet there, and can finish one another."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._simulator = Simulator(problem)
        self.edges: dict[State, dict[Step, SampleEdge]] = {ROOT: {}}
        self.unmet = {ROOT: len(self._simulator.unmet(problem.goal))}

    def add(self, plan: Iterable[tuple[Step, float]]) -> None:
        """Add the plan up to its first step that cannot run."""
        simulator, state = self._simulator, ROOT
        simulator.roll_back(0)
        for written, weight in plan:
            mark = len(simulator.trail)
            try:
                step = resolve(self.problem, written)
            except InputError:
                break
            if not has_cost(self.problem, step) or not simulator.apply(step):
                break
            target = state
            for predicate, args, _ in simulator.trail[mark:]:
                target ^= {(predicate, args)}
            if target not in self.edges:
                self.edges[target] = {}
                self.unmet[target] = len(simulator.unmet(self.problem.goal))
            self.edges[state].setdefault(step, SampleEdge(target)).weight += weight
            state = target

    def facts(self, state: State) -> frozenset[Atom]:
        return self.problem.init ^ {Atom(*fact) for fact in state}

    def links(self, path: Iterable[Step]) -> tuple[SampledStep, ...]:
        """The edges, with those of this path marked."""
        numbers, taken, state = {state: n for n, state in enumerate(self.paths())}, set(), ROOT
        for step in path:
            taken.add((state, step))
            state = self.edges[state][step].target
        return tuple(
            SampledStep(number, numbers[edge.target], str(step), (source, step) in taken)
            for source, number in numbers.items()
            for step, edge in self.edges[source].items()
        )

    def paths(self) -> dict[State, tuple[Step, ...]]:
        """A shortest way to each state."""
        found: dict[State, tuple[Step, ...]] = {ROOT: ()}
        queue = [ROOT]
        for state in queue:
            for step, edge in self.edges[state].items():
                if edge.target not in found:
                    found[edge.target] = (*found[state], step)
                    queue.append(edge.target)
        return found


@dataclass
class _TreeNode:
    state: State
    path: tuple[Step, ...]
    children: list[_TreeNode] | None = None
    visits: int = 0
    reward: float = 0.0
    is_exhausted: bool = False


def tree_search(graph: SampleGraph, exploration: float, budget: Budget) -> tuple[Step, ...] | None:
    """UCB1 with rollouts along the heaviest edges. It runs until every state is in the tree."""
    root, in_tree = _TreeNode(ROOT, ()), {ROOT}
    best: tuple[Step, ...] | None = None
    while not root.is_exhausted:
        budget.check()
        branch = [root]
        while children := [child for child in branch[-1].children or () if not child.is_exhausted]:
            parent_visits = branch[-1].visits
            branch.append(max(children, key=lambda child: _ucb1(child, parent_visits, exploration)))
        leaf = branch[-1]
        leaf.children = []
        for step, edge in graph.edges[leaf.state].items():
            if graph.unmet[leaf.state] and edge.target not in in_tree:
                in_tree.add(edge.target)
                leaf.children.append(_TreeNode(edge.target, (*leaf.path, step)))
        rollout = list(_rollout(graph, leaf.state))
        reached = not graph.unmet[rollout[-1][1] if rollout else leaf.state]
        if reached and (best is None or len(leaf.path) + len(rollout) < len(best)):
            best = (*leaf.path, *(step for step, _ in rollout))
        reward = 1 / (1 + len(rollout)) if reached else 0
        for node in reversed(branch):
            node.visits += 1
            node.reward += reward
            node.is_exhausted = all(child.is_exhausted for child in node.children or ())
    return best


def _ucb1(node: _TreeNode, parent_visits: int, exploration: float) -> float:
    if not node.visits:
        return math.inf
    return node.reward / node.visits + exploration * math.sqrt(2 * math.log(parent_visits) / node.visits)


def _rollout(graph: SampleGraph, state: State) -> Iterator[tuple[Step, State]]:
    seen = {state}
    while graph.unmet[state]:
        options = [(step, edge) for step, edge in graph.edges[state].items() if edge.target not in seen]
        if not options:
            return
        step, edge = max(options, key=lambda option: option[1].weight)
        state = edge.target
        seen.add(state)
        yield step, state
