"""Compiles preferences into numbers that count violations, after Keyder and Geffner (2009).

A soft rule is followed by a hard one's monitors, but a step that breaks it only marks it as lost. One last
action needs the goal, and counts what is violated. The plans are the same, and rank the same.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from nsplan.pddl import Action, And, Assignment, Atom, Effect, Formula, Metric, Not, Parameter, Plan, Problem
from nsplan.pddl.logic.action_regression import ActionRegression
from nsplan.pddl.model.domain import TOTAL_COST, Rule
from nsplan.pddl.model.formulas import TOTAL_TIME, Expression, Operation, objects_in, substitute, terms
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.objective import penalties, worsened
from nsplan.pddl.model.preferences import IS_VIOLATED, Preference, is_violated
from nsplan.pddl.reading.costs import with_cost_as_fluent
from nsplan.pddl.state.simulator import Simulator
from nsplan.result import Result
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.insisting import without_wishes
from nsplan.rewriting.monitors import (
    MonitoredRule,
    at_the_end,
    guarded_action,
    initial_facts,
    lost_at_start,
    signatures,
    softly_watched,
)
from nsplan.rewriting.rewrite import Rewrite


@dataclass(frozen=True)
class Priced(Rewrite):
    """Each of its plans ends with the one step of `last_action`."""

    last_action: str = ""


def priced(problem: Problem) -> Priced:
    """For a problem without time or constraints, none of whose preferences counts steps."""
    editor = Editor(problem)
    prices, metric = _prices(editor)
    watched: list[MonitoredRule] = []
    charges = []
    for preference in (each for each in problem.preferences if prices[each.name].amount):
        editor.mention(objects_in(And(preference.conditions)))
        kept = _kept(editor, preference, watched)
        charges.append(_charge(prices[preference.name], kept, preference.variables))
    ended, last = editor.declare("ended"), editor.fresh("end")
    for name, action in problem.domain.actions.items():
        regression = ActionRegression(problem, action, f"{editor.fresh('after')}-")
        editor.put(guarded_action(regression, watched))
        editor.strata += (copies := regression.copies())
        editor.predicates |= signatures((), copies)
        editor.change(name, also(*(_charge(prices[w.name], *w[1:]) for w in action.preferences)))
        editor.require(name, Not(ended))
    start = Simulator(problem)
    editor.facts.update(*([*initial_facts(each, start), *lost_at_start(each, start)] for each in watched))
    editor.predicates |= signatures(watched, ())
    editor.mention(objects_in(problem.goal))
    editor.put(Action(last, (), And((problem.goal, Not(ended))), (Effect((ended,)), *charges)))
    plain = _counting(replace(without_wishes(editor.problem()), goal=ended, metric=metric), prices)
    return Priced(problem, plain, partial(_without_last_step, last), last_action=last)


def _kept(editor: Editor, preference: Preference, watched: list[MonitoredRule]) -> Atom | Not:
    """A literal that tells, in the last state, whether an instance is kept."""
    if isinstance(goal := preference.goal, Atom) or (isinstance(goal, Not) and isinstance(goal.part, Atom)):
        return goal
    parts: list[Formula] = []
    if any(rule.meaning.forbids for rule in preference.rules):
        parts.append(Not(lost := editor.declare("lost", preference.variables)))
    for rule in preference.rules:
        each = softly_watched(rule, preference.variables, editor.fresh("rule"))
        watched.append(each._replace(lost=lost) if rule.meaning.forbids else each)
        parts.append(at_the_end(rule, each.monitor))
    kept = editor.declare("kept", preference.variables)
    editor.strata.append((Rule(kept.predicate, preference.variables, And(tuple(parts))),))
    return kept


def _charge(price: Assignment, kept: Formula, variables: tuple[Parameter, ...]) -> Effect:
    return Effect((), (), Not(kept), variables, (price,))


def _prices(editor: Editor) -> tuple[dict[str, Assignment], Metric]:
    """What a violation does, by its name, and the metric that reads that. A linear one needs one number."""
    problem = editor.original
    if linear := penalties(problem):
        total = Atom(editor.fresh("penalty"))
        others = {Atom(TOTAL_COST): 1} if problem.minimize_cost and not problem.metric else linear.others
        parts = [Operation("*", (part, factor)) for part, factor in others.items()]
        prices = {name: Assignment("increase", total, weight) for name, weight in linear.weights.items()}
        return prices, Metric("minimize", Operation("+", (total, *parts)) if parts else total)
    assert problem.metric
    counters = {name: Atom(editor.fresh("violations")) for name in problem.preference_names}
    direction, expression = worsened(problem.metric, is_violated(""))
    counts = (term for term in terms(expression) if term.predicate == IS_VIOLATED)
    read: dict[Atom, Expression] = {term: counters.get(term.args[0], 0) for term in counts}
    prices = {name: Assignment("increase", counter, 1) for name, counter in counters.items()}
    return prices, Metric(direction, substitute(expression, read))


def _counting(problem: Problem, prices: dict[str, Assignment]) -> Problem:
    """With the counters as numbers that start from 0, the actions' costs included."""
    assert problem.metric
    domain = problem.domain
    if problem.minimize_cost:
        domain = with_cost_as_fluent(replace(domain, cost_name=TOTAL_COST))
    counters = [*(price.term for price in prices.values()), *terms(problem.metric.expression)]
    new = {term: 0 for term in counters if term.predicate not in domain.functions and term != TOTAL_TIME}
    functions = FrozenDict({**domain.functions, **{counter.predicate: () for counter in new}})
    values = {**({Atom(TOTAL_COST): 0} if problem.minimize_cost else {}), **problem.values, **new}
    return replace(problem, domain=replace(domain, functions=functions), values=values, minimize_cost=False)


def _without_last_step(last: str, result: Result) -> Result:
    if result.plan is None:
        return result
    plan = Plan(step for step in result.plan if step.name != last)
    return replace(result, plan=plan, origins=result.origins[: len(plan)], subgoals=())
