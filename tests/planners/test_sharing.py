from collections import Counter

import pytest

import nsplan
from nsplan.planners import Decompose, Search, Sequential
from nsplan.planners.combining.default import default_planner
from nsplan.planners.programs.kairos.program import packaged_program
from tests.planners.bakery import ROOM, bakery, couriers, presses

QUICK = Sequential(Decompose(Search(), fallback=False), quick=True)
needs_kairos = pytest.mark.skipif(not packaged_program(), reason="Kairos is not installed")

FERRY = """(define (domain ferry) (:requirements :durative-actions) (:predicates (here) (midway) (there))
  (:durative-action row :parameters () :duration (= ?duration 50)
    :condition (at start (here)) :effect (at end (there)))
  (:durative-action hop :parameters () :duration (= ?duration 1)
    :condition (at start (here)) :effect (at end (midway)))
  (:durative-action skip :parameters () :duration (= ?duration 1)
    :condition (at start (midway)) :effect (at end (there))))"""


def plan_for(problem):
    return nsplan.solve(problem, QUICK).plan


@pytest.mark.parametrize("encoding", ROOM)
def test_finished_cargo_is_put_where_it_blocks_nothing(encoding):
    plan = plan_for(bakery(6, 2, encoding))
    assert len(plan) == 6 * 7 - 1
    assert {step.args[2] for step in plan if step.name == "carry" and step.args[1] == "counter"} == {"rack"}


@pytest.mark.parametrize("encoding", ROOM)
def test_like_machines_share_the_work(encoding):
    plan = plan_for(bakery(9, 3, encoding))
    assert sorted(Counter(step.args[1] for step in plan if step.name == "bake").values()) == [3, 3, 3]
    assert plan.makespan < 0.5 * plan_for(bakery(9, 1, encoding)).makespan


@pytest.mark.parametrize("encoding", ROOM)
def test_cargo_that_is_under_way_goes_on_without_detours(encoding):
    placed = {"t6": "table", "t5": "oven0", "t4": "counter"}
    plan = plan_for(bakery(6, 1, encoding, "(kneaded t5) (baked t4) (iced t4)", placed=placed))
    assert [step.args[0] for step in plan if step.name == "bake"][:2] == ["t5", "t6"]
    assert len(plan) == 1 + 4 + 6 + 3 * 7 - 1


def test_cargo_goes_straight_to_where_the_goal_wants_it():
    goal = " ".join(f"(on t{number} rack)" for number in range(1, 5))
    assert len(plan_for(bakery(4, goal=goal))) == 4 * 7


def test_a_faster_machine_gets_more_of_the_work():
    uses = Counter(step.args[1] for step in plan_for(presses(10, [9, 1])))
    assert uses["p1"] >= 17 and uses["p0"] >= 1


def test_robots_share_the_work_though_more_actions_take_the_cargo():
    assert plan_for(couriers(15, (0, 0, 0))).makespan < 0.4 * plan_for(couriers(15)).makespan


def test_a_near_robot_is_preferred_to_a_far_one():
    plan = plan_for(couriers(1, (1, 0)))
    assert {step.args[0] for step in plan if step.name == "take"} == {"c1"}


@needs_kairos
def test_improve_finds_quicker_steps_for_a_timed_plan():
    problem = nsplan.parse(FERRY, "(define (problem p) (:domain ferry) (:init (here)) (:goal (there)))")
    assert plan_for(problem).makespan == 50
    for race in (True, False):
        assert nsplan.solve(problem, QUICK, improve=20, race=race).plan.makespan < 3


@needs_kairos
def test_the_default_keeps_the_shorter_of_its_planners_plans(monkeypatch):
    for name in ("_LEAST_SECONDS", "_MOST_SECONDS"):
        monkeypatch.setattr(f"nsplan.planners.combining.contest.{name}", 60)
    problem = nsplan.parse(FERRY, "(define (problem p) (:domain ferry) (:init (here)) (:goal (there)))")
    result = nsplan.solve(problem)
    assert result.plan.makespan < 3 and set(result.origins) == {"kairos"}
    assert nsplan.solve(problem, default_planner(race=False)).plan.makespan == 50
