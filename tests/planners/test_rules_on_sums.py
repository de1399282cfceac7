"""A rule on a number that one step changes once for each of many objects compiles to no precondition."""

import pytest

import nsplan
from nsplan.worlds import SymbolicWorld

EFFECT = "(and (weighed) (forall (?x) (when (loaded ?x) (increase (load) 1))))"
ACTIONS = {
    "plain": f"(:action weigh :effect {EFFECT})",
    "timed": f"(:durative-action weigh :duration (= ?duration 2) :effect (at end {EFFECT}))",
}


def scales(kind, metric=""):
    return nsplan.parse(
        f"""(define (domain scales) (:predicates (loaded ?x) (weighed)) (:functions (load))
          (:action unload :parameters (?x) :precondition (loaded ?x) :effect (not (loaded ?x)))
          {ACTIONS[kind]})""",
        f"""(define (problem p) (:domain scales) (:objects a b c)
          (:init (loaded a) (loaded b) (loaded c) (= (load) 0)) (:goal (weighed))
          (:constraints (always (<= (load) 1))) {metric})""",
    )


@pytest.mark.parametrize("kind", ACTIONS)
@pytest.mark.parametrize("metric", ["", "(:metric maximize (load))"])
@pytest.mark.parametrize("options", [{}, {"race": False}, {"improve": 0.2}], ids=str)
def test_the_default_planner_keeps_it(kind, metric, options):
    plan = nsplan.solve(scales(kind, metric), timeout=60, **options).plan
    assert [step.name for step in plan][:3] == ["unload", "unload", "weigh"]


def test_it_is_kept_on_a_robot():
    problem = scales("plain")
    assert nsplan.execute(problem, SymbolicWorld(problem)).success
