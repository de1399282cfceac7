"""A problem without preferences: the chosen ones are hard, and the others are gone."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import replace

from nsplan.pddl import Action, Atom, Constraint, Domain, Feature, Forall, Formula, Preference, Problem
from nsplan.pddl.model.actions import SoftCondition
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.formulas import conjunction, terms, terms_in
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.objective import penalties, settled
from nsplan.pddl.model.problem import Metric
from nsplan.result import Result
from nsplan.rewriting.editor import Editor
from nsplan.rewriting.rewrite import Rewrite, unchanged

_COST = Atom(TOTAL_COST)


def insisting(
    problem: Problem, preferences: Iterable[Preference] = (), names: Container[str] = ()
) -> Rewrite:
    """These ground preferences are hard, and so are the actions' that have one of these names.

    The metric keeps what counts no violation.
    """
    if Feature.PREFERENCES not in problem.features:
        return unchanged(problem)
    goals: list[Formula] = []
    rules: list[Constraint] = []
    for preference in preferences:
        if preference.goal is None:
            rules += preference.rules
        else:
            goals.append(preference.goal)
    plain = without_wishes(problem, lambda wishes: [_hard(wish) for wish in wishes if wish.name in names])
    goal = conjunction([problem.goal, *goals]) if goals else problem.goal
    plain = replace(plain, goal=goal, constraints=tuple(dict.fromkeys([*problem.constraints, *rules])))
    linear = penalties(problem)
    plain = replace(plain, metric=settled(plain, {}) if linear and linear.others else None)
    if linear and list(linear.others) == [_COST] and linear.others[_COST] > 0:
        plain = _with_action_costs(plain)
    return Rewrite(problem, plain, _unproved)


def _unproved(result: Result) -> Result:
    return replace(result, is_optimal=False)


def _hard(wish: SoftCondition) -> Formula:
    return Forall(wish.variables, wish.condition) if wish.variables else wish.condition


def without_wishes(
    problem: Problem, needed: Callable[[tuple[SoftCondition, ...]], list[Formula]] = lambda wishes: []
) -> Problem:
    """With no preferences, but the same metric. Actions need these conditions in the place of theirs."""

    def plain(action: Action) -> Action:
        precondition = conjunction([action.precondition, *needed(action.preferences)])
        return replace(action, precondition=precondition, preferences=())

    if problem.domain.soft_conditions:
        editor = Editor(problem)
        for name in problem.domain.actions:
            editor.change(name, plain, plain)
            if not isinstance(action := editor.action(name), Action):
                invariant = conjunction([action.invariant, *needed(action.preferences)])
                editor.put(replace(action, invariant=invariant, preferences=()))
        problem = editor.problem()
    domain = replace(problem.domain, preferences=()) if problem.domain.preferences else problem.domain
    return replace(problem, domain=domain, preferences=())


def _with_action_costs(problem: Problem) -> Problem:
    """Net benefit reads the cost counter. Where nothing else does, the task is classical again."""
    domain = problem.domain
    conditions = [problem.goal, *domain.conditions, *(c for r in problem.constraints for c in r.conditions)]
    if domain.durative_actions or any(_COST in terms_in(condition) for condition in conditions):
        return problem
    if not _only_sums_costs(domain, problem):
        return replace(problem, metric=Metric("minimize", _COST))
    actions = FrozenDict({name: _costing(action) for name, action in domain.actions.items()})
    return replace(problem, domain=replace(domain, actions=actions), metric=None, minimize_cost=True)


def _only_sums_costs(domain: Domain, problem: Problem) -> bool:
    unfit = {term.predicate for term, value in problem.values.items() if value < 0} | domain.numeric_fluents
    for effect in domain.effects:
        for operator, term, amount in effect.assignments:
            if _COST in terms(amount):
                return False
            is_fixed = isinstance(amount, Atom) and amount.predicate not in unfit
            is_cost = is_fixed or (isinstance(amount, int | float) and amount >= 0)
            if term == _COST and not (effect.is_plain and operator == "increase" and is_cost):
                return False
    return True


def _costing(action: Action) -> Action:
    amounts = [c.amount for effect in action.effects for c in effect.assignments if c.term == _COST]
    effects = (
        replace(e, assignments=tuple(c for c in e.assignments if c.term != _COST)) for e in action.effects
    )
    return replace(
        action,
        effects=tuple(effect for effect in effects if effect.adds or effect.deletes or effect.assignments),
        costs=tuple(amount for amount in amounts if isinstance(amount, Atom | int | float)),
    )
