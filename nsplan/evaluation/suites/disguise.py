"""Changes a task's names, order and structure, to show that nothing depends on how it was written."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from nsplan.atom import Atom
from nsplan.pddl import Action, And, Effect, Formula, Parameter, Problem
from nsplan.pddl.model.formulas import OBJECT, Exists, Forall, Not, Or, conjunction, conjuncts
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.rewriting.editor import Editor

_Item = TypeVar("_Item")


def disguise(problem: Problem, seed: int) -> tuple[str, str]:
    """The domain's and the problem's text."""
    rng, domain = random.Random(seed), problem.domain
    objects, goals = list(problem.objects.items()), list(conjuncts(problem.goal))
    rng.shuffle(objects)
    rng.shuffle(goals)
    lines = str(replace(problem, objects=dict(objects), goal=And(tuple(goals)))).split("\n")
    first = next(index for index, line in enumerate(lines) if line.startswith("  (:init")) + 1
    # The last fact carries the section's closing parenthesis, so it stays in place.
    facts = slice(first, first + max(len(problem.init) - 1, 0))
    lines[facts] = rng.sample(lines[facts], len(lines[facts]))
    declared = [domain.name, *domain.types, *domain.predicates, *domain.functions, *domain.actions]
    names = sorted({*declared, *problem.objects} - {"total-cost", "object", "number", "domain", "problem"})
    numbers = rng.sample(range(16**6), len(names))
    new = {name: f"x{number:06x}" for name, number in zip(names, numbers, strict=True)}

    def renamed(text: str) -> str:
        return re.sub(r"[^\s()]+", lambda word: new.get(word[0], word[0]), text)

    return renamed(str(domain)), renamed("\n".join(lines))


def restructure(problem: Problem, seed: int) -> tuple[str, str]:
    """As `disguise`, with parameters reordered, types as predicates and an action that is of no use.

    It takes a classical task.
    """
    return disguise(_Restructuring(problem, random.Random(seed)).problem(), seed)


class _Restructuring:
    def __init__(self, problem: Problem, rng: random.Random) -> None:
        self._original, self._rng, self._editor = problem, rng, Editor(problem)
        self._orders = {
            name: rng.sample(range(len(parameters)), len(parameters))
            for name, parameters in problem.domain.predicates.items()
        }
        self._type_predicates: dict[tuple[str, ...], str] = {}

    def problem(self) -> Problem:
        problem, domain = self._original, self._original.domain
        actions = [*map(self._action, domain.actions.values()), self._idle_action()]
        strata = tuple(
            tuple(
                replace(
                    rule,
                    parameters=_untyped(self._reordered(rule.predicate, rule.parameters)),
                    body=self._guarded(rule.parameters, rule.body),
                )
                for rule in stratum
            )
            for stratum in domain.strata
        )
        goal = self._formula(problem.goal)
        domain = replace(
            domain,
            types=FrozenDict(),
            constants=FrozenDict(dict.fromkeys(domain.constants, OBJECT)),
            predicates=FrozenDict({name: _untyped(p) for name, p in self._editor.predicates.items()}),
            functions=FrozenDict({name: _untyped(p) for name, p in domain.functions.items()}),
            actions=FrozenDict({action.name: action for action in actions}),
            strata=strata,
        )
        init = frozenset([*map(self._atom, problem.init), *self._type_facts()])
        objects = dict.fromkeys(problem.objects, OBJECT)
        return replace(problem, domain=domain, objects=objects, init=init, goal=goal)

    def _action(self, action: Action) -> Action:
        effects = tuple(
            replace(
                effect,
                adds=tuple(map(self._atom, effect.adds)),
                deletes=tuple(map(self._atom, effect.deletes)),
                condition=self._guarded(effect.variables, effect.condition),
                variables=_untyped(effect.variables),
            )
            for effect in action.effects
        )
        parameters = _untyped(self._rng.sample(action.parameters, len(action.parameters)))
        precondition = self._guarded(action.parameters, action.precondition)
        return replace(action, parameters=parameters, precondition=precondition, effects=effects)

    def _idle_action(self) -> Action:
        """It marks an object, and nothing reads the mark."""
        parameters = (Parameter("?x"),)
        effect = Effect(adds=(self._editor.declare("marked", parameters),))
        costs = (1.0,) if self._original.minimize_cost else ()
        return Action(self._editor.fresh("mark"), parameters, And(()), (effect,), costs)

    def _formula(self, formula: Formula) -> Formula:
        match formula:
            case Atom():
                return self._atom(formula)
            case Not(part):
                return Not(self._formula(part))
            case And(parts) | Or(parts):
                return type(formula)(tuple(map(self._formula, parts)))
            case Exists(variables, body):
                return Exists(_untyped(variables), self._guarded(variables, body))
            case Forall(variables, body):
                others = (Not(guard) for guard in self._guards(variables))
                return Forall(_untyped(variables), Or((*others, self._formula(body))))
        return formula

    def _atom(self, atom: Atom) -> Atom:
        return Atom(atom.predicate, self._reordered(atom.predicate, atom.args))

    def _reordered(self, predicate: str, items: Sequence[_Item]) -> tuple[_Item, ...]:
        return tuple(items[index] for index in self._orders.get(predicate, range(len(items))))

    def _guarded(self, variables: Sequence[Parameter], formula: Formula) -> Formula:
        return conjunction([*self._guards(variables), self._formula(formula)])

    def _guards(self, variables: Sequence[Parameter]) -> Iterator[Atom]:
        for name, types in variables:
            if OBJECT not in types:
                if types not in self._type_predicates:
                    self._type_predicates[types] = self._editor.declare("is", (Parameter("?x"),)).predicate
                yield Atom(self._type_predicates[types], (name,))

    def _type_facts(self) -> Iterator[Atom]:
        for types, predicate in self._type_predicates.items():
            yield from (Atom(predicate, (name,)) for name in self._original.objects_of(types))


def _untyped(parameters: Sequence[Parameter]) -> tuple[Parameter, ...]:
    return tuple(Parameter(parameter.name) for parameter in parameters)
