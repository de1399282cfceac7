import math
import random
import re

import pytest

import nsplan
from nsplan.analysis.schedules.urgency import deadlines_of, put_off
from nsplan.budget import Budget
from nsplan.planners import Decompose, Search, Sequential
from nsplan.planners.combining.default import default_planner
from nsplan.planners.deadlines.lateness import find_lateness
from nsplan.planners.deadlines.meeting import missed_deadlines
from nsplan.planners.deadlines.own import quick_planner
from nsplan.solving import constrained
from tests.planners.bakery import ROOM, bakery, bakery_domain, couriers, presses

QUICK = Sequential(Decompose(Search(), fallback=False), quick=True)


def lateness(problem, *rules):
    return find_lateness(constrained(problem, rules), Budget())


@pytest.mark.parametrize(
    "problem, rules",
    [
        (lambda: couriers(9), ["(within 20 (lies l8 d8))"]),
        (lambda: couriers(9), ["(within 52 (lies l7 d7))", "(within 20 (lies l8 d8))"]),
        (lambda: couriers(9), ["(within 2 (bears c0 l9))"]),
        (lambda: couriers(9, init="(at 20 (not (open d8))) (at 52 (not (open d7)))"), []),
        (lambda: couriers(9, starts=(9, 9, 9, 9, 0)), ["(within 20 (lies l8 d8))"]),
        (lambda: bakery(8), ["(within 29 (iced t7))"]),
        (lambda: bakery(8, init="(at 27 (stale t7)) (at 50 (not (fresh t5)))"), []),
    ],
)
def test_what_is_due_first_is_done_first(problem, rules):
    assert nsplan.solve(problem(), QUICK, constraints=rules).solved


def test_nobody_waits_at_a_window_that_opens_late():
    problem = couriers(6, init="(at 60 (open d1))", closed=[1])
    posts = [step.args[1] for step in nsplan.solve(problem, QUICK).plan if step.name == "post"]
    assert posts[-1] == "l1"


def test_another_order_is_tried_when_the_earliest_deadline_first_fails():
    rules = ["(within 12.5 (lies l2 d2))", "(within 13 (lies l1 d1))"]
    assert not nsplan.solve(couriers(2), QUICK, constraints=rules).solved
    assert nsplan.solve(couriers(2), quick_planner(), constraints=rules).solved


def test_an_impossible_deadline_is_named_with_a_bound_and_a_time_that_is_met():
    result = nsplan.solve(
        bakery(3), constraints=["(within 20 (iced t2))", "(within 900 (iced t1))"], race=False
    )
    assert result.status == "unsolvable"
    assert "the deadline (within 20 (iced t2)) cannot be met" in result.message
    assert "before time 26 (a lower bound)" in result.message
    assert [str(rule) for rule in result.conflict.rules] == ["(within 20 (iced t2))"]
    met = re.search(r"a plan was found with it put off to time ([\d.]+)", result.message)[1]
    assert 28 < float(met) < 28.1
    assert nsplan.solve(bakery(3), QUICK, constraints=[f"(within {met} (iced t2))"]).solved


@pytest.mark.parametrize("literal", ["(at 20 (not (fresh t2)))", "(at 20 (stale t2))"])
def test_a_window_that_closes_too_soon_is_named(literal):
    result = nsplan.solve(bakery(3, init=f"{literal} (at 500 (stale t1))"), race=False)
    assert result.status == "unsolvable"
    assert f"the deadline {literal} cannot be met" in result.message
    assert "before time 24 (a lower bound)" in result.message and "put off to time 26.0" in result.message


def test_windows_that_are_all_too_short_are_a_proof():
    short = "(at 10 (open d1)) (at 10.5 (not (open d1)))"
    assert lateness(couriers(1, init=short, closed=[1]))
    assert not lateness(couriers(1, init=f"{short} (at 50 (open d1))", closed=[1]))


def test_deadlines_that_need_one_machine_are_proved_to_conflict():
    rules = ["(within 7 (bent s3))", "(within 6 (bent s2))", "(within 50 (bent s1))"]
    result = nsplan.solve(presses(4, [2]), constraints=rules, race=False)
    assert result.status == "unsolvable" and "before time 8 (a lower bound)" in result.message
    assert "(within 6 (bent s2)) and (within 7 (bent s3)) cannot be met together" in result.message
    assert not lateness(presses(4, [2, 2]), *rules)


@pytest.mark.parametrize("encoding", ["counter", "load"])
def test_deadlines_that_need_more_room_than_there_is_are_proved_to_conflict(encoding):
    rules = ["(within 30 (iced t1))", "(within 35 (iced t3))"]
    assert lateness(bakery(3, encoding=encoding), *rules).bound == 4 + 2 * 20 + 2
    assert not lateness(bakery(3, encoding=encoding, shelves=2), *rules)
    assert not lateness(bakery(3, 2, encoding), *rules)


def test_room_that_something_else_gives_is_no_proof():
    extend = """(:durative-action extend :parameters (?b - bench) :duration (= ?duration 1)
        :condition (and) :effect (at end (increase (room ?b) 1)))"""
    problem = bakery(2, domain=bakery_domain(more_actions=extend))
    assert not lateness(problem, "(within 33 (iced t1))", "(within 33 (iced t2))")


@pytest.mark.parametrize("seed", range(8))
def test_no_proof_denies_deadlines_that_a_plan_meets(seed):
    draw = random.Random(seed)
    problem = bakery(
        draw.randint(2, 5), draw.randint(1, 2), draw.choice(list(ROOM)), shelves=draw.randint(1, 2)
    )
    plan = nsplan.solve(problem, QUICK).plan
    rules = [
        f"(within {timing.end} (iced {step.args[0]}))" for step, timing in plan.timed() if step.name == "ice"
    ]
    assert nsplan.validate(constrained(problem, rules), plan) and not lateness(problem, *rules)


def test_deadlines_that_are_missed_without_a_proof_are_named_as_such():
    rules = ["(within 12 (lies l4 d4))", "(within 12 (lies l3 d3))", "(within 500 (lies l1 d1))"]
    message = missed_deadlines(constrained(couriers(4), rules), quick_planner(), Budget())
    assert "(within 12 (lies l4 d4)) and (within 12 (lies l3 d3)) together, which is no proof" in message
    assert "l1" not in message and "put off to time" in message


def test_a_deadline_can_be_put_off_or_dropped():
    problem = constrained(couriers(2, init="(at 9 (not (open d1)))"), ["(within 5 (lies l2 d2))"])
    rule, literal = deadlines_of(problem)
    later = put_off(problem, {rule: 7, literal: math.inf})
    assert [str(each) for each in deadlines_of(later)] == ["(within 7 (lies l2 d2))"]


def test_steps_under_way_are_finished_first():
    def under_way(name, minutes, needs, effects):
        return f"""(:durative-action {name} :parameters () :duration (= ?duration {minutes})
          :condition (and (at start (now)) (at start (not (began-{name}))) (over all {needs}))
          :effect (and (at start (began-{name})) (at end (ended-{name})) {effects}))"""

    actions = under_way("baking", 7, "(on t1 oven0)", "(at end (baked t1))")
    actions += under_way("kneading", 2, "(on t2 table)", "(at end (kneaded t2))")
    predicates = "(now) (began-baking) (ended-baking) (began-kneading) (ended-kneading)"
    domain = bakery_domain("counter", predicates, actions, gate="(and (began-baking) (began-kneading))")
    problem = bakery(
        6,
        placed={"t1": "oven0", "t2": "table"},
        init="(kneaded t1) (now) (at 0.01 (not (now)))",
        goal="(ended-baking) (ended-kneading)",
        domain=domain,
    )
    result = nsplan.solve(problem, default_planner(race=False, is_thorough=False))
    assert {step.name for step in result.plan[:2]} == {"baking", "kneading"}
    assert "kairos" not in result.origins and result.plan.makespan < 7 + 5 * 22 + 5
    assert [step.name for step in result.plan].count("bake") == 5
