"""A problem's states. A state is a set of bits, and a fact gets its bit when it is first met."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Not, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, normal_form
from nsplan.pddl.state.database import Row
from nsplan.pddl.state.operators import Operator, operators
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import has_cost
from nsplan.planners.lifted.joins import DIFFERENT, EQUAL, PreconditionMatcher, Spend
from nsplan.planners.lifted.views import Relation, TypedViews


def members(bits: int) -> Iterator[int]:
    while bits:
        index = bits.bit_length() - 1
        yield index
        bits ^= 1 << index


class LiftedStateSpace:
    """Literals are joined. Quantifiers, derived facts and conditional effects are left to the simulator."""

    def __init__(self, problem: Problem, spend: Spend) -> None:
        self._problem, self._spend = problem, spend
        self._simulator = Simulator(problem)
        self._views = TypedViews(problem, self._simulator.facts)
        self._operators = operators(problem.domain)
        self._indexes: dict[tuple[str, Row], int] = {}
        self._atoms: list[Atom] = []
        changing = problem.domain.fluents - problem.domain.derived
        self.initial = 0
        for fact in problem.sorted_init:
            if fact.predicate in changing:
                self._spend(1)
                self.initial |= self._bit(*fact)
        self._current = self.initial
        self._goal, self._unwanted, self._other_goals = 0, 0, []
        for part in conjuncts(problem.goal):
            match part:
                case Atom(predicate, args) if predicate in changing:
                    self._goal |= self._bit(predicate, args)
                case Not(Atom(predicate, args)) if predicate in changing:
                    self._unwanted |= self._bit(predicate, args)
                case _:
                    self._other_goals.append(part)

    @cached_property
    def _schemas(self) -> list[tuple[Operator, PreconditionMatcher]]:
        return [(schema, self._matcher(schema)) for schema in self._operators.values()]

    def signposts(self, state: int, known: int | None) -> int | None:
        """The facts that are likely to lie on the way to the goal; None at a dead end.

        Those `known` from an earlier state may serve again. Without a list of steps there are none.
        """
        return 0

    def unmet(self, state: int) -> int:
        """How many of the goal's parts are false."""
        count = (self._goal & ~state | self._unwanted & state).bit_count()
        if self._other_goals:
            self._enter(state)
            self._spend(len(self._other_goals))
            count += sum(not self._simulator.holds(part) for part in self._other_goals)
        return count

    def successors(self, state: int) -> dict[int, Step]:
        schemas = self._schemas
        self._enter(state)
        found: dict[int, Step] = {}
        for schema, matcher in schemas:
            is_plain = _is_plain(schema)
            for args in matcher.rows(self._spend):
                self._spend(len(schema.adds) + len(schema.deletes) + 1)
                step = Step(schema.action.name, args)
                after = self._after(state, schema, args) if is_plain else self._simulated(state, step)
                found.setdefault(after, step)
        return found

    def _after(self, state: int, schema: Operator, args: Row) -> int:
        row = args + schema.constants
        for predicate, pick in schema.deletes:
            if (index := self._indexes.get((predicate, pick(row)))) is not None:
                state &= ~(1 << index)
        for predicate, pick in schema.adds:
            state |= self._bit(predicate, pick(row))
        return state

    def _simulated(self, state: int, step: Step) -> int:
        """The state after the step; the same state if it cannot be taken."""
        simulator = self._simulator
        if has_cost(self._problem, step) and simulator.apply(step):
            for predicate, args, _ in simulator.trail:
                state ^= self._bit(predicate, args)
            simulator.roll_back(0)
        return state

    def _bit(self, predicate: str, args: Row) -> int:
        return 1 << self._index(predicate, args)

    def _index(self, predicate: str, args: Row) -> int:
        index = self._indexes.setdefault((predicate, args), len(self._atoms))
        if index == len(self._atoms):
            self._atoms.append(Atom(predicate, args))
        return index

    def _enter(self, state: int) -> None:
        for index in members(state ^ self._current):
            fact, truth = self._atoms[index], bool(state >> index & 1)
            self._views.set(fact, truth)
            self._simulator.set(fact, truth)
        self._simulator.forget_past()
        self._current = state

    def _matcher(self, schema: Operator) -> PreconditionMatcher:
        checkpoint()
        views, types, derived = self._views, schema.types, self._problem.domain.derived
        relations = [views.of_atom(a, types) for a in schema.required if a.predicate not in derived]
        tests = []
        for part in conjuncts(normal_form(schema.action.precondition)):
            atom = part.part if isinstance(part, Not) else part
            if isinstance(atom, Atom) and atom.predicate == "=":
                tests.append(Relation(EQUAL if atom is part else DIFFERENT, atom.args))
            elif isinstance(atom, Atom) and atom is not part and atom.predicate not in derived:
                tests.append(views.of_atom(atom, types))
        bound = {term for relation in relations for term in relation.terms}
        for term in dict.fromkeys([*schema.variables, *(term for test in tests for term in test.terms)]):
            if term not in bound:
                relations.append(
                    views.of_type(term, types[term]) if term in types else views.of_objects(term)
                )
        changed = {term for atom in (*schema.added, *schema.deleted) for term in atom.args}
        wanted = changed if _is_plain(schema) else schema.variables
        return PreconditionMatcher(
            relations or [views.of_objects()], tests, wanted, schema.variables, views.facts
        )


def _is_plain(schema: Operator) -> bool:
    """Whether the joins decide its precondition, and its literals are all that it does."""
    has_cost_terms = any(isinstance(cost, Atom) for cost in schema.action.costs)
    return not (schema.interpreted_conditions or schema.other_effects or has_cost_terms)
