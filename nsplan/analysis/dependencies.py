"""Which steps of a plan must stay in order, for it to work however the others are interleaved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nsplan.pddl import And, Atom, Effect, Exists, Forall, Formula, Not, Or, Parameter, Problem, Step
from nsplan.pddl.formulas import literals, normal_form, required_atoms
from nsplan.pddl.simulator import Simulator


@dataclass
class _Spell:
    """A stretch of the plan in which a fact keeps its truth."""

    truth: bool
    opener: int | None = None
    users: list[int] = field(default_factory=list)
    earlier_users: Sequence[int] = ()


def orderings(problem: Problem, plan: Sequence[Step]) -> Iterator[tuple[int, int]]:
    """Pairs of positions in a valid plan, earlier first. They keep each fact that a step reads as it was."""
    writes, spells = _writes(problem, plan), dict[Atom, _Spell]()
    reader = _Reader(problem, {atom for written in writes for atom in written})

    def spell_of(atom: Atom) -> _Spell:
        return spells.get(atom) or spells.setdefault(atom, _Spell(atom in problem.init))

    for index, step in enumerate(plan):
        for spell in map(spell_of, reader.reads(step)):
            spell.users.append(index)
            if spell.opener is not None:
                yield spell.opener, index
        for atom, truth in writes[index].items():
            if (spell := spell_of(atom)).truth != truth:
                spell = spells[atom] = _Spell(truth, index, [], spell.users)
            spell.users.append(index)
            yield from ((earlier, index) for earlier in spell.earlier_users if earlier != index)


def _binding(problem: Problem, step: Step) -> dict[str, str]:
    parameters = problem.domain.actions[step.name].parameters
    return {name: arg for (name, _), arg in zip(parameters, step.args, strict=True)}


def _writes(problem: Problem, plan: Sequence[Step]) -> list[dict[Atom, bool]]:
    """What each step sets, even where that is no change: in another order it might be one."""
    simulator, found = Simulator(problem), []
    for step in plan:
        effects = [
            (effect, inner)
            for effect in problem.domain.actions[step.name].effects
            for inner in simulator.solutions(effect.variables, effect.condition, _binding(problem, step))
        ]
        deletes = {atom.bind(inner): False for effect, inner in effects for atom in effect.deletes}
        found.append(deletes | {atom.bind(inner): True for effect, inner in effects for atom in effect.adds})
        simulator.apply(step)
    return found


def _trigger(effect: Effect) -> Formula:
    return Exists(effect.variables, effect.condition) if effect.variables else effect.condition


class _Reader:
    """Finds the facts, of those that the plan sets, on which a step's conditions could depend."""

    def __init__(self, problem: Problem, written: set[Atom]) -> None:
        self.problem, self._statics = problem, Simulator(problem)
        self._written, self._by_predicate = written, defaultdict[str, list[Atom]](list)
        for atom in sorted(written):
            self._by_predicate[atom.predicate].append(atom)
        self._conditions = {
            name: [normal_form(part) for part in (action.precondition, *map(_trigger, action.effects))]
            for name, action in problem.domain.actions.items()
        }

    def reads(self, step: Step) -> Iterator[Atom]:
        for condition in self._conditions[step.name]:
            yield from self._within(condition, _binding(self.problem, step), frozenset())

    def _within(self, formula: Formula, binding: Mapping[str, str], wild: frozenset[str]) -> Iterator[Atom]:
        if self._is_static(formula):
            return
        match formula:
            case Atom(predicate) if predicate in self.problem.domain.derived:
                yield from (atom for base in self._bases(predicate) for atom in self._by_predicate[base])
            case Atom(predicate, args) if wild.intersection(args):
                wanted = [(n, binding.get(arg, arg)) for n, arg in enumerate(args) if arg not in wild]
                yield from (
                    a for a in self._by_predicate[predicate] if all(a.args[n] == x for n, x in wanted)
                )
            case Atom():
                yield from self._written.intersection([formula.bind(binding)])
            case Not(part):
                yield from self._within(part, binding, wild)
            case And(parts) | Or(parts):
                # A part that never changes may settle the whole.
                settled = (self._statics.holds(p, binding) for p in parts if not wild and self._is_static(p))
                if isinstance(formula, Or) not in settled:
                    yield from (atom for part in parts for atom in self._within(part, binding, wild))
            case Exists(variables, body) | Forall(variables, body):
                witness = normal_form(body, isinstance(formula, Exists))
                yield from self._quantified(variables, witness, binding, wild)

    def _quantified(
        self,
        variables: tuple[Parameter, ...],
        witness: Formula,
        binding: Mapping[str, str],
        wild: frozenset[str],
    ) -> Iterator[Atom]:
        """Unchanging facts narrow down the objects that matter; any other variable stands for all."""
        names = {name for name, _ in variables}
        outer, wild = {name: value for name, value in binding.items() if name not in names}, wild - names
        pins = tuple(a for a in required_atoms(witness) if self._is_static(a) and wild.isdisjoint(a.args))
        pinned = tuple(variable for variable in variables if any(variable.name in atom.args for atom in pins))
        for inner in self._statics.solutions(pinned, And(pins), outer):
            yield from self._within(witness, inner, wild | names - inner.keys())

    def _is_static(self, formula: Formula) -> bool:
        return all(atom.predicate not in self.problem.domain.fluents for atom, _ in literals(formula))

    def _bases(self, derived: str) -> list[str]:
        rules, found = [rule for stratum in self.problem.domain.strata for rule in stratum], [derived]
        for predicate in found:
            used = (atom.predicate for r in rules if r.predicate == predicate for atom, _ in literals(r.body))
            found += [name for name in dict.fromkeys(used) if name not in found]
        return found
