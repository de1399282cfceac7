"""Plans that meet as many goals as they can, and the reasons for what a plan leaves unmet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from nsplan.budget import Budget
from nsplan.explaining.conflicts import Requirement
from nsplan.explaining.sacrifices import why_given_up
from nsplan.explaining.wording import Wording
from nsplan.pddl import And, Formula, Preference, Problem, Violation, validate
from nsplan.pddl.model.formulas import TRUE, expression_text, number_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.objective import penalties, weighted
from nsplan.pddl.model.preferences import soft_goal
from nsplan.pddl.state.soft_rules import instances_of
from nsplan.planners.deciding import has_plan
from nsplan.planners.decompose.agenda import units
from nsplan.result import Result

_GOAL = "nsplan-goal"
# A goal counts for more than the steps' anonymous preferences, which weigh 1 whatever the metric.
_GOAL_WEIGHT = 1000
# For the reasons of all that is unmet. Preferences are often many, and seldom asked about.
_SECONDS_FOR_GOALS, _SECONDS_FOR_PREFERENCES = 5, 1
_LEAST_SECONDS_EACH = 0.25
_SECONDS_FOR_THE_WHOLE = 10
# So many of the preferences that were met are looked at as reasons.
_MAX_INSTANCES = 200


def with_soft_goals(problem: Problem) -> Problem:
    """Each part of the goal may be given up, and nothing else counts. The rules stay."""
    wishes = tuple(soft_goal(_GOAL, goal) for goal in units(problem, problem.goal))
    metric = weighted(None, {_GOAL: _GOAL_WEIGHT})
    return replace(problem, goal=TRUE, preferences=wishes, metric=metric, minimize_cost=False)


def goals_left(soft: Problem, result: Result) -> tuple[Formula, list[Formula]]:
    """For a plan of a problem `with_soft_goals`: the goal that it meets, and the parts that it does not."""
    violated = {each.condition for each in validate(soft, result.plan or ()).violated if each.name == _GOAL}
    goals = [wish.goal for wish in soft.preferences if wish.name == _GOAL and wish.goal is not None]
    return And(tuple(g for g in goals if g not in violated)), [g for g in goals if g in violated]


def first_try(budget: Budget) -> Budget:
    """For the whole goal. A proof may take for ever, and the search for the most goals can meet all."""
    return budget.share(min(_SECONDS_FOR_THE_WHOLE, budget.remaining / 3))


def best_effort(problem: Problem, solve: Callable[[Problem, Budget], Result], budget: Budget) -> Result:
    """For a problem whose whole goal got no plan. The result's problem has only the goals that are met."""
    soft = with_soft_goals(problem)
    result = solve(soft, budget.share(budget.remaining * 0.7))
    if result.plan is None:
        return replace(result, problem=problem)
    met, left = goals_left(soft, result)
    reduced, is_optimal = replace(problem, goal=met), result.is_optimal
    if problem.metric or problem.minimize_cost or problem.preferences:
        better = solve(reduced, budget.share(budget.remaining / 2))
        result, is_optimal = better if better.solved else result, is_optimal and better.is_optimal
    return replace(result, problem=reduced, is_optimal=is_optimal, unmet=FrozenDict(dict.fromkeys(left, "")))


def with_reasons(result: Result, wording: Wording, budget: Budget) -> Result:
    """A solved result, with a reason for each goal in `unmet`, and for each preference that it violates."""
    problem = result.problem
    assert problem and result.plan is not None
    violated = validate(problem, result.plan).violated if problem.preference_names else ()
    lost: list[Formula | Violation] = [*result.unmet, *sorted(violated, key=lambda each: -(each.weight or 0))]
    share = budget.share(_SECONDS_FOR_GOALS if result.unmet else _SECONDS_FOR_PREFERENCES, record=False)
    kept = dict(_kept(problem, violated, wording))
    reasons: dict[Formula | Violation, str] = {}
    for number, part in enumerate(lost):
        own = share.share(max(share.remaining / (len(lost) - number), _LEAST_SECONDS_EACH))
        if not isinstance(part, Violation):
            reason = why_given_up(problem, [part], {}, has_plan, wording, own)
            reasons[part] = reason or "the search for the most goals ended too soon: a plan meets it as well"
        elif (
            part.step or (reason := why_given_up(problem, _parts(part), kept, has_plan, wording, own)) is None
        ):
            reasons[part] = _outweighed(problem, part, result.is_optimal)
        else:
            reasons[part] = reason
    return replace(result, unmet=FrozenDict(reasons))


def _parts(wish: Preference | Violation) -> list[Requirement]:
    return [r.conditions[0] if r.meaning.is_final and not r.variables else r for r in wish.rules]


def _kept(
    problem: Problem, violated: Sequence[Violation], wording: Wording
) -> Iterator[tuple[Requirement, str]]:
    broken = {each.rules for each in violated}
    instances = (each for wish in problem.preferences for _, each in instances_of(wish, problem))
    for wish in islice(instances, _MAX_INSTANCES):
        if wish.rules not in broken:
            yield from ((part, wording.preference(part)) for part in _parts(wish))


def _outweighed(problem: Problem, violation: Violation, is_optimal: bool) -> str:
    if violation.weight == 0:
        return "the metric sets no price on it"
    linear = penalties(problem)
    others = (
        " and ".join(map(expression_text, linear.others))
        if linear and linear.others
        else "the rest of the metric"
    )
    price = "" if violation.weight is None else f", at its weight of {number_text(violation.weight)}"
    verdict = "no plan is better for meeting it" if is_optimal else "no better plan was found that meets it"
    return f"it was given up for {others}: {verdict}{price}"
