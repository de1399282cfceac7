"""What makes one plan better than another, as words say it: wishes and numbers, each of some rank."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from nsplan.pddl import (
    And,
    Atom,
    Formula,
    Metric,
    Parameter,
    Preference,
    Problem,
    parse_metric,
    parse_preferences,
)
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.formulas import Comparison, Expression, Operation, expression_text, objects_in
from nsplan.pddl.model.preferences import is_violated
from nsplan.pddl.reading.costs import counting_cost

HEADS = ("minimize", "maximize", "preference", "rank", "total-time")

# To outweigh a number altogether takes a bound on how far it differs between plans. This is assumed.
_SPAN_OF_A_NUMBER = 1000
_RANKED = re.compile(r"\s*\(\s*rank\s+(\d{1,3})\s*(\(.*\))\s*\)\s*", re.IGNORECASE | re.DOTALL)
_LEAST_COST = Metric("minimize", Atom(TOTAL_COST))


@dataclass(frozen=True)
class Objective:
    """Any gain at one rank outweighs all at the later ranks. With none, a metric prices the preference."""

    aim: Preference | Metric
    rank: int | None

    @property
    def conditions(self) -> tuple[Formula, ...]:
        aim = self.aim
        return aim.conditions if isinstance(aim, Preference) else (Comparison("=", aim.expression, 0),)

    @property
    def variables(self) -> tuple[Parameter, ...]:
        aim = self.aim
        return (
            (*aim.variables, *(v for r in aim.rules for v in r.variables))
            if isinstance(aim, Preference)
            else ()
        )

    @property
    def objects(self) -> frozenset[str]:
        rules = self.aim.rules if isinstance(self.aim, Preference) else ()
        return frozenset(objects_in(And(self.conditions))).union(*(rule.objects for rule in rules))

    def __str__(self) -> str:
        aim = self.aim
        text = (
            str(aim)
            if isinstance(aim, Preference)
            else f"({aim.direction} {expression_text(aim.expression)})"
        )
        return text if self.rank is None else f"(rank {self.rank} {text})"


def parse_objectives(problem: Problem, text: str) -> list[Objective]:
    """The preferences have no names yet. It raises `PDDLError`."""
    rank, body = (int(found[1]), found[2]) if (found := _RANKED.fullmatch(text)) else (None, text)
    if re.match(r"\s*\(\s*(min|max)imize\b", body, re.IGNORECASE):
        return [Objective(parse_metric(counting_cost(problem, [body]), body), rank or 2)]
    return [Objective(replace(wish, name=""), rank or 1) for wish in parse_preferences(problem, body)]


def named(objectives: Iterable[Objective], prefix: str = "wish") -> list[Objective]:
    """Each ranked preference gets a name of its own, by which the metric prices it."""
    return [
        replace(each, aim=replace(each.aim, name=f"{prefix}-{number}"))
        if isinstance(each.aim, Preference) and each.rank is not None
        else each
        for number, each in enumerate(objectives, 1)
    ]


def preferences_of(objectives: Iterable[Objective]) -> tuple[Preference, ...]:
    return tuple(each.aim for each in objectives if isinstance(each.aim, Preference))


def with_objectives(problem: Problem, objectives: Sequence[Objective]) -> Problem:
    """For objectives that are `named`. Where they set no number, the actions' costs break ties."""
    metric = joint_metric(problem, objectives)
    if metric == _LEAST_COST and TOTAL_COST not in problem.domain.numeric_fluents:
        return replace(problem, metric=None, minimize_cost=True)
    problem = counting_cost(problem, [expression_text(metric.expression)] if metric else [])
    preferences = (*problem.preferences, *preferences_of(objectives))
    return replace(problem, preferences=preferences, metric=metric, minimize_cost=False)


def own_metric(problem: Problem) -> Metric | None:
    return _LEAST_COST if problem.minimize_cost else problem.metric


def joint_metric(problem: Problem, objectives: Sequence[Objective]) -> Metric | None:
    """The problem's own metric comes last, unless the objectives have one."""
    ranked = [each for each in objectives if each.rank is not None]
    if (own := own_metric(problem)) and not any(isinstance(each.aim, Metric) for each in ranked):
        ranked.append(Objective(own, max((each.rank or 0 for each in ranked), default=0) + 1))
    if len(ranked) == 1 and isinstance(only := ranked[0].aim, Metric):
        return only
    parts = tuple(_weighted(problem, ranked))[::-1]
    return Metric("minimize", parts[0] if len(parts) == 1 else Operation("+", parts)) if parts else None


def _weighted(problem: Problem, objectives: Sequence[Objective]) -> Iterator[Expression]:
    weight = 1
    for _, group in groupby(sorted(objectives, key=lambda each: -(each.rank or 0)), lambda each: each.rank):
        span = 1
        for aim in (each.aim for each in group):
            if isinstance(aim, Metric):
                part, factor, most = (
                    aim.expression,
                    -weight if aim.is_maximized else weight,
                    _SPAN_OF_A_NUMBER,
                )
            else:
                part, factor = is_violated(aim.name), weight
                most = math.prod(len(problem.objects_of(variable.types)) for variable in aim.variables)
            yield part if factor == 1 else Operation("*", (factor, part))
            span += most
        weight *= span
