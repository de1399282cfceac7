"""Counters that are spelled with objects: a step swaps one level's fact for that of the next.

The levels that a step names depend on the order, so they are chosen again once that is known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from nsplan.analysis.schedules.accesses import is_static
from nsplan.pddl import And, Atom, Formula, Problem
from nsplan.pddl.model.formulas import bind, conjuncts, literals
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.scheduling.counters import Count, share_counter
from nsplan.planners.scheduling.network import Holding, Point, Resource, task_of
from nsplan.planners.scheduling.trace import Trace


class _Swap(NamedTuple):
    """An action deletes `old` and adds `new`, which differ in one place. `link` relates the two levels."""

    old: Atom
    new: Atom
    place: int
    link: Formula
    ends: tuple[int, int]


class Move(NamedTuple):
    """A step's swap: which of its arguments are the two levels, and the level that follows each."""

    first: Point
    last: Point
    arguments: tuple[int, int]
    successors: dict[str, str]


class Ladder(NamedTuple):
    start: str
    moves: list[Move]

    def rename(self, trace: Trace, starts: Sequence[int], arguments: list[list[str]]) -> None:
        level = self.start
        for move in sorted(self.moves, key=lambda move: trace.network.time(move.first, starts)):
            row, (old, new) = arguments[task_of(move.first)], move.arguments
            row[old], row[new] = level, move.successors.get(level, level)
            level = row[new]


def share_levels(trace: Trace) -> list[Ladder]:
    """Add each such counter as a resource, and take its facts out of the trace's histories."""
    ladders = []
    for (pattern, place), moves in _moves(trace).items():
        moves.sort(key=lambda move: trace.network.ranks[move.first])
        start = trace.steps[task_of(moves[0].first)].args[moves[0].arguments[0]]
        heights = _heights(start, moves)
        facts = [Atom(pattern.predicate, (*pattern.args[:place], h, *pattern.args[place:])) for h in heights]
        touching = {task_of(access.first) for fact in facts for access in trace.histories.get(fact, ())}
        if touching != {task_of(move.first) for move in moves} or sum(f in trace.initial for f in facts) != 1:
            continue
        counts = [count for move in moves if (count := _count(move, heights))]
        is_brief = all(move.first == move.last for move in moves)
        lock = Resource(1, [Holding(move.first, move.last) for move in moves], is_brief)
        # Steps that each fit one level alone, as a job's stages do, leave nothing to choose.
        is_counter = len(counts) == len(moves) and any(len(move.successors) > 1 for move in moves)
        if is_counter and trace.network.is_feasible(lock) and share_counter(trace, counts):
            trace.network.share(lock)
            ladders.append(Ladder(start, moves))
            for fact in facts:
                trace.histories.pop(fact, None)
    return ladders


def _moves(trace: Trace) -> dict[tuple[Atom, int], list[Move]]:
    problem, statics = trace.problem, Simulator(trace.problem)
    swaps = {name: list(_swaps(problem, name)) for name in {step.name for step in trace.steps}}
    tables: dict[tuple[_Swap, Formula], dict[str, str]] = {}
    found = defaultdict[tuple[Atom, int], list[Move]](list)
    for task, step in enumerate(trace.steps):
        for swap in swaps[step.name]:
            binding, parameters = binding_of(problem, step), problem.domain.actions[step.name].parameters
            old, new = swap.old.args[swap.place], swap.new.args[swap.place]
            link = bind(swap.link, {name: value for name, value in binding.items() if name not in (old, new)})
            if (swap, link) not in tables:
                rows = list(statics.solutions(tuple(p for p in parameters if p.name in (old, new)), link, {}))
                table = {row[old]: row[new] for row in rows}
                tables[swap, link] = table if len(table) == len(rows) else {}
            names, args = [parameter.name for parameter in parameters], swap.old.bind(binding).args
            pattern = Atom(swap.old.predicate, args[: swap.place] + args[swap.place + 1 :])
            first, last = (2 * task + end for end in swap.ends)
            move = Move(first, last, (names.index(old), names.index(new)), tables[swap, link])
            found[pattern, swap.place].append(move)
    return found


def _swaps(problem: Problem, name: str) -> Iterator[_Swap]:
    """Those whose two levels the action uses for nothing else."""
    instants, durative = problem.domain.instants(name), problem.domain.durative_actions.get(name)
    parts = [(end, part) for end, instant in enumerate(instants) for part in conjuncts(instant.precondition)]
    parts += [(end, part) for part in (conjuncts(durative.invariant) if durative else ()) for end in (0, 1)]
    effects = [(end, effect) for end, instant in enumerate(instants) for effect in instant.effects]
    statics = [part for _, part in parts if is_static(problem, part)]
    deletes = [(end, atom) for end, effect in effects for atom in effect.deletes]
    adds = [(end, atom) for end, effect in effects for atom in effect.adds]
    reads = [(end, atom) for end, part in parts if part not in statics for atom, _ in literals(part)]
    numbers = str([durative and durative.duration, *(effect.assignments for _, effect in effects)])
    for (_, old), (_, new) in product(deletes, adds):
        places = [n for n, (a, b) in enumerate(zip(old.args, new.args, strict=False)) if a != b]
        if old.predicate != new.predicate or len(places) != 1:
            continue
        levels = {old.args[places[0]], new.args[places[0]]}
        link = [part for part in statics if any(levels.intersection(a.args) for a, _ in literals(part))]
        writes = [(end, atom) for end, atom in deletes + adds if levels.intersection(atom.args)]
        tests = [(end, atom) for end, atom in reads if levels.intersection(atom.args)]
        is_free = all(level.startswith("?") and repr(level) not in numbers for level in levels)
        if link and is_free and len(writes) == 2 and {atom for _, atom in tests} == {old}:
            ends = [end for end, _ in writes + tests]
            yield _Swap(old, new, places[0], And(tuple(link)), (min(ends), max(ends)))


def _heights(start: str, moves: list[Move]) -> dict[str, int]:
    """The levels on a line, on which the first move goes down."""
    down = dict(moves[0].successors)
    for table in {id(move.successors): move.successors for move in moves}.values():
        if any(down.get(new) == old for old, new in table.items()):
            down |= {new: old for old, new in table.items()}
        elif any(down.get(old) == new for old, new in table.items()):
            down |= table
    heights = {start: 0}
    for table, step in ((down, -1), ({new: old for old, new in down.items()}, 1)):
        level = start
        while level in table and table[level] not in heights:
            heights[table[level]] = heights[level] + step
            level = table[level]
    return heights


def _count(move: Move, heights: dict[str, int]) -> Count | None:
    """None unless it moves equally far from each of a run of levels."""
    pairs = [(heights[old], heights.get(new)) for old, new in move.successors.items() if old in heights]
    deltas, sources = {None if new is None else new - old for old, new in pairs}, [old for old, _ in pairs]
    if len(deltas) != 1 or not (delta := deltas.pop()) or max(sources) - min(sources) >= len(sources):
        return None
    return Count(move.last, delta, min(sources), max(sources))
