"""Seeded random walks and mutated plans, judged by both nsplan and unified-planning."""

import random
from dataclasses import replace
from itertools import product

import pytest

from nsplan.generators import NAMES, generate
from nsplan.pddl import And, Not, Plan, Step, parse, validate
from nsplan.pddl.state.simulator import Simulator
from tests.pddl.tasks import DOMAIN, PROBLEM

pytest.importorskip("unified_planning")
pytestmark = pytest.mark.filterwarnings("ignore:'parseString' deprecated")


def walk(problem, steps, rng):
    simulator, plan = Simulator(problem), []
    for _ in range(rng.randint(1, 14)):
        plan.append(next(step for step in rng.sample(steps, len(steps)) if simulator.apply(step)))
    return plan, simulator.state()


def mutations(plan, steps, rng):
    place = rng.randrange(len(plan))
    before, step, after = plan[:place], plan[place], plan[place + 1 :]
    yield from (plan, before, before + after, [*before, step, step, *after])
    yield from ([*before, rng.choice(steps), *after], before + after[:1] + [step] + after[1:])


@pytest.mark.parametrize("name", ["depot", *NAMES])
def test_verdicts_failing_steps_and_costs_agree(name):
    from unified_planning.engines.plan_validator import SequentialPlanValidator
    from unified_planning.io import PDDLReader

    start = parse(DOMAIN, PROBLEM) if name == "depot" else generate(name, 2).problem
    steps = [
        Step(action.name, args)
        for action in start.domain.actions.values()
        for args in product(*(start.objects_of(types) for _, types in action.parameters))
    ]
    rng, verdicts, reader = random.Random(name), set(), PDDLReader()
    for _ in range(12 if name == "depot" else 3):
        plan, state = walk(start, steps, rng)
        problem = replace(
            start, goal=And((*sorted(state - start.init), *map(Not, sorted(start.init - state))))
        )
        theirs = reader.parse_problem_string(str(problem.domain), str(problem))
        for mutant in mutations(plan, steps, rng):
            their_plan = reader.parse_plan_string(theirs, str(Plan(mutant)).lower())
            validator = SequentialPlanValidator()
            validator.skip_checks = True
            expected, verdict = validator.validate(theirs, their_plan), validate(problem, mutant)
            assert verdict.valid == (expected.status.name == "VALID"), mutant
            if expected.inapplicable_action:
                assert their_plan.actions[verdict.step_number - 1] is expected.inapplicable_action
            if verdict and problem.minimize_cost:
                assert [verdict.cost] == list(expected.metric_evaluations.values())
            verdicts.add(verdict.valid)
    assert verdicts == {True, False}
