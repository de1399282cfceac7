"""What a problem's rules ask of a schedule: deadlines, orderings, and limits that are resources."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest

from nsplan.analysis.schedules.accesses import number
from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Forall, Formula
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import TRUE, bind, conjuncts, normal_form
from nsplan.pddl.state.monitor import instances
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.scheduling.locks import order_uses
from nsplan.planners.scheduling.network import GAP, NEVER, Point, ticks
from nsplan.planners.scheduling.trace import Access, Trace

# Stands for the state before the first instant.
_OUTSET = -1
# An invariant with more instances than this is kept as a whole.
_MOST_INSTANCES = 50_000


@dataclass(eq=False)
class _Watch:
    """A rule, the variables that it reads, and its conditions' truth after each instant that writes one."""

    rule: Constraint
    variables: list[Atom]
    truths: list[tuple[int, tuple[bool, ...]]] = field(default_factory=list)


class Rules:
    """Made before the trace is closed, to which it adds a check for each condition that is awaited."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._simulator = trace, Simulator(trace.replayed)
        self._watches: list[_Watch] = []
        self.invariants: list[tuple[Formula, list[Atom]]] = []
        others = []
        for rule in trace.problem.constraints:
            if rule.meaning.is_invariant:
                whole = Forall(rule.variables, normal_form(rule.conditions[0]))
                self.invariants += [(part, self._read(part)) for part in self._parts(whole, _MOST_INSTANCES)]
            elif rule.conditions and not rule.meaning.is_final:
                others.append(rule)
        for rule in instances(replace(trace.problem, constraints=tuple(others))):
            checkpoint()
            self._watches.append(_Watch(rule, self._read(*map(normal_form, rule.conditions))))
        self._follow()
        for watch in self._watches:
            if watch.rule.meaning.is_awaited:
                self._await(watch)

    def order(self) -> None:
        """Keep the order of the changes that each other rule sees, and meet its times."""
        for watch in self._watches:
            meaning = watch.rule.meaning
            if not meaning.is_awaited:
                writes = self._writes(watch.variables)
                for (earlier, _), (later, _) in pairwise(writes):
                    self._trace.network.order(earlier, later)
                writers = {self._trace.network.ranks[point] // 2: point for point, _ in writes}
                if meaning.has_window:
                    self._hold(watch, writers)
                elif meaning.has_deadline:
                    self._respond(watch, writers)

    def keep(self, variables: list[Atom]) -> None:
        """What an invariant reads goes through the same states, taken together, as it did."""
        trace, changed, history = self._trace, dict[Atom, Hashable](), []
        for point, values in self._writes(variables):
            changed = {v: value for v, value in (changed | values).items() if value != trace.initial.get(v)}
            history.append(Access(point, point, writes=True, value=frozenset(changed.items())))
        order_uses(trace, history, frozenset())

    def _read(self, *conditions: Formula) -> list[Atom]:
        return sorted({variable for part in conditions for variable in self._trace.reader.of(part, {})})

    def _parts(self, condition: Formula, room: int) -> Iterator[Formula]:
        objects_of = self._trace.problem.objects_of
        for part in conjuncts(condition):
            variables = part.variables if isinstance(part, Forall) else ()
            count = math.prod(len(objects_of(types)) for _, types in variables)
            if isinstance(part, Forall) and count <= room:
                for binding in self._simulator.solutions(part.variables, TRUE, {}):
                    checkpoint()
                    yield from self._parts(bind(part.body, binding), room // count)
            else:
                yield part

    def _writes(self, variables: list[Atom]) -> list[tuple[Point, dict[Atom, Hashable]]]:
        found = defaultdict[Point, dict[Atom, Hashable]](dict)
        for variable in variables:
            for access in self._trace.histories.get(variable, ()):
                if access.writes:
                    found[access.first][variable] = access.value
        return sorted(found.items(), key=lambda entry: self._trace.network.ranks[entry[0]])

    def _follow(self) -> None:
        watchers = defaultdict[Atom, list[_Watch]](list)
        for watch in self._watches:
            self._look(watch, _OUTSET)
            for variable in watch.variables:
                watchers[variable].append(watch)
        for index, instant in enumerate(self._trace.instants if watchers else ()):
            checkpoint()
            written = list[Atom]()
            for writes in instant.writes:
                self._simulator.commit(writes)
                written += [*writes.truths(), *(number(change.term) for change in writes.numbers)]
            for watch in {watch for variable in written for watch in watchers[variable]}:
                self._look(watch, index)

    def _look(self, watch: _Watch, instant: int) -> None:
        watch.truths.append((instant, tuple(map(self._simulator.holds, watch.rule.conditions))))

    def _await(self, watch: _Watch) -> None:
        met = next((instant for instant, (holds,) in watch.truths if holds), _OUTSET)
        if met != _OUTSET:
            check = self._trace.add_check(normal_form(watch.rule.conditions[0]), met)
            for deadline in watch.rule.times:
                self._trace.network.confine(check, [(0, ticks(deadline) + GAP)])

    def _respond(self, watch: _Watch, writers: dict[int, Point]) -> None:
        network, allowed, asked = self._trace.network, ticks(watch.rule.times[0]), None
        for instant, (is_asked, is_answered) in watch.truths:
            if is_answered and asked is not None and instant in writers:
                if asked in writers:
                    network.order(writers[instant], writers[asked], -allowed)
                elif asked == _OUTSET:
                    network.confine(writers[instant], [(0, allowed)])
            if is_answered or (is_asked and asked is None):
                asked = None if is_answered else instant

    def _hold(self, watch: _Watch, writers: dict[int, Point]) -> None:
        """One stretch in which the condition holds covers the window: the last to begin before it."""
        trace, (opens, *closes) = self._trace, watch.rule.times
        changes = [now for before, now in pairwise([(0, (False,)), *watch.truths]) if before[1] != now[1]]
        stretches = list(zip_longest(*([instant for instant, _ in changes[n::2]] for n in (0, 1))))
        early = [s for s in stretches if s[0] == _OUTSET or trace.instants[s[0]].time <= opens]
        for begins, ends in (early[-1:] or stretches[:1]) if closes else stretches[-1:]:
            if begins in writers:
                trace.network.confine(writers[begins], [(0, ticks(opens))])
            if closes and ends in writers:
                trace.network.confine(writers[ends], [(ticks(closes[0]), NEVER)])
