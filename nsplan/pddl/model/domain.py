"""A domain. It is immutable, and spells a name as its declaration did."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nsplan.errors import Finding
from nsplan.pddl.model.actions import Action, Effect, SoftCondition, written_name
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import (
    OBJECT,
    Expression,
    Formula,
    Parameter,
    comparisons,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.preferences import Preference
from nsplan.pddl.model.syntax import Source
from nsplan.pddl.model.temporal import DurativeAction
from nsplan.pddl.model.writer import (
    action_text,
    constraints_section,
    definition,
    durative_action_text,
    requirements_of,
    section,
    signature,
    typed_names,
)

TOTAL_COST = "total-cost"
# An object of two types gets a type below both, whose name has theirs joined by this.
TYPE_JOINER = "--and--"


@dataclass(frozen=True)
class Rule:
    """One way in which a derived predicate becomes true."""

    predicate: str
    parameters: tuple[Parameter, ...]
    body: Formula


@dataclass(frozen=True, repr=False)
class Domain:
    """A PDDL domain. It is immutable, and `str` gives its PDDL.

    Attributes:
        name: The domain's name.
        types: Each type's parents.
        constants: Each constant's type.
        predicates: Each predicate's parameters.
        functions: Each numeric function's parameters.
        actions: The action schemas by name. A durative action is here as one step, from start to end.
        strata: The rules of the derived predicates, in the order of evaluation.
        undeclared: The objects that actions use and leave to the problem to declare, with their offsets
            in the source.
        source: The text and the file that it was read from.
        cost_name: What the file calls `total-cost`.
        warnings: The faults that were tolerated in reading it.
        durative_actions: The durative actions by name.
        constraints: The constraints on every problem of the domain.
        preferences: The preferences among those.
    """

    name: str
    types: Mapping[str, tuple[str, ...]]
    constants: Mapping[str, str]
    predicates: Mapping[str, tuple[Parameter, ...]]
    functions: Mapping[str, tuple[Parameter, ...]]
    actions: Mapping[str, Action]
    strata: tuple[tuple[Rule, ...], ...] = ()
    undeclared: Mapping[str, int] = field(default_factory=FrozenDict, compare=False)
    source: Source = field(default_factory=Source, compare=False)
    cost_name: str = field(default=TOTAL_COST, compare=False)
    warnings: tuple[Finding, ...] = field(default=(), compare=False)
    durative_actions: Mapping[str, DurativeAction] = field(default_factory=FrozenDict)
    constraints: tuple[Constraint, ...] = ()
    preferences: tuple[Preference, ...] = ()

    @cached_property
    def ancestors(self) -> Mapping[str, frozenset[str]]:
        """Each type with all the types above it."""
        closure = {}
        for name in (OBJECT, *self.types):
            found, waiting = {name, OBJECT}, [name, OBJECT]
            while waiting:
                parents = set(self.types.get(waiting.pop(), ())) - found
                found |= parents
                waiting += parents
            closure[name] = frozenset(found)
        return closure

    def fits(self, type_name: str, allowed: Iterable[str]) -> bool:
        """Whether an object of this type may stand where one of the allowed types is asked for."""
        if (above := self.ancestors.get(type_name)) is None:  # Only a problem has this type.
            members = (self.ancestors.get(member, ()) for member in type_name.split(TYPE_JOINER))
            above = frozenset([type_name, OBJECT]).union(*members)
        return not above.isdisjoint(allowed)

    @cached_property
    def derived(self) -> frozenset[str]:
        """The derived predicates."""
        return frozenset(rule.predicate for stratum in self.strata for rule in stratum)

    @cached_property
    def fluents(self) -> frozenset[str]:
        """The predicates whose truth can change."""
        return self.derived | {atom.predicate for e in self.effects for atom in (*e.adds, *e.deletes)}

    @cached_property
    def numeric_fluents(self) -> frozenset[str]:
        """The functions whose value can change, action costs aside."""
        return frozenset(change.term.predicate for effect in self.effects for change in effect.assignments)

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """Every effect of an action, whether at an instant or continuous."""
        continuous = [effect for action in self.durative_actions.values() for effect in action.continuous]
        return (*(effect for action in self._instants() for effect in action.effects), *continuous)

    @cached_property
    def conditions(self) -> tuple[Formula, ...]:
        """Every condition of an action, an effect or a rule."""
        return (
            *(action.precondition for action in self._instants()),
            *(action.invariant for action in self.durative_actions.values()),
            *(wish.condition for wish in self.soft_conditions),
            *(effect.condition for effect in self.effects),
            *(rule.body for stratum in self.strata for rule in stratum),
        )

    @cached_property
    def soft_conditions(self) -> tuple[SoftCondition, ...]:
        """Every preference of an action."""
        parts: list[Action | DurativeAction] = [*self._instants(), *self.durative_actions.values()]
        return tuple(wish for part in parts for wish in part.preferences)

    def instants(self, name: str) -> tuple[Action, ...]:
        """A durative action's start and end; any other action alone."""
        durative = self.durative_actions.get(name)
        return (durative.start, durative.end) if durative else (self.actions[name],)

    def _instants(self) -> list[Action]:
        plain = [action for name, action in self.actions.items() if name not in self.durative_actions]
        return [*plain, *(part for name in self.durative_actions for part in self.instants(name))]

    @cached_property
    def features(self) -> frozenset[Feature]:
        """What a planner must support, beyond classical planning."""
        compares = any(any(comparisons(condition)) for condition in self.conditions)
        used = {Feature.NUMBERS: compares or self.numeric_fluents, Feature.TIME: self.durative_actions}
        return frozenset(feature for feature, is_used in used.items() if is_used)

    @cached_property
    def definitions(self) -> Mapping[str, tuple[Action, ...]]:
        """The actions that a step may mean, by its name in lower case."""
        found: dict[str, list[Action]] = {}
        for name, action in self.actions.items():
            for key in {name.lower(), written_name(name).lower()}:
                found.setdefault(key, []).append(action)
        return {key: tuple(actions) for key, actions in found.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        return f"<Domain {self.name}: {len(self.predicates)} predicates, {len(self.actions)} actions>"

    def __str__(self) -> str:
        return _written(self)


def _written(domain: Domain) -> str:
    types = [f"{name} - {parent}" for name, parents in domain.types.items() for parent in parents]
    sections = [
        f"(:requirements {' '.join(_requirements(domain))})",
        section(":types", types),
        section(":constants", typed_names(domain.constants)),
        section(":predicates", [signature(*item) for item in domain.predicates.items()], always=True),
        section(":functions", [f"{signature(*item)} - number" for item in domain.functions.items()]),
        constraints_section([*domain.constraints, *domain.preferences]),
        *(
            f"(:derived {signature(rule.predicate, rule.parameters)}\n    {rule.body})"
            for stratum in domain.strata
            for rule in stratum
        ),
        *(
            durative_action_text(domain.durative_actions[name])
            if name in domain.durative_actions
            else action_text(action)
            for name, action in domain.actions.items()
        ),
    ]
    return definition(f"(domain {domain.name})", sections)


def _requirements(domain: Domain) -> list[str]:
    effects, durative = domain.effects, domain.durative_actions.values()
    rules: list[Constraint | Preference] = [*domain.constraints, *domain.preferences]
    conditions = [*domain.conditions, *(part for rule in rules for part in rule.conditions)]
    used = {
        ":typing": bool(domain.types),
        ":conditional-effects": not all(effect.is_plain for effect in effects),
        ":derived-predicates": bool(domain.strata),
        ":action-costs": bool(domain.functions)
        and (not domain.features or any(a.costs for a in domain.actions.values())),
        ":numeric-fluents": bool(domain.functions and domain.features),
        ":constraints": bool(rules),
        ":preferences": bool(domain.preferences or domain.soft_conditions),
        ":durative-actions": bool(durative),
        ":duration-inequalities": any([bound.operator for bound in a.duration] != ["="] for a in durative),
        ":continuous-effects": any(action.continuous for action in durative),
        **{feature: True for condition in conditions for feature in requirements_of(condition)},
    }
    return [":strips", *sorted(name for name, is_used in used.items() if is_used)]


@dataclass(frozen=True, repr=False)
class OneStepDomain(Domain):
    """A timed domain with each action as one step. `durations` lets a planner keep the schedule short."""

    durations: Mapping[str, Expression] = field(default_factory=FrozenDict, compare=False)
