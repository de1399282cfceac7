"""Makes a step or a condition a part of every plan."""

from __future__ import annotations

from dataclasses import replace

from nsplan.pddl import Action, Atom, Constraint, Effect, Formula, Plan, Problem, Step
from nsplan.pddl.model.constraints import RuleKind
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.reading.costs import counting_cost
from nsplan.result import Result
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.rewrite import Rewrite


def forcing(problem: Problem, asked: Step | Formula) -> Rewrite:
    """Its plans are those that take the step, or pass through the condition. A proof is about those alone."""
    if not isinstance(asked, Step):
        rule = Constraint(RuleKind.SOMETIME, (asked,))
        return Rewrite(problem, counting_cost(replace(problem, constraints=(*problem.constraints, rule))))
    editor = Editor(problem)
    wanted = editor.declare("wanted", problem.domain.actions[asked.name].parameters)
    taken = editor.declare("taken")
    editor.facts.add(Atom(wanted.predicate, asked.args))
    editor.change(asked.name, also(Effect(adds=(taken,), condition=wanted)))
    marked = replace(editor.problem(), goal=conjunction([problem.goal, taken]))
    return Rewrite(problem, marked, lambda result: replace(result, subgoals=()))


def ending_with(problem: Problem, action: str, condition: Formula) -> Rewrite:
    """Its plans end with a step of the action, in a state where this condition holds in place of its own."""

    def renamed(result: Result) -> Result:
        if not (plan := result.plan):
            return result
        return replace(result, plan=Plan([*plan[:-1], Step(action, plan[-1].args)]))

    editor = Editor(problem)
    tried, parameters = editor.declare("tried"), problem.domain.actions[action].parameters
    editor.put(Action(editor.fresh("try"), parameters, condition, (Effect((tried,)),)))
    return Rewrite(problem, replace(editor.problem(), goal=tried, minimize_cost=False), renamed)
