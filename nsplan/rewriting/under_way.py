"""Rewrites for a robot whose steps overlap: the steps that are running, and agents that do one at a time."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from nsplan.pddl import (
    Action,
    Atom,
    Constraint,
    DurativeAction,
    Effect,
    Not,
    Parameter,
    Problem,
    Step,
    TimedPlan,
)
from nsplan.pddl.model.formulas import DURATION, TRUE, Comparison, conjunction, substitute
from nsplan.pddl.state.durations import SEPARATION
from nsplan.pddl.state.happenings import StepPoint
from nsplan.result import Result
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.rewrite import Rewrite, unchanged


def with_steps_under_way(problem: Problem, starts: Sequence[StepPoint], now: float) -> Rewrite:
    """For a problem whose initial state has the start effects of these steps, which must be let finish.

    What is left of each becomes an action that starts before any other. On the way back it is the step
    again, with the time that it has left as its duration.
    """
    if not starts:
        return unchanged(problem)
    editor, originals, goals = Editor(problem), dict[Step, Step](), [problem.goal]
    for start in starts:
        assert start.durative and start.duration is not None
        due = editor.declare("due", start.durative.parameters)
        begun, ended, name = editor.declare("begun"), editor.declare("ended"), editor.fresh("rest")
        editor.facts.update([due.bind(start.binding), *(Atom(*fact) for fact in start.remembered)])
        first = Action(name, start.durative.parameters, due, (Effect(adds=(begun,), deletes=(due,)),))
        editor.put(_rest(start.durative, first, ended, start.duration, start.time + start.duration - now))
        for other in problem.domain.actions:
            editor.require(other, begun)
        originals[Step(name, start.step.args)] = start.step
        goals.append(ended)

    def back(result: Result) -> Result:
        if not isinstance(result.plan, TimedPlan):
            return result
        return replace(result, plan=TimedPlan((originals.get(s, s), t) for s, t in result.plan.timed()))

    rules = tuple(_not_counting(rule, originals) for rule in problem.constraints)
    return Rewrite(problem, replace(editor.problem(), goal=conjunction(goals), constraints=rules), back)


def _rest(action: DurativeAction, start: Action, ended: Atom, whole: float, left: float) -> DurativeAction:
    def with_duration(effect: Effect) -> Effect:
        changes = (c._replace(amount=substitute(c.amount, {DURATION: whole})) for c in effect.assignments)
        return replace(effect, assignments=tuple(changes))

    effects = (*map(with_duration, action.end.effects), Effect(adds=(ended,)))
    return replace(
        action,
        name=start.name,
        duration=(Comparison("=", DURATION, round(max(left, SEPARATION), 6)),),
        start=start,
        end=replace(action.end, name=start.name, effects=effects, costs=()),
        continuous=tuple(map(with_duration, action.continuous)),
    )


def _not_counting(rule: Constraint, steps: Collection[Step]) -> Constraint:
    """They were counted when they started."""
    counted = sum(any(pattern.matches(step) for pattern in rule.steps) for step in steps)
    return replace(rule, limit=rule.limit + counted) if counted else rule


def overlaps_an_agent(plan: TimedPlan, agents: Collection[str]) -> bool:
    """Whether the plan has one of these in two steps at once."""
    busy_until: dict[str, float] = {}
    for step, timing in plan.timed():
        own = {arg for arg in step.args if arg in agents}
        if any(timing.start < busy_until.get(agent, 0) for agent in own):
            return True
        busy_until |= dict.fromkeys(own, timing.end)
    return False


def one_step_each(problem: Problem, agents: Collection[str]) -> Rewrite:
    """A step can start only when none of the agents among its arguments is in another."""
    editor = Editor(problem)
    busy, acts = (editor.declare(hint, (Parameter("?x"),)).predicate for hint in ("busy", "agent"))
    editor.facts.update(Atom(acts, (agent,)) for agent in agents)
    for name, action in problem.domain.actions.items():
        for variable, types in action.parameters:
            if not (acting := [each in agents for each in problem.objects_of(types)]) or not any(acting):
                continue
            lock, condition = Atom(busy, (variable,)), TRUE if all(acting) else Atom(acts, (variable,))
            editor.require(name, Not(lock))
            if name in problem.domain.durative_actions:
                editor.change(name, also(Effect((lock,), (), condition)), also(Effect(deletes=(lock,))))
    return Rewrite(
        problem, editor.problem(), loss="no plan was found in which each agent does one step at a time"
    )
