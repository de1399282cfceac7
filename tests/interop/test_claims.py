"""Neither side claims more than it can keep."""

import math
from fractions import Fraction

import pytest
from unified_planning import shortcuts as up
from unified_planning.engines import PlanGenerationResult, TimeTriggeredPlanValidator
from unified_planning.engines import PlanGenerationResultStatus as UPStatus

import nsplan
from nsplan.errors import UnsupportedError
from nsplan.interop import UPEngine, from_up, to_up, to_up_plan
from nsplan.interop.engine import NsplanEngine
from nsplan.pddl import Atom, parse_plan
from tests.planners.helpers import blocks

SWAP = blocks(["ab"], "(on b a)")


def baking(duration):
    problem, bake = up.Problem("baking"), up.DurativeAction("bake")
    loaves = problem.add_fluent("loaves", up.IntType(), default_initial_value=0)
    bake.set_fixed_duration(duration(loaves) if callable(duration) else duration)
    bake.add_increase_effect(up.EndTiming(), loaves, 1)
    problem.add_action(bake)
    problem.add_goal(up.GE(loaves, 2))
    return problem


@pytest.mark.parametrize("duration", [0.1, math.pi, Fraction(1, 3), Fraction("7.00000001")])
def test_a_plan_has_the_exact_durations(duration):
    plan = NsplanEngine().solve(problem := baking(duration), timeout=60).plan
    assert {length for _, _, length in plan.timed_actions} == {Fraction(duration)}
    assert TimeTriggeredPlanValidator().validate(problem, plan)


def test_a_duration_is_exact_for_the_state_in_which_it_starts():
    problem = baking(lambda loaves: up.Plus(loaves, math.pi))
    plan = parse_plan(from_up(problem), "0: (bake) [3.1416]\n4: (bake) [4.1416]\n9: (bake) [7]")
    durations = [length for _, _, length in to_up_plan(problem, plan).timed_actions]
    assert durations == [Fraction(math.pi), Fraction(math.pi) + 1, 7]


def test_numbers_keep_all_their_digits():
    problem = baking(1)
    problem.add_fluent("price", up.RealType(), default_initial_value=1234567890.125)
    assert from_up(problem).values[Atom("price")] == 1234567890.125


def test_a_plan_that_holds_only_by_rounding_is_not_called_a_solution():
    problem, pour = up.Problem("pouring"), up.InstantaneousAction("pour")
    level = problem.add_fluent("level", up.RealType(), default_initial_value=0.1)
    pour.add_increase_effect(level, 0.2)
    problem.add_action(pour)
    problem.add_goal(up.Equals(level, 0.3))
    assert NsplanEngine().solve(problem, timeout=60).status == UPStatus.UNSOLVABLE_INCOMPLETELY


def test_a_plan_that_misses_the_problems_epsilon_is_not_called_a_solution():
    problem = baking(lambda loaves: up.Plus(loaves, 1))
    problem.epsilon = 5
    assert NsplanEngine().solve(problem, timeout=60).status == UPStatus.UNSOLVABLE_INCOMPLETELY


def test_what_the_kind_cannot_rule_out_is_a_status():
    problem = baking(1)
    loaves = problem.fluent("loaves")
    problem.add_timed_effect(up.GlobalStartTiming(3), loaves, 5, condition=up.GE(loaves, 1))
    answer = NsplanEngine().solve(problem)
    assert answer.status == UPStatus.UNSUPPORTED_PROBLEM and "conditional" in answer.log_messages[0].message


def test_an_object_of_two_types_does_not_lose_one():
    task = "(define (problem p) (:domain d) (:objects x - a x - b) (:init) (:goal (and)))"
    with pytest.raises(UnsupportedError, match="two types"):
        to_up(nsplan.parse("(define (domain d) (:types a b))", task))


class Defeatist(NsplanEngine):
    def _solve(self, *_, **__):
        return PlanGenerationResult(UPStatus.UNSOLVABLE_PROVEN, None, "defeatist")


def test_unsolvable_is_passed_on_only_as_a_proof(monkeypatch):
    factory = up.get_environment().factory
    monkeypatch.setitem(factory._engines, "defeatist", Defeatist)
    assert nsplan.solve(SWAP, UPEngine("defeatist")).status == "gave-up"
    hopeless = "(define (domain d) (:predicates (p) (q)) (:action a :effect (q)))"
    hopeless = nsplan.parse(hopeless, "(define (problem p) (:domain d) (:init) (:goal (p)))")
    assert nsplan.solve(hopeless, UPEngine("defeatist")).status == "unsolvable"


@pytest.mark.needs("up_fast_downward")
def test_fast_downwards_proof_is_passed_on():
    cycle = blocks(["ab"], "(and (on a b) (on b a))")
    assert nsplan.solve(cycle, UPEngine("fast-downward")).status == "unsolvable"


@pytest.mark.needs("up_fast_downward")
@pytest.mark.parametrize("name", ["fast-downward", "fast-downward-opt", "oversubscription[fast-downward]"])
def test_the_users_output_sas_is_left_alone(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "output.sas").write_text("mine")
    assert nsplan.solve(SWAP, UPEngine(name), timeout=60).solved
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
