"""The steps of a plan that are not mere travel, in a form that is quick to reorder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from nsplan.pddl import Atom, Step
from nsplan.pddl.model.formulas import literals
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.planners.costs import has_cost, objective
from nsplan.planners.improve.tours.effort import Effort
from nsplan.planners.improve.tours.roads import Roads
from nsplan.planners.improve.tours.shapes import Shift, owner, shapes

_WORK_PER_CHORE = 30


class Chore(NamedTuple):
    """A state's bits are the facts that differ from the start. A chore needs `state & reads == wants`.

    `stops` say where travellers must be. `turns` give the level of `counter` after it, by the one before.
    """

    step: Step | None
    stops: Mapping[Atom, str]
    cost: float = 0
    reads: int = 0
    wants: int = 0
    writes: int = 0
    sets: int = 0
    counter: Atom | None = None
    turns: Mapping[str, str] = {}


class Chores:
    """Makes chores of steps that start in `state`, which must not change meanwhile."""

    def __init__(self, state: Evaluator, steps: Sequence[Step], roads: Roads, effort: Effort) -> None:
        self._state, self._problem, self._roads, self._effort = state, state.problem, roads, effort
        self._shapes = shapes(state.problem.domain)
        self._bits: dict[Atom, int] = {}
        self._made: dict[Step, Chore | None] = {}
        self._turns: dict[tuple[str, ...], dict[str, str]] = {}
        self.places = self._free_travellers(steps)
        turns = [shape.turn for shape in self._shapes.values() if shape.turn]
        self.levels = self._single_values({turn.old.predicate: turn.position for turn in turns})

    def _single_values(self, positions: Mapping[str, int]) -> dict[Atom, str]:
        tables = self._state.facts.tables
        self._effort.spend(sum(len(tables[predicate]) for predicate in positions))
        pairs = [(owner(Atom(p, row), at), row[at]) for p, at in positions.items() for row in tables[p]]
        counts = Counter(name for name, _ in pairs)
        return {name: value for name, value in pairs if counts[name] == 1}

    def _free_travellers(self, steps: Sequence[Step]) -> dict[Atom, str]:
        """Where each is. Other steps than its moves may only ask where it is."""
        places = self._single_values(self._roads.positions)
        for step in steps:
            if step.name not in self._roads.moves:
                shape, binding = self._shapes[step.name], binding_of(self._problem, step)
                for atom in (*shape.effects, *(atom for atom, truth in shape.needs.items() if not truth)):
                    if traveller := self._roads.traveller(atom.bind(binding)):
                        places.pop(traveller, None)
        return {traveller: place for traveller, place in places.items() if self._roads.can_move(traveller)}

    def is_travel(self, step: Step) -> bool:
        move = self._roads.moves.get(step.name)
        fact = move and move.old.bind(binding_of(self._problem, step))
        return fact is not None and self._roads.traveller(fact) in self.places

    def of(self, step: Step) -> Chore | None:
        """None if the step can never be taken."""
        if step not in self._made:
            self._effort.spend(_WORK_PER_CHORE)
            self._made[step] = self._make(step)
        return self._made[step]

    def requiring(self, needs: Iterable[tuple[Atom, bool]]) -> Chore:
        """A chore that only has conditions."""
        stops, others = {}, []
        for fact, truth in needs:
            if truth and (traveller := self._roads.traveller(fact)) and traveller in self.places:
                stops[traveller] = self._roads.place(fact)
            else:
                others.append((fact, truth))
        return Chore(None, stops, 0, *self._masks(others))

    def handed_over(self, chore: Chore, old: Atom, new: Atom) -> Chore | None:
        """The chore as another traveller would do it, if that one can."""
        if old == new or chore.step is None:
            return chore._replace(stops={new: chore.stops[old]})
        other = self.renamed(chore, dict(zip(old.args, new.args, strict=True)))
        return other if other and other.stops.keys() == {new} else None

    def renamed(self, chore: Chore, names: Mapping[str, str]) -> Chore | None:
        step = chore.step
        return step and self.of(Step(step.name, tuple([names.get(arg, arg) for arg in step.args])))

    def at_level(self, chore: Chore, level: str) -> Step:
        """The chore's step, for when its counter has this level."""
        turn = chore.step and self._shapes[chore.step.name].turn
        assert chore.step and turn
        ends = dict(zip(turn.ends, (level, chore.turns[level]), strict=True))
        return Step(chore.step.name, tuple((binding_of(self._problem, chore.step) | ends).values()))

    def _make(self, step: Step) -> Chore | None:
        problem, shape = self._problem, self._shapes[step.name]
        binding, parameters = binding_of(problem, step), problem.domain.actions[step.name].parameters
        if any(binding[name] not in problem.objects_of(types) for name, types in parameters):
            return None
        turns = self._turns_of(step, shape.turn, binding) if shape.turn else {}
        if not (turns if shape.turn else self._state.holds(shape.fixed, binding)) or not has_cost(
            problem, step
        ):
            return None
        # Where two effects turn out to be on one fact, adding wins.
        effects = sorted(shape.effects.items(), key=lambda effect: effect[1])
        writes, sets = self._masks({atom.bind(binding): truth for atom, truth in effects}.items())
        counter = shape.turn and owner(shape.turn.old.bind(binding), shape.turn.position)
        return self.requiring((atom.bind(binding), truth) for atom, truth in shape.needs.items())._replace(
            step=step, cost=objective(problem, [step]), writes=writes, sets=sets, counter=counter, turns=turns
        )

    def _turns_of(self, step: Step, turn: Shift, binding: dict[str, str]) -> dict[str, str]:
        fixed, (old, new) = self._shapes[step.name].fixed, turn.ends
        given = {name: arg for name, arg in binding.items() if name not in turn.ends}
        key = (step.name, *(given.get(arg, arg) for atom, _ in literals(fixed) for arg in atom.args))
        if key not in self._turns:
            free = tuple(p for p in self._problem.domain.actions[step.name].parameters if p.name in turn.ends)
            self._turns[key] = {found[old]: found[new] for found in self._state.solutions(free, fixed, given)}
            self._effort.spend(_WORK_PER_CHORE + len(self._turns[key]))
        return self._turns[key]

    def _masks(self, facts: Iterable[tuple[Atom, bool]]) -> tuple[int, int]:
        """The facts' bits, and those of them that differ from the start."""
        named = differing = 0
        for fact, truth in facts:
            bit = self._bits.setdefault(fact, 1 << len(self._bits))
            named |= bit
            if truth != (fact in self._state.facts):
                differing |= bit
        return named, differing
