"""Cheaper plans: by default, and with time to spend."""

import math

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.evaluation.suites.small_deliveries import delivery
from nsplan.pddl import Plan, Step
from nsplan.planners import Decompose, Search
from nsplan.planners.improve.programs import downward_plans
from nsplan.planners.improve.quick import polished, without_constraints
from nsplan.planners.improve.windows import Improver, SearchLimits
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.programs.kairos.program import packaged_program
from nsplan.result import solved_by

TOLLS = """(define (domain tolls) (:requirements :action-costs)
  (:predicates (at ?x) (link ?x ?y)) (:functions (toll ?x ?y) (total-cost))
  (:action hop :parameters (?x ?y) :precondition (and (at ?x) (link ?x ?y))
    :effect (and (not (at ?x)) (at ?y) (increase (total-cost) (toll ?x ?y)))))"""
LINKS = {"a d": 50, "a b": 1, "b d": 1.5, "a c": 4, "c d": 4}
DIRECT = Plan([Step("hop", ("a", "d"))])


class Direct:
    def solve(self, problem, budget):
        return solved_by("given", DIRECT)


def tolls():
    facts = " ".join(f"(link {pair}) (= (toll {pair}) {toll})" for pair, toll in LINKS.items())
    return nsplan.parse(
        TOLLS,
        f"""(define (problem p) (:domain tolls) (:objects a b c d) (:init (at a) {facts})
        (:goal (at d)) (:metric minimize (total-cost)))""",
    )


def cost(problem, plan):
    verdict = nsplan.validate(problem, plan)
    assert verdict
    return verdict.cost


@pytest.mark.parametrize("planner", [None, Search(), Decompose()])
def test_search_minds_costs(planner):
    assert cost(tolls(), nsplan.solve(tolls(), planner).plan) == 2.5


def test_a_rivals_dear_plan_does_not_stand():
    assert cost(tolls(), polished(tolls(), solved_by("fast-downward", DIRECT), Budget()).plan) == 2.5


def test_trips_are_merged_and_the_subgoals_still_make_up_the_plan():
    result = nsplan.solve(delivery(1002), race=False)
    assert len(result.plan) == len(result.origins) == 16
    assert [step for part in result.subgoals for step in part.plan] == list(result.plan)


@pytest.mark.parametrize("rules", [[], ["(sometime (courier-at place3))"]])
def test_windows_shorten_a_plan_and_keep_it_valid(rules):
    first = nsplan.solve(delivery(1002), Decompose(), constraints=rules)
    improver = Improver(without_constraints(first.problem), first.plan, math.inf, Budget())
    improver.sweep(16, 1, SearchLimits(1000, 20_000))
    assert cost(first.problem, Plan(improver.steps)) < len(first.plan)


@pytest.mark.parametrize(
    ("rules", "least"), [([], 2.5), (["(always (not (at b)))"], 8), (["(at-most-once (at c))"], 2.5)]
)
def test_improve_follows_any_planner_and_keeps_constraints(rules, least):
    result = nsplan.solve(tolls(), Direct(), improve=60, constraints=rules)
    assert cost(result.problem, result.plan) == least
    assert result.events[-1].detail == f"from 50 to {least}"


def test_the_timeout_ends_improvement_with_a_plan():
    assert nsplan.solve(nsplan.generators.generate("blocksworld", 15).problem, improve=1e6, timeout=2).solved


@pytest.mark.skipif(not packaged_driver(), reason="needs Fast Downward")
def test_fast_downward_looks_below_the_known_cost():
    [plan] = downward_plans(packaged_driver(), tolls(), DIRECT, Budget(60))
    assert cost(tolls(), plan) == 2.5
    assert downward_plans(packaged_driver(), tolls(), plan, Budget(60)) == []


@pytest.mark.skipif(not packaged_program(), reason="needs Kairos")
def test_kairos_improves_a_metric_where_the_task_is_too_large_to_search(monkeypatch):
    monkeypatch.setattr("nsplan.planners.improve.beyond_classical._MOST_ACTIONS", 0)
    domain = TOLLS.replace("total-cost", "paid").replace(":action-costs", ":numeric-fluents")
    domain = domain.replace("(link ?x ?y))\n    :effect", "(link ?x ?y) (< (paid) 99))\n    :effect")
    task = str(tolls()).replace("total-cost", "paid").replace("(= (paid) 0)", "")
    problem = nsplan.parse(domain, task.replace("(:init", "(:init (= (paid) 0)"))

    class Numeric(Direct):
        features = problem.features

    result = nsplan.solve(problem, Numeric(), improve=2)
    assert (cost(problem, result.plan), set(result.origins)) == (2.5, {"kairos"})


@pytest.mark.parametrize("seconds", [-1, True, "5", math.inf, math.nan])
def test_improve_must_be_seconds(seconds):
    with pytest.raises(nsplan.InputError, match="improve must be"):
        nsplan.solve(tolls(), improve=seconds)


def test_a_wandering_plan_is_straightened_even_with_wide_actions():
    domain = """(define (domain steps) (:predicates (at ?x) (link ?x ?y) (spare ?x) (moved))
      (:action hop :parameters (?x ?y ?a ?b ?c ?d ?e ?f)
        :precondition (and (at ?x) (link ?x ?y)
          (spare ?a) (spare ?b) (spare ?c) (spare ?d) (spare ?e) (spare ?f))
        :effect (and (not (at ?x)) (at ?y) (moved))))"""
    links = " ".join(f"(link p{i} p{i + 1}) (link p{i} p{i + 2})" for i in range(30))
    problem = nsplan.parse(
        domain,
        f"""(define (problem p) (:domain steps) (:objects s {" ".join(f"p{i}" for i in range(32))})
        (:init (at p0) (spare s) {links}) (:goal (at p30)))""",
    )
    plan = Plan(Step("hop", (f"p{i}", f"p{i + 1}", *"ssssss")) for i in range(30))
    assert cost(problem, polished(problem, solved_by("given", plan), Budget(600)).plan) == 15


def test_a_short_plan_among_many_things_loses_its_detour():
    domain = nsplan.domains.open_domain("alfworld").domain
    things, places = ([k for k in domain.types if domain.fits(k, [t])] for t in ("portable", "receptacle"))
    problem = nsplan.parse(
        domain,
        f"""(define (problem p) (:domain alfworld)
          (:objects {" ".join(f"{kind} - {kind}" for kind in things + places)})
          (:init (at desk) (open desk) (hand-empty) {" ".join(f"(in {thing} desk)" for thing in things)})
          (:goal (exists (?m - mug) (and (clean ?m) (in ?m fridge)))))""",
    )
    steps = """take mug desk, go desk fridge, open-up fridge, go fridge sink-basin, wash mug sink-basin,
        go sink-basin fridge, put mug fridge"""
    plan = Plan(Step(name, tuple(args)) for name, *args in map(str.split, steps.split(",")))
    better = polished(problem, solved_by("given", plan), Budget()).plan
    assert len(better) == len(plan) - 1 and nsplan.validate(problem, better)
