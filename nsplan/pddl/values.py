"""Domains, problems and plans. Each is immutable and spells a name as its declaration did."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, TypeVar

from nsplan import views
from nsplan.errors import Finding
from nsplan.pddl.formulas import OBJECT, TRUE, Atom, Formula, Parameter, conjuncts
from nsplan.pddl.syntax import Source
from nsplan.pddl.writer import write_domain, write_problem

K = TypeVar("K")
V = TypeVar("V")

TOTAL_COST = "total-cost"

_VARIANT = re.compile(r"(?<=.)--variant-\d+$")


def variant_name(name: str, number: int) -> str:
    """The name that tells a later definition of an action from the first."""
    return f"{name}--variant-{number}"


def written_name(name: str) -> str:
    """An action's name as its file and its plans have it."""
    return _VARIANT.sub("", name)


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
class Effect:
    """What is added and deleted for each value of `variables` that satisfies `condition`."""

    adds: tuple[Atom, ...] = ()
    deletes: tuple[Atom, ...] = ()
    condition: Formula = TRUE
    variables: tuple[Parameter, ...] = ()

    @property
    def is_plain(self) -> bool:
        return not self.variables and self.condition == TRUE


@dataclass(frozen=True)
class Action:
    """An action schema. Its cost is the sum of `costs`: numbers and static function terms."""

    name: str
    parameters: tuple[Parameter, ...]
    precondition: Formula
    effects: tuple[Effect, ...]
    costs: tuple[float | Atom, ...] = ()


@dataclass(frozen=True)
class Rule:
    """One way in which a derived predicate becomes true."""

    predicate: str
    parameters: tuple[Parameter, ...]
    body: Formula


@dataclass(frozen=True, repr=False)
class Domain:
    """A PDDL domain. `types` maps a type to its parents; `strata` holds the rules in evaluation order.

    `undeclared` holds the names that actions use and leave to the problem to declare, with their offsets.
    `cost_name` is what the file calls `total-cost`.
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
        return frozenset(rule.predicate for stratum in self.strata for rule in stratum)

    @cached_property
    def fluents(self) -> frozenset[str]:
        """The predicates whose truth can change."""
        effects = [effect for action in self.actions.values() for effect in action.effects]
        return self.derived | {atom.predicate for e in effects for atom in (*e.adds, *e.deletes)}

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
    def memo(self) -> dict[Any, Any]:
        """Holds what is compiled from this domain, so that it lives exactly as long as the domain."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        return f"<Domain {self.name}: {len(self.predicates)} predicates, {len(self.actions)} actions>"

    def __str__(self) -> str:
        return write_domain(self)


@dataclass(frozen=True, repr=False)
class Problem:
    """A PDDL problem with its domain. `objects` maps each name, constants included, to its type."""

    name: str
    domain: Domain
    objects: Mapping[str, str]
    init: frozenset[Atom]
    goal: Formula
    values: Mapping[Atom, float] = field(default_factory=FrozenDict)
    minimize_cost: bool = False
    warnings: tuple[Finding, ...] = field(default=(), compare=False)
    source: Source = field(default_factory=Source, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", FrozenDict(self.objects))
        object.__setattr__(self, "values", FrozenDict(self.values))
        object.__setattr__(self, "init", frozenset(self.init))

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

    def _repr_html_(self) -> str:
        return views.of_problem(self, conjuncts(self.goal))


class Step(NamedTuple):
    """An action applied to objects."""

    name: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"({' '.join((written_name(self.name), *self.args))})"


class Plan(tuple[Step, ...]):
    """A sequence of steps. It prints in the IPC form, one step a line."""

    __slots__ = ()

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    def __repr__(self) -> str:
        return f"Plan({[str(step) for step in self]})"
