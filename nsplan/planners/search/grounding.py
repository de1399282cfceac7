"""Turns a problem into a task whose facts are bits."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeVar

from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.budget import Budget, checkpoint
from nsplan.errors import Finding, UnsupportedError
from nsplan.pddl import And, Atom, Domain, Exists, Forall, Formula, Not, Or, Problem, Step
from nsplan.pddl.model.caching import Recent, per_domain
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import (
    Comparison,
    comparisons,
    conjuncts,
    disjuncts,
    literals,
    normal_form,
    required_atoms,
)
from nsplan.pddl.state.database import Facts, Row
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.operators import Operator, operators
from nsplan.planners.costs import has_cost

# The bits that must be set, and those that must be clear.
Condition = tuple[int, int]
Bits = Mapping[str, Mapping[Row, int]]
_Item = TypeVar("_Item")
_ITEMS_BETWEEN_CHECKS = 1024
_CONDITIONS_BETWEEN_CHECKS = 512
# How many parts of conditions may be expanded for each ground action that the limit allows.
_CONDITIONS_PER_ACTION = 20
# For each domain: how many groundings are kept, and the most facts or steps in one.
_KEPT_WORLDS, _LARGEST_KEPT = 16, 1000


class GroundEffect(NamedTuple):
    """A conditional effect or a derivation."""

    needs: int
    forbids: int
    adds: int
    deletes: int = 0


class GroundGoal(NamedTuple):
    """The bits that must be set in a goal state, and those that must be clear."""

    needs: int
    forbids: int


class GroundOperator(NamedTuple):
    """A step, with its conditions and effects as sets of bits."""

    step: Step
    needs: int
    forbids: int
    adds: int
    deletes: int
    conditional: tuple[GroundEffect, ...]


@dataclass(frozen=True)
class GroundTask:
    """`strata` derive bits in order: the domain's derived predicates, then one bit for each disjunction."""

    init: int
    goal: GroundGoal
    operators: list[GroundOperator]
    strata: list[list[GroundEffect]]
    width: int


class _World(NamedTuple):
    """A grounding without its goal."""

    bits: Bits
    init: int
    operators: list[GroundOperator]
    strata: list[list[GroundEffect]]
    width: int

    def toward(self, goal: Condition) -> GroundTask:
        relevant = _relevant(self.operators, goal, self.strata)
        return GroundTask(self.init, GroundGoal(*goal), relevant, self.strata, self.width)


@per_domain
def _worlds(domain: Domain) -> Recent[_World]:
    return Recent(_KEPT_WORLDS)


def ground(problem: Problem, limit: int, budget: Budget) -> GroundTask | None:
    """The task, or None if the goal is not even reachable without deletes. Raises `TooLarge`.

    A small task's grounding is kept for other goals. It is the very one that they would have got anew.
    """
    _require_facts_only(problem)
    goal = normal_form(problem.goal)
    key = _world_key(problem, goal, limit)
    if key and (world := _worlds(problem.domain).get(key)):
        condition = _all(_literal(*literal, world.bits, problem.init) for literal in literals(goal))
        return condition and world.toward(condition)
    reachable, instances = reach(problem, limit, budget)
    grounder = Grounder(problem, reachable, _CONDITIONS_PER_ACTION * limit, budget)
    strata = [grounder.stratum(rules, instances) for rules in problem.domain.strata]
    if (condition := grounder.condition(goal, {})) is None:
        return None
    steps = []
    for schema in operators(problem.domain).values():
        budget.check()
        steps += grounder.operators(schema, instances)
    strata = [stratum for stratum in (*strata, grounder.derivations) if stratum]
    bits = grounder.bits
    init = sum(bits[predicate][args] for predicate, args in checked(problem.init) if predicate in bits)
    world = _World(bits, init, steps, strata, grounder.width)
    if key and max(world.width, sum(map(len, instances.values()))) <= _LARGEST_KEPT:
        _worlds(problem.domain).put(key, world)
    return world.toward(condition)


def _world_key(problem: Problem, goal: Formula, limit: int) -> Hashable | None:
    """All that a grounding depends on. None if it is large, or the goal needs bits of its own."""
    is_small = len(problem.objects) + len(problem.init) + len(problem.values) <= _LARGEST_KEPT
    if not (is_small and all(isinstance(part, Atom | Not) for part in conjuncts(goal))):
        return None
    priced = frozenset(problem.values) if problem.minimize_cost else None
    return tuple(problem.objects.items()), problem.init, priced, limit


def _literal(atom: Atom, positive: bool, bits: Bits, facts: Facts | frozenset[Atom]) -> Condition | None:
    if bit := bits.get(atom.predicate, {}).get(atom.args):
        return (bit, 0) if positive else (0, bit)
    always = atom.args[0] == atom.args[1] if atom.predicate == "=" else atom in facts
    return (0, 0) if always == positive else None


def _all(cases: Iterable[Condition | None]) -> Condition | None:
    needs = forbids = 0
    for case in cases:
        if case is None:
            return None
        needs, forbids = needs | case[0], forbids | case[1]
    return needs, forbids


def _require_facts_only(problem: Problem) -> None:
    """Bits hold neither numbers nor a clock, and to drop those would give wrong plans."""
    domain = problem.domain
    found = [f"the comparison {c}" for part in (problem.goal, *domain.conditions) for c in comparisons(part)]
    found += [f"the assignment {change}" for effect in domain.effects for change in effect.assignments]
    found += [f"the durative action '{name}'" for name in domain.durative_actions]
    found += [f"the timed literal {literal.atom}" for literal in problem.timed_literals]
    if found:
        raise _unsupported(found[0])


def _unsupported(part: str) -> UnsupportedError:
    message = f"the in-process search supports neither numbers nor time, and the task has {part}"
    return UnsupportedError([Finding("error", message, kind="unsupported")])


def checked(items: Iterable[_Item]) -> Iterator[_Item]:
    """The items, with a look at the clock now and then: on a wide task each operation on bits is slow."""
    for count, item in enumerate(items):
        if not count % _ITEMS_BETWEEN_CHECKS:
            checkpoint()
        yield item


class Grounder:
    def __init__(self, problem: Problem, reachable: Facts, effort: int, budget: Budget) -> None:
        self.problem, self.reachable, self.effort, self.budget = problem, reachable, effort, budget
        self.width = 0
        self.bits = {
            predicate: {row: self._new_bit() for row in checked(reachable.tables[predicate])}
            for predicate in problem.domain.predicates
            if predicate in problem.domain.fluents
        }
        self.derivations: list[GroundEffect] = []
        self._disjunctions: dict[tuple[Condition, ...], int] = {}

    @cached_property
    def _relaxed(self) -> Evaluator:
        """A state in which all that is reachable holds, derived facts included."""
        state = Evaluator(
            replace(self.problem, domain=replace(self.problem.domain, strata=()), init=frozenset())
        )
        state.facts = self.reachable
        return state

    def _new_bit(self) -> int:
        self.width += 1
        return 1 << (self.width - 1)

    def stratum(
        self, rules: Iterable[Rule], instances: Mapping[object, Mapping[Row, None]]
    ) -> list[GroundEffect]:
        for rule in rules:
            names, body = [name for name, _ in rule.parameters], normal_form(rule.body)
            for row in instances[rule]:
                if condition := self.condition(body, dict(zip(names, row, strict=True))):
                    self.derivations.append(GroundEffect(*condition, self.bits[rule.predicate][row]))
        found, self.derivations = self.derivations, []
        return found

    def operators(
        self, schema: Operator, instances: Mapping[object, Mapping[Row, None]]
    ) -> list[GroundOperator]:
        name, arity = schema.action.name, len(schema.variables)
        rows = list(instances[name])
        if any(isinstance(cost, Atom) for cost in schema.action.costs):
            rows = [row for row in checked(rows) if has_cost(self.problem, Step(name, row))]
        extended = [row + schema.constants for row in rows]
        columns = []
        for atoms in (schema.needs, schema.forbids, schema.adds, schema.deletes):
            column = [0] * len(rows)
            for predicate, pick in atoms:
                if bits := self.bits.get(predicate):
                    column = [
                        mask | bits.get(pick(row), 0)
                        for mask, row in checked(zip(column, extended, strict=True))
                    ]
            columns.append(column)
        static = [(self.reachable.tables[p], pick) for p, pick in schema.forbids if p not in self.bits]
        conditional: dict[Row, list[GroundEffect]] = {}
        for index, effect in enumerate(schema.action.effects):
            names = [*schema.variables, *(variable for variable, _ in effect.variables)]
            normal = normal_form(effect.condition)
            for row in instances.get((name, index), ()):
                binding = dict(zip(names, row, strict=True))
                if condition := self.condition(normal, binding):
                    change = GroundEffect(
                        *condition, self._mask(effect.adds, binding), self._mask(effect.deletes, binding)
                    )
                    conditional.setdefault(row[:arity], []).append(change)
        others, found = And(tuple(schema.other_conditions)), []
        for row, needs, forbids, adds, deletes in checked(zip(rows, *columns, strict=True)):
            if static and any(pick(row + schema.constants) in table for table, pick in static):
                continue
            if others.parts:
                if not (extra := self.condition(others, dict(zip(schema.variables, row, strict=True)))):
                    continue
                needs, forbids = needs | extra[0], forbids | extra[1]
            changes = tuple(conditional.get(row, ()))
            if not needs & forbids and (changes or adds & ~needs or deletes & ~adds):
                found.append(GroundOperator(Step(name, row), needs, forbids, adds, deletes & ~adds, changes))
        return found

    def _mask(self, atoms: tuple[Atom, ...], binding: Mapping[str, str]) -> int:
        return sum({self.bits[atom.predicate].get(atom.bind(binding).args, 0) for atom in atoms})

    def condition(self, formula: Formula, binding: Mapping[str, str]) -> Condition | None:
        """A formula in normal form as bits, or None if it can never hold."""
        self.effort -= 1
        if not self.effort % _CONDITIONS_BETWEEN_CHECKS:
            self.budget.check()
            if self.effort <= 0:
                raise TooLarge
        match formula:
            case Atom():
                return _literal(formula.bind(binding), True, self.bits, self.reachable)
            case Not(part):
                assert isinstance(part, Atom)
                return _literal(part.bind(binding), False, self.bits, self.reachable)
            case Comparison():
                raise _unsupported(f"the comparison {formula}")
            case And(parts) | Or(parts):
                cases = (self.condition(part, binding) for part in parts)
            case Exists(variables, body):
                # Only values that make its required atoms reachable can matter, and a join finds those.
                inner = {name: value for name, value in binding.items() if name not in dict(variables)}
                required = And(tuple(atom for atom in required_atoms(body) if atom.predicate != "="))
                cases = (
                    self.condition(body, found)
                    for found in self._relaxed.solutions(variables, required, inner)
                )
            case Forall(variables, body):
                names = [name for name, _ in variables]
                cases = (
                    self.condition(body, {**binding, **dict(zip(names, values, strict=True))})
                    for values in product(*self._ranges(formula, binding))
                )
        if isinstance(formula, Or | Exists):
            return self._any(tuple(dict.fromkeys(case for case in cases if case)))
        return _all(cases)

    def _ranges(self, formula: Forall, binding: Mapping[str, str]) -> Iterator[Iterable[str]]:
        """The values that matter, by variable. In `(or (not (= ?v a)) ...)`, any but `a` satisfies it."""
        own, fixed = dict(formula.variables), {}
        for part in disjuncts(formula.body):
            match part:
                case Not(Atom("=", (left, right))) if (left in own) != (right in own):
                    name, term = (left, right) if left in own else (right, left)
                    fixed[name] = binding.get(term, term)
        for name, types in formula.variables:
            objects = self.problem.objects_of(types)
            yield objects.keys() & {fixed[name]} if name in fixed else objects

    def _any(self, cases: tuple[Condition, ...]) -> Condition | None:
        if (0, 0) in cases:
            return 0, 0
        if len(cases) < 2:
            return cases[0] if cases else None
        if cases not in self._disjunctions:
            bit = self._disjunctions[cases] = self._new_bit()
            self.derivations += [GroundEffect(*case, bit) for case in cases]
        return self._disjunctions[cases], 0


def _relevant(
    steps: list[GroundOperator], goal: Condition, strata: list[list[GroundEffect]]
) -> list[GroundOperator]:
    """The operators that can help toward the goal. With conditional effects or derivations, all may."""
    if strata or any(step.conditional for step in steps):
        return steps
    wanted, unwanted = goal
    waiting = steps
    while True:
        rest = []
        for step in checked(waiting):
            if step.adds & ~step.needs & wanted or step.deletes & unwanted:
                wanted, unwanted = wanted | step.needs, unwanted | step.forbids
            else:
                rest.append(step)
        if len(rest) == len(waiting):
            break
        waiting = rest
    # Forgetting the facts that nothing reads merges states that differ only in them.
    read = wanted | unwanted
    return [
        GroundOperator(step, needs, forbids, adds & read, deletes & read, ())
        for step, needs, forbids, adds, deletes, _ in checked(steps)
        if adds & ~needs & wanted or deletes & unwanted
    ]
