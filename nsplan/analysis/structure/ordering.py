"""Orders goals so that reaching one does not mean undoing an earlier one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nsplan.analysis.structure.invariants import Invariant
from nsplan.analysis.structure.landmarks import ANY, achievers, landmarks
from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Domain, Formula, Problem
from nsplan.pddl.state.database import Facts, Row

# Goals that each must precede the other are reached together, unless there are more than this.
_MAX_MERGED = 4

Graph = dict[Formula, list[Formula]]


class AgendaItem(NamedTuple):
    """Goals to reach together. A milestone only clears the way for later ones, and need not last."""

    goals: tuple[Formula, ...]
    is_milestone: bool = False
    is_free: bool = False


class MutexIndex:
    """Finds the atoms, among some, that cannot be true together with a given pattern."""

    def __init__(self, invariants: Sequence[Invariant], atoms: Iterable[Atom]) -> None:
        self._invariants: defaultdict[str, list[tuple[int, Invariant]]] = defaultdict(list)
        for index, invariant in enumerate(invariants):
            for predicate in invariant.positions:
                self._invariants[predicate].append((index, invariant))
        self._members: dict[tuple[int, Row], Atom] = {
            (index, invariant.key(atom)): atom
            for atom in atoms
            for index, invariant in self._invariants[atom.predicate]
        }

    def of(self, pattern: Atom) -> Iterator[Atom]:
        for index, invariant in self._invariants[pattern.predicate]:
            atom = self._members.get((index, invariant.key(pattern)))
            if atom and (
                atom.predicate != pattern.predicate
                or any(
                    mine not in (ANY, theirs) for mine, theirs in zip(pattern.args, atom.args, strict=True)
                )
            ):
                yield atom


def order(
    problem: Problem, facts: Facts, goals: Sequence[Formula], invariants: Sequence[Invariant]
) -> list[AgendaItem]:
    """The goals and the milestones on the way. Where nothing speaks against it, the given order stays."""
    wanted = set(goals)
    exclusions = MutexIndex(invariants, (goal for goal in goals if isinstance(goal, Atom)))
    earlier: Graph = {goal: [] for goal in goals}
    milestones = set()
    constrained: set[Formula] = set()
    waiting = [goal for goal in goals if isinstance(goal, Atom)]
    for atom in waiting:
        required, deleted = landmarks(problem, facts, atom)
        undone = [goal for pattern in required for goal in exclusions.of(pattern)]
        for goal in (*undone, *(pattern for pattern in deleted if pattern in wanted)):
            if goal != atom:
                earlier[goal].append(atom)
                if atom in wanted:
                    constrained.update((atom, goal))
        if atom in facts:
            continue
        for pattern in required:
            if ANY in pattern.args:
                continue
            # A fact that waits on another of its own kind starts a chain, such as digging into a stack.
            if pattern.predicate == atom.predicate:
                milestones.add(atom)
            if pattern not in facts:
                earlier[atom].append(pattern)
                if pattern not in earlier:
                    earlier[pattern] = []
                    waiting.append(pattern)
                if pattern in wanted:
                    constrained.update((atom, pattern))
    items = []
    for group in _groups(earlier):
        if together := [node for node in group if node in wanted]:
            batches = [together] if len(together) <= _MAX_MERGED else [[goal] for goal in together]
            is_free = not milestones and constrained.isdisjoint(together)
            items += [AgendaItem(tuple(batch), is_free=is_free and len(group) == 1) for batch in batches]
        else:
            items += [AgendaItem((node,), is_milestone=True) for node in group if node in milestones]
    return items


def _groups(earlier: Graph) -> Iterable[list[Formula]]:
    """Depth first, so that the way to a goal is cleared just before it; a cycle becomes one group."""
    position: dict[Formula, int] = {}
    entered = set()
    for root in earlier:
        stack = [] if root in entered else [(root, iter(earlier[root]))]
        entered.add(root)
        while stack:
            node = next((node for node in stack[-1][1] if node not in entered), None)
            if node is None:
                position[stack.pop()[0]] = len(position)
            else:
                entered.add(node)
                stack.append((node, iter(earlier[node])))
    if all(position[before] <= position[node] for node in earlier for before in earlier[node]):
        return ([node] for node in position)
    import networkx as nx  # Slow to import, so only a cyclic order pays for it.

    graph: nx.DiGraph[Formula] = nx.DiGraph()
    graph.add_nodes_from(earlier)
    graph.add_edges_from((node, before) for node in earlier for before in earlier[node])
    components = nx.strongly_connected_components(graph)
    groups = [sorted(component, key=position.__getitem__) for component in components]
    return sorted(groups, key=lambda group: position[group[-1]])


def serves(domain: Domain, predicates: set[str]) -> dict[str, int]:
    """For each predicate, how many of the others need it without being needed by it."""
    needs = {}
    for predicate in predicates:
        found: set[str] = set()
        waiting = [predicate]
        while waiting:
            checkpoint()
            ways = achievers(domain)[waiting.pop()]
            new = {atom.predicate for way in ways for atom in way.operator.required} - found
            found |= new
            waiting += new
        needs[predicate] = found
    return {
        name: len([other for other in predicates if name in needs[other] and other not in needs[name]])
        for name in predicates
    }


def lasting(
    domain: Domain, facts: Facts, goals: Sequence[Formula], invariants: Sequence[Invariant]
) -> list[Atom]:
    """The open goals that nothing deletes and that exclude other facts, which they thus bar for good."""
    barring = {name for invariant in invariants if len(invariant.parts) > 1 for name in invariant.positions}
    barring -= {atom.predicate for effect in domain.effects for atom in effect.deletes}
    return [g for g in goals if isinstance(g, Atom) and g.predicate in barring and g not in facts]
