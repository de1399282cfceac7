"""Remembers subplans with variables in place of objects, and finds new places where they apply."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.state.database import Facts, Query, Row, picker
from nsplan.pddl.state.operators import operators

# The rows that each atom of a query may pass on: a macro is no use if matching it costs a search.
_JOIN_EFFORT = 200
# How many renamings of one macro are tried.
_TRIES = 3
# For each shape of goal; past this, the least used macro goes.
_MAX_KEPT = 40

Shape = tuple[tuple[str, tuple[int, ...]], ...]


class Macro:
    """A subplan, and the query for the facts that it relies on."""

    def __init__(self, problem: Problem, facts: Facts, given: Row, steps: Sequence[Step]) -> None:
        domain = problem.domain
        needed: dict[Atom, None] = {}
        added: set[tuple[str, Row]] = set()
        for step in steps:
            operator = operators(domain)[step.name]
            row = step.args + operator.constants
            for predicate, pick in operator.needs:
                atom = Atom(predicate, pick(row))
                if atom not in added and atom in facts:
                    needed[atom] = None
            added.update((predicate, pick(row)) for predicate, pick in operator.adds)
        fixed = {*domain.constants, *domain.undeclared} - set(given)
        names = [*given, *(arg for atom in needed for arg in atom.args if arg not in fixed)]
        variables = {name: f"?{name}" for name in names}
        self.query = Query([a.bind(variables) for a in needed], [variables[name] for name in given], facts)
        # An object that no fact pins down, such as a free place to go to, stays as it is.
        terms = [[variables.get(arg, arg) for arg in step.args] for step in steps]
        self.kept = tuple(dict.fromkeys(t for args in terms for t in args if t not in self.query.slots))
        slots = {**self.query.slots, **{name: self.query.width + i for i, name in enumerate(self.kept)}}
        self.steps = [
            (s.name, picker([slots[t] for t in args])) for s, args in zip(steps, terms, strict=True)
        ]
        self.typed = list(
            {
                (slots[term], types): (slots[term], problem.objects_of(types))
                for step, args in zip(steps, terms, strict=True)
                for term, (_, types) in zip(args, domain.actions[step.name].parameters, strict=True)
            }.values()
        )
        self.variables = picker([self.query.slots[variable] for variable in variables.values()])
        self.count = len(variables)
        self.uses = 0
        # Equal for subplans that differ only in the names of their variables.
        numbers = {name: str(number) for number, name in enumerate(variables)}
        self.form = [Atom(*part).bind(numbers) for part in (*needed, *steps)]

    def instances(self, facts: Facts, given: Row) -> Iterator[list[Step]]:
        """The subplan under each renaming that keeps different objects different."""
        for found in self.query.rows(facts, [given], _JOIN_EFFORT):
            row = found + self.kept
            if len(set(self.variables(row))) == self.count and all(row[s] in ok for s, ok in self.typed):
                yield [Step(name, pick(row)) for name, pick in self.steps]


class MacroLibrary:
    """Subplans by the shape of their goal, shortest first."""

    def __init__(self, problem: Problem, facts: Facts) -> None:
        self.problem, self.facts = problem, facts
        self.tries = _TRIES
        self._macros: defaultdict[Shape, list[Macro]] = defaultdict(list)

    def remember(self, goals: Sequence[Formula], steps: Sequence[Step]) -> None:
        """Keep a subplan that leads from the present state to these goals."""
        if (found := _shape(goals)) and steps:
            macros = self._macros[found[0]]
            new = Macro(self.problem, self.facts, found[1], steps)
            if any(new.form == macro.form for macro in macros):
                return
            if len(macros) == _MAX_KEPT:
                macros.remove(min(macros, key=lambda macro: macro.uses))
            macros.append(new)
            macros.sort(key=lambda macro: len(macro.steps))

    def candidates(self, goals: Sequence[Formula]) -> Iterator[tuple[Macro, list[Step]]]:
        """Subplans that seem to apply. The caller tries each, and undoes it before asking for the next."""
        if found := _shape(goals):
            shape, given = found
            for macro in self._macros[shape]:
                for attempt in range(self.tries):
                    # Trying a subplan reorders the tables under a running query, so each try starts anew.
                    steps = next(islice(macro.instances(self.facts, given), attempt, None), None)
                    if steps is None:
                        break
                    yield macro, steps


def _shape(goals: Sequence[Formula]) -> tuple[Shape, Row] | None:
    numbers: dict[str, int] = {}
    shape = []
    for goal in goals:
        if not isinstance(goal, Atom):
            return None
        shape.append((goal.predicate, tuple([numbers.setdefault(arg, len(numbers)) for arg in goal.args])))
    return tuple(shape), tuple(numbers)
