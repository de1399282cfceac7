"""Compiles constraints into preconditions, goals and monitors: predicates that remember what has happened.

The method is TCORE's (Bonassi et al., 2021), on action schemas. A step that would end in a state that breaks
a rule cannot be taken, and the compiled problem has exactly the plans of the original one.

A rule cannot be compiled if it has a time, or names what a timed literal or a continuous effect changes, or a
number that one step changes once for each of many objects.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from nsplan.atom import Atom
from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.logic.action_regression import ActionRegression, symbols, with_dependents
from nsplan.pddl.model.actions import Action
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    And,
    Exists,
    Formula,
    bind,
    conjunction,
    conjuncts,
    objects_in,
)
from nsplan.pddl.state.simulator import Simulator
from nsplan.result import Result, Status
from nsplan.rewriting.editor import Editor
from nsplan.rewriting.monitors import (
    MonitoredRule,
    forbidden_at_start,
    goals_of,
    guarded_action,
    initial_facts,
    signatures,
    watched_rules,
)
from nsplan.rewriting.rewrite import Rewrite, unchanged
from nsplan.rewriting.step_limits import without_step_limits


def without_rules(problem: Problem) -> Rewrite:
    """The problem without constraints, whose plans are those that keep them."""
    if problem.step_limits:
        return without_step_limits(problem).then(without_rules)
    if not problem.constraints:
        return unchanged(problem)
    _require_compilable(problem)
    editor = Editor(problem)
    watched = list(watched_rules(problem, editor.prefix))

    def guarded(action: Action) -> Action:
        regression = ActionRegression(problem, action, f"{editor.fresh('after')}-")
        action = guarded_action(regression, watched)
        editor.strata += regression.copies()
        return action

    for name in problem.domain.actions:
        editor.change(name, guarded, guarded)
    editor.facts.update(*(each.table for each in watched))
    start = Simulator(replace(problem, init=problem.init | editor.facts))
    editor.facts.update(*(initial_facts(each, start) for each in watched))
    editor.predicates |= signatures(watched, editor.strata[len(problem.domain.strata) :])
    editor.mention(name for each in watched for part in each.rule.conditions for name in objects_in(part))
    broken = _broken_at_start(problem)
    goals = [editor.declare("kept")] if broken else [g for each in watched for g in goals_of(each, start)]
    plain = replace(editor.problem(), goal=conjunction([*goals, problem.goal]), constraints=())
    return Rewrite(problem, plain, partial(_restored, watched, broken))


def _restored(rules: list[MonitoredRule], broken: list[Constraint], result: Result) -> Result:
    watched = {each.monitor.predicate: each for each in rules}

    def meaning(goal: Formula) -> Formula:
        """A part of the plan that serves monitors alone is named after the conditions that they await."""
        own, awaited = [], []
        for part in conjuncts(goal):
            if isinstance(part, Atom) and (each := watched.get(part.predicate)):
                awaited.append(
                    bind(each.rule.conditions[-1], dict(zip(each.monitor.args, part.args, strict=True)))
                )
            else:
                own.append(part)
        parts = own or awaited
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    subgoals = tuple(
        replace(subgoal, goal=meaning(subgoal.goal)) if symbols(subgoal.goal) & watched.keys() else subgoal
        for subgoal in result.subgoals
    )
    if result.plan is None and broken:
        return replace(result, status=Status.UNSOLVABLE, message=f"the initial state breaks {broken[0]}")
    if result.status == Status.UNSOLVABLE:
        return replace(result, message="no plan reaches the goal and keeps the constraints")
    return replace(result, subgoals=subgoals)


def _require_compilable(problem: Problem) -> None:
    flows = [effect for action in problem.domain.durative_actions.values() for effect in action.continuous]
    atoms = [literal.atom for literal in problem.timed_literals]
    atoms += [change.term for effect in flows for change in effect.assignments]
    timed = with_dependents(problem.domain, {atom.predicate for atom in atoms})
    for rule in problem.constraints:
        if rule.times or (not rule.meaning.is_final and symbols(And(rule.conditions)) & timed):
            raise InputError(f"{rule} depends on the clock, so it cannot become a condition of actions")


def _broken_at_start(problem: Problem) -> list[Constraint]:
    start = Simulator(problem)
    return [
        rule for rule in problem.constraints if start.holds(Exists(rule.variables, forbidden_at_start(rule)))
    ]
