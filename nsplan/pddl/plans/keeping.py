"""The preferences that a plan keeps, as requirements that its steps serve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.plans.validator import validate
from nsplan.pddl.state.soft_rules import instances_of


def with_kept_preferences(problem: Problem, plan: Sequence[Step]) -> Problem:
    """The soft goals and rules that a valid plan keeps are hard too."""
    if not problem.preferences:
        return problem
    broken = {violation.rules for violation in validate(problem, plan).violated}
    instances = (each for preference in problem.preferences for _, each in instances_of(preference, problem))
    kept = [instance for instance in instances if instance.rules not in broken]
    goal = conjunction([problem.goal, *(each.goal for each in kept if each.goal is not None)])
    rules = (rule for each in kept if each.goal is None for rule in each.rules)
    return replace(problem, goal=goal, constraints=tuple(dict.fromkeys([*problem.constraints, *rules])))
