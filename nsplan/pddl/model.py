"""Domains and problems. Each is immutable and spells a name as its declaration did."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, TypeVar

from nsplan.display import as_html
from nsplan.errors import Finding
from nsplan.pddl.actions import Action as Action
from nsplan.pddl.actions import Effect as Effect
from nsplan.pddl.actions import Plan as Plan
from nsplan.pddl.actions import Step as Step
from nsplan.pddl.actions import written_name
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.features import Feature
from nsplan.pddl.formulas import (
    OBJECT,
    TOTAL_TIME,
    Atom,
    Expression,
    Formula,
    Parameter,
    comparisons,
)
from nsplan.pddl.syntax import Source
from nsplan.pddl.temporal import DurativeAction, TimedLiteral
from nsplan.pddl.writer import write_domain, write_problem

K = TypeVar("K")
V = TypeVar("V")

TOTAL_COST = "total-cost"


class FrozenDict(dict[K, V]):
    """A read-only dict that, unlike `MappingProxyType`, can be hashed and pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this mapping is read-only; build a changed copy with dataclasses.replace")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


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
        return not self.ancestors[type_name].isdisjoint(allowed)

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
            *(effect.condition for effect in self.effects),
            *(rule.body for stratum in self.strata for rule in stratum),
        )

    def _instants(self) -> list[Action]:
        plain = [action for name, action in self.actions.items() if name not in self.durative_actions]
        return [*plain, *(part for a in self.durative_actions.values() for part in (a.start, a.end))]

    @cached_property
    def features(self) -> frozenset[Feature]:
        """What a planner must support, beyond classical planning."""
        compares = any(any(comparisons(condition)) for condition in self.conditions)
        used = {Feature.NUMBERS: compares or self.numeric_fluents, Feature.TIME: self.durative_actions}
        return frozenset(feature for feature, is_used in used.items() if is_used)

    @cached_property
    def action_spellings(self) -> Mapping[str, str]:
        """Each action's name, by its lower-case form."""
        return {name.lower(): name for name in self.actions}

    @cached_property
    def definitions(self) -> Mapping[str, tuple[Action, ...]]:
        """The actions that a step may mean, by its name in lower case."""
        found: dict[str, list[Action]] = {}
        for name, action in self.actions.items():
            for key in {name.lower(), written_name(name).lower()}:
                found.setdefault(key, []).append(action)
        return {key: tuple(actions) for key, actions in found.items()}

    @cached_property
    def memo(self) -> dict[object, object]:
        """Where `caching.per_domain` keeps what is computed from this domain."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        return f"<Domain {self.name}: {len(self.predicates)} predicates, {len(self.actions)} actions>"

    def __str__(self) -> str:
        return write_domain(self)


class Metric(NamedTuple):
    """What makes one plan better than another.

    Attributes:
        direction: `minimize` or `maximize`.
        expression: What is measured, in the final state.
    """

    direction: str
    expression: Expression


@dataclass(frozen=True, repr=False)
class Problem:
    """A PDDL problem with its domain. It is immutable, and `str` gives its PDDL.

    Attributes:
        name: The problem's name.
        domain: Its domain.
        objects: Each object's type, the domain's constants included.
        init: The facts that are true in the initial state.
        goal: The condition to reach.
        values: The initial value of each function term.
        minimize_cost: Whether the metric is the sum of the actions' costs.
        warnings: The faults that were tolerated in reading it.
        source: The text and the file that it was read from.
        constraints: The domain's constraints and the problem's own.
        timed_literals: The changes that happen at fixed times.
        metric: Any metric other than the sum of the actions' costs.
    """

    name: str
    domain: Domain
    objects: Mapping[str, str]
    init: frozenset[Atom]
    goal: Formula
    values: Mapping[Atom, float] = field(default_factory=FrozenDict)
    minimize_cost: bool = False
    warnings: tuple[Finding, ...] = field(default=(), compare=False)
    source: Source = field(default_factory=Source, compare=False)
    constraints: tuple[Constraint, ...] = ()
    timed_literals: tuple[TimedLiteral, ...] = ()
    metric: Metric | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", FrozenDict(self.objects))
        object.__setattr__(self, "values", FrozenDict(self.values))
        object.__setattr__(self, "init", frozenset(self.init))

    @cached_property
    def features(self) -> frozenset[Feature]:
        """What a planner must support, beyond classical planning."""
        conditions = [self.goal, *(part for rule in self.constraints for part in rule.conditions)]
        counts_time_only = self.metric in (None, Metric("minimize", TOTAL_TIME))
        used = {
            Feature.CONSTRAINTS: self.constraints,
            Feature.NUMBERS: not counts_time_only
            or (self.domain.functions and any(any(comparisons(c)) for c in conditions)),
            Feature.TIME: self.timed_literals or any(rule.times for rule in self.constraints),
        }
        return self.domain.features | {feature for feature, is_used in used.items() if is_used}

    @cached_property
    def sorted_init(self) -> tuple[Atom, ...]:
        """The initial facts in an order that is the same in every process."""
        return tuple(sorted(self.init))

    @cached_property
    def _by_type(self) -> dict[tuple[str, ...], Mapping[str, None]]:
        return {}

    def objects_of(self, types: tuple[str, ...]) -> Mapping[str, None]:
        """The objects of any of these types, as an ordered set."""
        if types not in self._by_type:
            fitting = {name for name in self.domain.ancestors if self.domain.fits(name, types)}
            self._by_type[types] = {name: None for name, kind in self.objects.items() if kind in fitting}
        return self._by_type[types]

    @cached_property
    def spellings(self) -> Mapping[str, str]:
        """Each object's name, by its lower-case form."""
        return {name.lower(): name for name in self.objects}

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {len(self.objects)} objects, {len(self.init)} facts>"

    def __str__(self) -> str:
        return write_problem(self)

    _repr_html_ = as_html
