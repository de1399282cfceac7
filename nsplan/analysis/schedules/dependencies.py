"""Which steps of a plan must stay in order, for it to work however the others are interleaved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from nsplan.analysis.schedules.accesses import ReadSets, is_static, number
from nsplan.budget import checkpoint
from nsplan.pddl import And, Atom, Problem, Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.replay import Replay
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.state import State

# How a step touches a fact or a number. Steps that do so in the same way may run together, if it is shared.
_READ, _ADD, _DELETE, _SUM, _EXCLUSIVE = "read", "add", "delete", "sum", "exclusive"


@dataclass
class _CausalLink:
    """A stretch of the plan in which a fact keeps its truth, from its producer to its last user."""

    truth: bool
    producer: int | None = None
    users: list[int] = field(default_factory=list)
    earlier_users: Sequence[int] = ()


@dataclass
class _AccessGroup:
    """Consecutive steps that touch a fact or a number in the same way."""

    mode: str
    steps: list[int]
    earlier_steps: Sequence[int]


def orderings(problem: Problem, plan: Sequence[Step]) -> Iterator[tuple[int, int]]:
    """Pairs of positions in a valid plan, earlier first. They keep what a step reads as it was.

    They also keep the order of the changes that a constraint sees. Of two durative steps in a pair,
    the first is to end before the second starts; steps that no chain of pairs joins may overlap.
    """
    if problem.features <= {Feature.CONSTRAINTS}:
        # What each step sets, even where that is no change: in another order it might be one.
        writes = [point.writes.truths() for (point,) in Replay(State(problem), plan)]
        reader = ReadSets(problem, {atom for written in writes for atom in written})
        yield from _causal(reader, plan, writes)
        yield from _constrained(reader, writes)
    else:
        modes = _possible_writes(problem, plan)
        reader = ReadSets(problem, {atom for written in modes for atom in written})
        yield from _interfering(reader, plan, modes)
        yield from _constrained(reader, modes)


def _causal(
    reader: ReadSets, plan: Sequence[Step], writes: list[dict[Atom, bool]]
) -> Iterator[tuple[int, int]]:
    links: dict[Atom, _CausalLink] = {}

    def link_of(atom: Atom) -> _CausalLink:
        return links.get(atom) or links.setdefault(atom, _CausalLink(atom in reader.problem.init))

    for index, step in enumerate(plan):
        for link in map(link_of, reader.reads(step)):
            link.users.append(index)
            if link.producer is not None:
                yield link.producer, index
        for atom, truth in writes[index].items():
            if (link := link_of(atom)).truth != truth:
                link = links[atom] = _CausalLink(truth, index, [], link.users)
            link.users.append(index)
            yield from ((earlier, index) for earlier in link.earlier_users if earlier != index)


def _interfering(
    reader: ReadSets, plan: Sequence[Step], writes: list[dict[Atom, str]]
) -> Iterator[tuple[int, int]]:
    """PDDL 2.1's rule: what one step changes, another may at the same time neither read nor undo."""
    groups: dict[Atom, _AccessGroup] = {}
    for index, step in enumerate(plan):
        checkpoint()
        modes = writes[index] | {
            atom: _EXCLUSIVE if atom in writes[index] else _READ for atom in reader.reads(step)
        }
        earlier: set[int] = set()
        for atom, mode in modes.items():
            group = groups.get(atom)
            if group is None or group.mode != mode or mode == _EXCLUSIVE:
                group = groups[atom] = _AccessGroup(mode, [], group.steps if group else ())
            group.steps.append(index)
            earlier.update(group.earlier_steps)
        yield from ((other, index) for other in sorted(earlier))


def _constrained(reader: ReadSets, writes: Sequence[Iterable[Atom]]) -> Iterator[tuple[int, int]]:
    if not reader.problem.all_rules:
        return
    writers: defaultdict[Atom, list[int]] = defaultdict(list)
    for index, written in enumerate(writes):
        for atom in written:
            writers[atom].append(index)
    for watched in reader.watched():
        yield from pairwise(sorted({index for atom in watched for index in writers[atom]}))


def _possible_writes(problem: Problem, plan: Sequence[Step]) -> list[dict[Atom, str]]:
    """What each step may change at either of its ends, whichever of its conditional effects take place."""
    simulator, found = Simulator(problem), []
    effects = {
        name: [
            (effect, And(tuple(part for part in conjuncts(effect.condition) if is_static(problem, part))))
            for instant in problem.domain.instants(name)
            for effect in instant.effects
        ]
        for name in problem.domain.actions
    }
    for step in plan:
        checkpoint()
        binding, modes = binding_of(problem, step), dict[Atom, str]()
        for effect, condition in effects[step.name]:
            changes = [(atom, _ADD) for atom in effect.adds] + [(atom, _DELETE) for atom in effect.deletes]
            for kind, term, _ in effect.assignments:
                changes.append((number(term), _SUM if kind in ("increase", "decrease") else _EXCLUSIVE))
            cases = (
                [binding] if effect.is_plain else simulator.solutions(effect.variables, condition, binding)
            )
            for inner in cases:
                for pattern, mode in changes:
                    if modes.setdefault(atom := pattern.bind(inner), mode) != mode:
                        modes[atom] = _EXCLUSIVE
        found.append(modes)
    return found
