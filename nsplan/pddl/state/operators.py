"""The compiled form of an action, which simulation, grounding and the analyses share."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.pddl.model.actions import Action, Effect
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.domain import Domain, Rule
from nsplan.pddl.model.formulas import (
    And,
    Comparison,
    Formula,
    Not,
    Parameter,
    conjuncts,
    normal_form,
    required_atoms,
)
from nsplan.pddl.model.numeric import ASSIGNMENTS
from nsplan.pddl.state.database import Facts, Picker, Query, picker
from nsplan.pddl.state.expressions import Pattern, Test, Update, compile_comparison, compile_expression


class Join(NamedTuple):
    """`pick` takes the parameters' values from a row of `query`, followed by values for the `free` ones."""

    query: Query
    pick: Picker
    free: list[Parameter]


class Operator:
    """An action whose parts pick their arguments from a row: a step's arguments, then `constants`.

    `needs`, `forbids`, `adds` and `deletes` are its plain literals on stored facts. All the rest, numbers
    included, is in `other_conditions` and `other_effects`, and is sorted further for the simulator.
    `required`, `added` and `deleted` are atoms over the variables; `required` includes derived ones.
    """

    def __init__(self, action: Action, derived: frozenset[str]) -> None:
        self.action = action
        self.variables = tuple(parameter.name for parameter in action.parameters)
        self.types = dict(action.parameters)
        self._derived = derived
        self._slots = {name: slot for slot, name in enumerate(self.variables)}
        self._joins: dict[Atom | None, Join] = {}
        self._compile_precondition(normal_form(action.precondition))
        self._compile_effects(action.effects)
        self.constants = tuple(self._slots)[len(self.variables) :]
        self.is_strips = not self.other_conditions and not self.other_effects

    def _compile_precondition(self, precondition: Formula) -> None:
        self.required = tuple(dict.fromkeys(required_atoms(precondition)))
        self.needs: list[Pattern] = []
        self.forbids: list[Pattern] = []
        self.other_conditions: list[Formula] = []
        # Each equality and comparison comes with the truth value that it must have.
        self.equalities: list[tuple[Picker, bool]] = []
        self.comparisons: list[tuple[Test, bool]] = []
        self.interpreted_conditions: list[Formula] = []
        for part in conjuncts(precondition):
            core, truth = (part.part, False) if isinstance(part, Not) else (part, True)
            if isinstance(core, Atom) and core.predicate != "=" and core.predicate not in self._derived:
                (self.needs if truth else self.forbids).append(self._pattern(core))
                continue
            self.other_conditions.append(part)
            if isinstance(core, Comparison):
                self.comparisons.append((compile_comparison(core, self._pattern), truth))
            elif isinstance(core, Atom) and core.predicate == "=":
                self.equalities.append((self._pattern(core)[1], truth))
            else:
                self.interpreted_conditions.append(part)

    def _compile_effects(self, effects: tuple[Effect, ...]) -> None:
        plain = [effect for effect in effects if effect.is_plain]
        self.added = tuple(atom for effect in plain for atom in effect.adds)
        self.deleted = tuple(atom for effect in plain for atom in effect.deletes)
        self.adds = [self._pattern(atom) for atom in self.added]
        self.deletes = [self._pattern(atom) for atom in self.deleted]
        assignments = tuple(assignment for effect in plain for assignment in effect.assignments)
        self.updates = [
            Update(*self._pattern(term), ASSIGNMENTS[kind], compile_expression(amount, self._pattern))
            for kind, term, amount in assignments
        ]
        self.interpreted_effects = [effect for effect in effects if not effect.is_plain]
        self.other_effects = list(self.interpreted_effects)
        if assignments:
            self.other_effects.append(Effect(assignments=assignments))

    def _pattern(self, atom: Atom) -> Pattern:
        return atom.predicate, picker([self._slots.setdefault(arg, len(self._slots)) for arg in atom.args])

    @cached_property
    def conditional(self) -> Mapping[int, Operator]:
        """By its index, each effect that is not plain, as an operator that adds what the effect adds."""
        action, found = self.action, {}
        for index, effect in enumerate(action.effects):
            if not effect.is_plain:
                checkpoint()
                parameters = action.parameters + effect.variables
                condition = And((action.precondition, effect.condition))
                effects = (Effect(effect.adds, self.deleted),)
                found[index] = Operator(Action(action.name, parameters, condition, effects), self._derived)
        return found

    def join(self, trigger: Atom | None) -> Join:
        """How to find the arguments that make the required atoms true, given a row for `trigger`."""
        if trigger not in self._joins:
            self._joins[trigger] = self.fitted_join(trigger, None)
        return self._joins[trigger]

    def fitted_join(self, trigger: Atom | None, statistics: Facts | None) -> Join:
        """The same, ordered to suit these facts. It is not kept."""
        others = [atom for atom in self.required if atom != trigger]
        query = Query(others, trigger.args if trigger else (), statistics)
        free = [parameter for parameter in self.action.parameters if parameter.name not in query.slots]
        slots = {**query.slots, **{name: query.width + i for i, (name, _) in enumerate(free)}}
        return Join(query, picker([slots[name] for name in self.variables]), free)


@per_domain
def operators(domain: Domain) -> Mapping[str, Operator]:
    return {name: Operator(action, domain.derived) for name, action in domain.actions.items()}


@per_domain
def instant_operators(domain: Domain) -> Mapping[str, tuple[Operator, Operator]]:
    """The start and the end of each durative action."""
    return {
        name: (Operator(action.start, domain.derived), Operator(action.end, domain.derived))
        for name, action in domain.durative_actions.items()
    }


@per_domain
def rule_operators(domain: Domain) -> Mapping[Rule, Operator]:
    """Each rule of a derived predicate, as an operator that adds the rule's head."""
    found = {}
    for stratum in domain.strata:
        for rule in stratum:
            head = Atom(rule.predicate, tuple(name for name, _ in rule.parameters))
            action = Action(rule.predicate, rule.parameters, rule.body, (Effect((head,)),))
            found[rule] = Operator(action, domain.derived)
    return found
