"""Compiles preferences into numbers that count violations, after Keyder and Geffner (2009).

A soft rule is followed by a hard one's monitors, but a step that breaks it only marks it as lost. One last
action needs the goal, and counts what is violated. The plans are the same, and so are their values.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from nsplan.pddl import Action, And, Assignment, Atom, Effect, Formula, Metric, Not, Parameter, Plan, Problem
from nsplan.pddl.logic.action_regression import ActionRegression
from nsplan.pddl.model.domain import TOTAL_COST, Rule
from nsplan.pddl.model.formulas import Expression, objects_in, substitute, terms
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.objective import weighted, worsened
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
    counters = {name: Atom(editor.fresh("violations")) for name in problem.preference_names}
    watched: list[MonitoredRule] = []
    charges = []
    for preference in problem.preferences:
        editor.mention(objects_in(And(preference.conditions)))
        kept = _kept(editor, preference, watched)
        charges.append(_charge(counters[preference.name], kept, preference.variables))
    ended, last = editor.declare("ended"), editor.fresh("end")
    for name, action in problem.domain.actions.items():
        regression = ActionRegression(problem, action, f"{editor.fresh('after')}-")
        editor.put(guarded_action(regression, watched))
        editor.strata += (copies := regression.copies())
        editor.predicates |= signatures((), copies)
        editor.change(name, also(*(_charge(counters[w.name], *w[1:]) for w in action.preferences)))
        editor.require(name, Not(ended))
    start = Simulator(problem)
    editor.facts.update(*([*initial_facts(each, start), *lost_at_start(each, start)] for each in watched))
    editor.predicates |= signatures(watched, ())
    editor.mention(objects_in(problem.goal))
    editor.put(Action(last, (), And((problem.goal, Not(ended))), (Effect((ended,)), *charges)))
    plain = _counting(replace(without_wishes(editor.problem()), goal=ended), counters)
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


def _charge(counter: Atom, kept: Formula, variables: tuple[Parameter, ...]) -> Effect:
    return Effect((), (), Not(kept), variables, (Assignment("increase", counter, 1),))


def _counting(problem: Problem, counters: dict[str, Atom]) -> Problem:
    """With the counters as numbers, which the metric reads in the place of `is-violated`."""
    domain, metric, values = problem.domain, problem.metric, dict(problem.values)
    if metric is None and problem.minimize_cost:
        domain = with_cost_as_fluent(replace(domain, cost_name=TOTAL_COST))
        metric, values[Atom(TOTAL_COST)] = Metric("minimize", Atom(TOTAL_COST)), 0
    if metric is None:
        metric = weighted(None, dict.fromkeys(counters, 1))
    elif "" in counters:
        metric = worsened(metric, is_violated(""))
    counts = (term for term in terms(metric.expression) if term.predicate == IS_VIOLATED)
    read: dict[Atom, Expression] = {term: counters.get(term.args[0], 0) for term in counts}
    functions = {**domain.functions, **{counter.predicate: () for counter in counters.values()}}
    return replace(
        problem,
        domain=replace(domain, functions=FrozenDict(functions)),
        values=values | dict.fromkeys(counters.values(), 0),
        metric=metric._replace(expression=substitute(metric.expression, read)),
        minimize_cost=False,
    )


def _without_last_step(last: str, result: Result) -> Result:
    if result.plan is None:
        return result
    plan = Plan(step for step in result.plan if step.name != last)
    return replace(result, plan=plan, origins=result.origins[: len(plan)], subgoals=())
