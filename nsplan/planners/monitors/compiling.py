"""From a problem with constraints to one without, and back from its result."""

from __future__ import annotations

from dataclasses import replace

from nsplan.atom import Atom
from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.logic.action_regression import ActionRegression, symbols, with_dependents
from nsplan.pddl.logic.compression import compress
from nsplan.pddl.model.actions import Action
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    FALSE,
    And,
    Exists,
    Formula,
    Not,
    bind,
    conjunction,
    conjuncts,
    objects_in,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.monitors.rules import (
    free_prefix,
    goals_of,
    guarded_action,
    initial_facts,
    signatures,
    watched_rules,
)
from nsplan.result import Result, Status


def compiled(problem: Problem) -> Problem:
    """The problem without constraints, whose plans are those that keep them."""
    if not problem.constraints:
        return problem
    _require_compilable(problem)
    domain, prefix, watched = problem.domain, free_prefix(problem), list(watched_rules(problem))
    strata = list(domain.strata)

    def guarded(action: Action) -> Action:
        regression = ActionRegression(problem, action, f"{prefix}after-{len(strata)}-")
        action = guarded_action(regression, watched)
        strata.extend(regression.copies())
        return action

    actions = {
        name: a if name in domain.durative_actions else guarded(a) for name, a in domain.actions.items()
    }
    durative = {
        n: replace(a, start=guarded(a.start), end=guarded(a.end)) for n, a in domain.durative_actions.items()
    }
    init = problem.init.union(*(each.table for each in watched))
    start = Simulator(replace(problem, init=init))
    init = init.union(*(initial_facts(each, start) for each in watched))
    goals = [goal for each in watched for goal in goals_of(each, start)]
    predicates = {**domain.predicates, **signatures(watched, strata[len(domain.strata) :])}
    if _broken_at_start(problem):
        predicates[f"{prefix}kept"] = ()
        goals = [Atom(f"{prefix}kept")]
    named = [name for each in watched for part in each.rule.conditions for name in objects_in(part)]
    domain = replace(
        domain,
        constants=FrozenDict({**domain.constants, **{name: problem.objects[name] for name in named}}),
        predicates=FrozenDict(predicates),
        actions=FrozenDict(actions),
        durative_actions=FrozenDict(durative),
        strata=tuple(strata),
    )
    if durative:
        steps = {name: compress(action, domain, problem.objects) for name, action in durative.items()}
        domain = replace(domain, actions=FrozenDict(actions | steps))
    return replace(
        problem, domain=domain, init=init, goal=conjunction([*goals, problem.goal]), constraints=()
    )


def restored(result: Result, problem: Problem) -> Result:
    """A result for `compiled(problem)`, in the terms of `problem`."""
    if not problem.constraints:
        return result
    watched = {each.monitor.predicate: each for each in watched_rules(problem)}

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
    if result.plan is None and (broken := _broken_at_start(problem)):
        return replace(result, status=Status.UNSOLVABLE, message=f"the initial state breaks {broken[0]}")
    if result.status == Status.UNSOLVABLE:
        return replace(result, message="no plan reaches the goal and keeps the constraints")
    return replace(result, subgoals=subgoals, problem=result.problem and problem)


def _require_compilable(problem: Problem) -> None:
    flows = [effect for action in problem.domain.durative_actions.values() for effect in action.continuous]
    atoms = [literal.atom for literal in problem.timed_literals]
    atoms += [change.term for effect in flows for change in effect.assignments]
    timed = with_dependents(problem.domain, {atom.predicate for atom in atoms})
    for rule in problem.constraints:
        if rule.times or (rule.kind != "at end" and symbols(And(rule.conditions)) & timed):
            raise InputError(f"{rule} depends on the clock, so it cannot become a condition of actions")


def _broken_at_start(problem: Problem) -> list[Constraint]:
    start = Simulator(problem)
    return [
        rule for rule in problem.constraints if start.holds(Exists(rule.variables, _forbidden_at_start(rule)))
    ]


def _forbidden_at_start(rule: Constraint) -> Formula:
    if rule.kind == "always":
        return Not(rule.conditions[0])
    return rule.conditions[0] if rule.kind == "sometime-before" else FALSE
