"""The search that takes every feature, and the wrapper that turns a planner's fault into giving up."""

import pytest

import nsplan
from nsplan import Status
from nsplan.errors import PlannerError, UnsupportedError
from nsplan.planners import Budget, Feature, Route, Search
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.search.stepwise import Stepwise
from tests.planners.helpers import Endless, Says, blocks, notes, task

DIAL = """(:functions (n))
  (:action up :precondition (< (n) 9) :effect (increase (n) 3))
  (:action down :precondition (> (n) 1) :effect (decrease (n) 2))"""
SHOP = """(:predicates (open) (served))
  (:durative-action queue :duration (= ?duration 3) :condition (and (at start (open)) (over all (open)))
    :effect (at end (served)))"""
CLAMP = """(:predicates (held) (glued))
  (:durative-action hold :duration (= ?duration 6) :condition (and)
    :effect (and (at start (held)) (at end (not (held)))))
  (:durative-action glue :duration (= ?duration 2) :condition (over all (held)) :effect (at end (glued)))"""


def dial(goal, rule="(and)"):
    return task(DIAL, "", "(= (n) 0)", f"(= (n) {goal})", f"(:constraints {rule})")


def stepwise(problem, **options):
    return Stepwise(**options).solve(problem, Budget(60))


@pytest.mark.parametrize(
    ("problem", "steps"),
    [
        (dial(0), ""),
        (dial(4, "(always (<= (n) 5))"), "up down up"),
        (dial(4, "(always (not (= (n) 1)))"), "up up down"),
        (dial(0, "(sometime (= (n) 6))"), "up up down down down"),
    ],
)
def test_stepwise_keeps_numbers_and_rules(problem, steps):
    assert [step.name for step in stepwise(problem).plan] == steps.split()


@pytest.mark.parametrize("problem", [dial(12), dial(4, "(always (< (n) 4))"), dial(0, "(always (> (n) 0))")])
def test_stepwise_proves_no_plan_when_it_has_seen_every_state(problem):
    assert stepwise(problem).status == "unsolvable"


def test_stepwise_proves_nothing_when_its_effort_ends_first():
    statuses = [stepwise(dial(11), effort=effort).status for effort in range(80)]
    assert set(statuses) == {"gave-up", "solved"} and (statuses[0], statuses[-1]) == ("gave-up", "solved")


def test_stepwise_waits_for_a_window_that_is_long_enough():
    hours = "(at 2 (open)) (at 4 (not (open))) (at 10 (open)) (at 14 (not (open)))"
    plan = stepwise(problem := task(SHOP, "", hours, "(served)")).plan
    ((_, timing),) = plan.timed()
    assert 10 <= timing.start <= 11 and nsplan.validate(problem, plan)


def test_stepwise_proves_nothing_where_steps_could_overlap():
    assert stepwise(task(CLAMP, "", "", "(glued)")).status == "gave-up"


@pytest.mark.parametrize(
    "error", [PlannerError("it broke"), UnsupportedError([nsplan.Finding("error", "it broke")])]
)
def test_a_lenient_planners_fault_is_noted_and_the_next_planner_goes_on(error):
    problem, lenient = blocks(["a", "b"], "(on a b)"), Lenient(Says(error))
    alone = nsplan.solve(problem, lenient)
    assert alone.status == "gave-up" and "it broke" in alone.message
    (note,) = notes(alone, "crash")
    assert note.startswith("Says: ") and len(nsplan.solve(problem, Route(lenient, Search())).plan) == 2


def test_a_lenient_planner_passes_on_plans_proofs_timeouts_and_other_errors():
    problem = blocks(["a", "b"], "(on a b)")
    assert len(Lenient(Search()).solve(problem, Budget()).plan) == 2
    assert Lenient(Says(Status.UNSOLVABLE)).solve(problem, Budget()).status == "unsolvable"
    assert Lenient(Endless()).solve(problem, Budget(0.01)).status == "timeout"
    with pytest.raises(ZeroDivisionError):
        Lenient(Says(ZeroDivisionError())).solve(problem, Budget())


def test_a_lenient_planner_has_the_features_of_its_own_and_gives_up_on_others():
    assert Lenient(Stepwise()).features == frozenset(Feature) and not Lenient(Search()).features
    result = Lenient(Search()).solve(dial(4), Budget())
    assert result.status == "gave-up" and "does not support" in result.message
