"""Rules and goals that read `total-cost`, which is otherwise no part of a state."""

import pytest

import nsplan
from nsplan.models import Scripted
from nsplan.worlds import SymbolicWorld
from tests.planners.helpers import task

POST = """(:predicates (sorted) (sent)) (:functions (total-cost))
  (:action courier :precondition (not (sent)) :effect (and (sent) (increase (total-cost) 9)))
  (:action sort :precondition (not (sorted)) :effect (and (sorted) (increase (total-cost) 1)))
  (:action mail :precondition (and (sorted) (not (sent))) :effect (and (sent) (increase (total-cost) 2)))"""
CHEAP = ["(sort)", "(mail)"]

with_and_without_a_metric = pytest.mark.parametrize("metric", ["", "(:metric minimize (total-cost))"])


def parcel(goal="", rest=""):
    return task(POST, "", "(= (total-cost) 0)", f"(and (sent) {goal})", rest)


def capped(place, cap, metric=""):
    limit = f"(<= (total-cost) {cap})"
    return (
        parcel(limit, metric) if place == "goal" else parcel(rest=f"(:constraints (always {limit})) {metric}")
    )


@with_and_without_a_metric
@pytest.mark.parametrize("place", ["goal", "rule"])
def test_a_cap_on_the_cost_is_kept_or_proved_too_low(place, metric):
    result = nsplan.solve(capped(place, 3, metric), timeout=60)
    assert list(map(str, result.plan)) == CHEAP and not nsplan.validate(result.problem, ["(courier)"])
    assert nsplan.solve(capped(place, 2, metric), timeout=60).status == "unsolvable"


@with_and_without_a_metric
def test_a_goal_may_ask_for_a_least_cost(metric):
    result = nsplan.solve(parcel("(>= (total-cost) 10)", metric), timeout=60)
    assert sorted(map(str, result.plan)) == ["(courier)", "(sort)"]


@pytest.mark.parametrize("place", ["goal", "rule"])
def test_a_given_plan_that_would_pass_the_cap_is_not_started(place):
    problem = capped(place, 3)
    episode = nsplan.execute(problem, SymbolicWorld(problem), ["(courier)"], timeout=60)
    assert episode.success and list(map(str, episode.steps)) == CHEAP


@with_and_without_a_metric
def test_a_cap_that_is_given_beside_the_problem_is_kept(metric):
    problem, enough, too_low = parcel(rest=metric), *([f"(always (<= (total-cost) {n}))"] for n in (3, 2))
    assert list(map(str, nsplan.solve(problem, constraints=enough, timeout=60).plan)) == CHEAP
    assert nsplan.solve(problem, constraints=too_low, timeout=60).status == "unsolvable"
    episode = nsplan.execute(problem, SymbolicWorld(problem), ["(courier)"], constraints=enough, timeout=60)
    assert episode.success and list(map(str, episode.steps)) == CHEAP


@pytest.mark.parametrize("place", ["goal", "rule"])
def test_a_cap_that_is_read_from_words_is_kept(place):
    """The scripted model tests control flow only."""
    request, domain = "Send it off for at most 3.", parcel().domain
    reply = f"```pddl\n{capped(place, 3)}\n```"
    options = {"domain": domain, "strategy": "whole", "timeout": 60}
    assert list(map(str, nsplan.plan(request, model=Scripted([reply] * 3), **options).plan)) == CHEAP
    episode = nsplan.run(request, SymbolicWorld(parcel()), model=Scripted([reply] * 3), **options)
    assert episode.success and list(map(str, episode.steps)) == CHEAP
