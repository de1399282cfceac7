"""Makes a step or a condition a part of every plan."""

from __future__ import annotations

from dataclasses import replace

from nsplan.errors import InputError
from nsplan.explaining.stepping import one_step
from nsplan.pddl import Atom, Constraint, Effect, Formula, Problem, Step, parse_condition
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.steps import resolve

_WANTED = "nsplan--wanted"
_TAKEN = Atom("nsplan--taken")


def step_or_condition(problem: Problem, asked: Step | Formula | str) -> Step | Formula:
    """Text that starts with an action's name is a step."""
    if not isinstance(asked, Step | Formula | str):
        raise InputError(f"expected a step or a condition, such as '(move a b)', found {asked!r}")
    words = str(asked).replace("(", " ").replace(")", " ").lower().split()
    if isinstance(asked, Step) or (
        isinstance(asked, str) and words and words[0] in problem.domain.definitions
    ):
        return resolve(problem, one_step(problem, asked))
    return parse_condition(problem, str(asked))


def forced(problem: Problem, asked: Step | Formula) -> Problem:
    """The problem whose plans are those of this one that take the step, or pass through the condition."""
    if not isinstance(asked, Step):
        return replace(problem, constraints=(*problem.constraints, Constraint("sometime", (asked,))))
    domain, name = problem.domain, asked.name
    action, duratives = domain.actions[name], dict(domain.durative_actions)
    mark = Effect(adds=(_TAKEN,), condition=Atom(_WANTED, tuple(p.name for p in action.parameters)))
    if name in duratives:
        start = duratives[name].start
        duratives[name] = replace(duratives[name], start=replace(start, effects=(*start.effects, mark)))
    marked = replace(
        domain,
        predicates=FrozenDict({**domain.predicates, _WANTED: action.parameters, _TAKEN.predicate: ()}),
        actions=FrozenDict({**domain.actions, name: replace(action, effects=(*action.effects, mark))}),
        durative_actions=FrozenDict(duratives),
    )
    init = problem.init | {Atom(_WANTED, asked.args)}
    return replace(problem, domain=marked, init=init, goal=conjunction([problem.goal, _TAKEN]))
