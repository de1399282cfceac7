"""A problem. It is immutable, and spells a name as its declaration did."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.errors import Finding, UnsupportedError
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import (
    TOTAL_TIME,
    And,
    Expression,
    Formula,
    comparisons,
    conjuncts,
    expression_text,
    number_text,
    terms,
    value_text,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.preferences import IS_VIOLATED, Preference, preference_text
from nsplan.pddl.model.syntax import Source
from nsplan.pddl.model.temporal import TimedLiteral
from nsplan.pddl.model.writer import (
    constraints_section,
    definition,
    section,
    timed_literal_text,
    typed_names,
)
from nsplan.views.rendering import grouped, render


class Metric(NamedTuple):
    """What makes one plan better than another.

    Attributes:
        direction: `minimize` or `maximize`.
        expression: What is measured, in the final state.
    """

    direction: str
    expression: Expression

    @property
    def is_maximized(self) -> bool:
        """Whether more is better."""
        return self.direction == "maximize"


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
        preferences: The soft goals and soft rules, the domain's included. Actions hold their own.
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
    preferences: tuple[Preference, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", FrozenDict(self.objects))
        object.__setattr__(self, "values", FrozenDict(self.values))
        object.__setattr__(self, "init", frozenset(self.init))

    @cached_property
    def features(self) -> frozenset[Feature]:
        """What a planner must support, beyond classical planning."""
        rules = self.all_rules
        conditions = [self.goal, *(part for rule in rules for part in rule.conditions)]
        measured = {term.predicate for term in terms(self.metric.expression)} if self.metric else set()
        is_plain = self.metric in (None, Metric("minimize", TOTAL_TIME)) or measured <= {IS_VIOLATED}
        used = {
            Feature.CONSTRAINTS: self.constraints,
            Feature.NUMBERS: not is_plain
            or (self.domain.functions and any(any(comparisons(c)) for c in conditions)),
            Feature.TIME: self.timed_literals or any(rule.times for rule in rules),
            Feature.PREFERENCES: self.preference_names or IS_VIOLATED in measured,
        }
        return self.domain.features | {feature for feature, is_used in used.items() if is_used}

    @cached_property
    def all_rules(self) -> tuple[Constraint, ...]:
        """The constraints, and the rules of the preferences, each with its preference's variables too."""
        soft = ((rule, preference.variables) for preference in self.preferences for rule in preference.rules)
        return (*self.constraints, *(replace(r, variables=(*outer, *r.variables)) for r, outer in soft))

    @cached_property
    def preference_names(self) -> Mapping[str, None]:
        """The names of its preferences and its actions', as an ordered set. The anonymous have ""."""
        names = [preference.name for preference in self.preferences]
        return dict.fromkeys([*names, *(wish.name for wish in self.domain.soft_conditions)])

    @cached_property
    def step_limits(self) -> tuple[Constraint, ...]:
        """The `at-most-steps` among the constraints."""
        return tuple(rule for rule in self.constraints if rule.meaning.counts_steps)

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
        return _written(self)

    def _repr_html_(self) -> str:
        return render(
            "problem.html",
            problem=self,
            objects=grouped((kind, name) for name, kind in self.objects.items()),
            facts=grouped((atom.predicate, atom) for atom in self.sorted_init),
            numbers=[value_text(term, value) for term, value in sorted(self.values.items())],
            goals=conjuncts(self.goal),
        )


def require_standard(problem: Problem, reader: str) -> None:
    """Raise `UnsupportedError` rather than show another program a rule that only nsplan knows."""
    if limits := [rule for rule in problem.all_rules if rule.meaning.counts_steps]:
        message = (
            f"{reader} cannot hold {limits[0]}, which is nsplan's own extension of PDDL3; "
            "pass the planner to nsplan.solve, which compiles the rule away"
        )
        raise UnsupportedError([Finding("error", message, kind="unsupported")])


def _written(problem: Problem) -> str:
    own = {name: kind for name, kind in problem.objects.items() if name not in problem.domain.constants}
    values = [f"(= {term} {number_text(value)})" for term, value in sorted(problem.values.items())]
    timed = map(timed_literal_text, problem.timed_literals)
    metric = problem.metric
    soft = [preference for preference in problem.preferences if preference not in problem.domain.preferences]
    rules = [rule for rule in problem.constraints if rule not in problem.domain.constraints]
    sections = [
        f"(:domain {problem.domain.name})",
        _requirements(problem),
        section(":objects", typed_names(own)),
        section(":init", [*map(str, problem.sorted_init), *values, *timed], always=True),
        f"(:goal {_goal_text(problem.goal, soft)})",
        constraints_section([*rules, *(preference for preference in soft if preference.goal is None)]),
        "(:metric minimize (total-cost))" if problem.minimize_cost and not metric else "",
        f"(:metric {metric.direction} {expression_text(metric.expression)})" if metric else "",
    ]
    return definition(f"(problem {problem.name})", sections)


def _goal_text(goal: Formula, preferences: list[Preference]) -> str:
    soft = [preference_text(p.name, str(p.goal), p.variables) for p in preferences if p.goal is not None]
    if not (soft or isinstance(goal, And)):
        return str(goal)
    return section("and", [*map(str, goal.parts if isinstance(goal, And) else [goal]), *soft], always=True)


def _requirements(problem: Problem) -> str:
    has_rules = problem.constraints or any(preference.goal is None for preference in problem.preferences)
    used = {
        ":constraints": has_rules and not problem.domain.constraints,
        ":preferences": problem.preferences,
        ":numeric-fluents": Feature.NUMBERS in problem.features - problem.domain.features,
        ":timed-initial-literals": problem.timed_literals,
    }
    names = [name for name, is_used in used.items() if is_used]
    return f"(:requirements {' '.join(names)})" if names else ""
