import random

import pytest

from nsplan.pddl import Atom, Step, parse, validate
from nsplan.pddl.state.simulator import Simulator
from tests.pddl.tasks import DOMAIN, PLAN, PROBLEM, tiny

REACH = "(:derived (d ?x) (or (p ?x) (exists (?y) (and (d ?y) (r ?y ?x)))))"


@pytest.mark.parametrize(
    ("goal", "holds"),
    [
        ("()", True),
        ("(or)", False),
        ("(not (= a b))", True),
        ("(imply (p a) (q a))", False),
        ("(imply (q a) (g))", True),
        ("(exists (?x) (r ?x ?x))", False),
        ("(exists (?x - u) (p ?x))", False),
        ("(exists (?x - (either u t)) (p ?x))", True),
        ("(exists (?x ?y) (or (q ?x) (r ?y ?x)))", True),
        ("(forall (?x - u) (g))", True),
        ("(forall (?x) (p ?x))", False),
        ("(forall (?x ?y) (imply (r ?x ?y) (p ?x)))", True),
        ("(exists (?x) (and (p ?x) (exists (?x) (not (p ?x)))))", True),
    ],
)
def test_conditions(goal, holds):
    problem = tiny(init="(p a) (r a b)", goal=goal)
    assert validate(problem, []).valid == holds
    assert parse(str(problem.domain), str(problem)) == problem


@pytest.mark.parametrize(
    ("effect", "after"),
    [
        ("(and (p ?x) (not (p ?x)))", "(p a)"),
        ("(and (not (p ?x)) (when (p ?x) (q ?x)))", "(q a)"),
        ("(and (when (p ?x) (not (p ?x))) (when (p ?x) (p ?x)))", "(p a)"),
        ("(forall (?y) (when (not (= ?x ?y)) (q ?y)))", "(p a) (q b) (q c)"),
        ("(when (p ?x) (forall (?x) (q ?x)))", "(p a) (q a) (q b) (q c)"),
        ("(forall (?y - u) (g))", "(p a)"),
    ],
)
def test_effects(effect, after):
    problem = tiny(f"(:action go :parameters (?x) :effect {effect})", "(p a)")
    simulator = Simulator(problem)
    assert simulator.apply(Step("go", ("a",)))
    assert " ".join(map(str, sorted(simulator.state()))) == after
    simulator.roll_back(0)
    assert simulator.state() == problem.init
    assert parse(str(problem.domain), str(problem)) == problem


def test_a_type_with_two_parents():
    action = "(:action go :parameters (?x - t ?y - u) :effect (g))"
    assert validate(tiny(action, types="v - t v - u object", objects="v - v", goal="(g)"), "(go v v)")


def test_derived_predicates_follow_the_state_through_negation():
    rules = f"(:derived (e ?x) (not (d ?x))) {REACH} (:action cut :effect (not (r b c)))"
    problem = tiny(rules, "(p a) (r a b) (r b c)", "(and (d b) (e c))")
    assert not validate(problem, [])
    assert validate(problem, "(cut)")


@pytest.mark.parametrize(
    ("rules", "rule"),
    [
        (REACH, any),
        ("(:derived (d ?x) (p ?x)) (:derived (d ?x) (exists (?y) (and (r ?y ?x) (or (d ?y) (g)))))", any),
        ("(:derived (d ?x) (or (p ?x) (forall (?y) (imply (r ?y ?x) (d ?y)))))", all),
        (REACH.replace("(d ?y)", "(e ?y)") + "(:derived (e ?x) (d ?x))", any),
    ],
)
def test_recursive_rules_reach_the_least_fixed_point(rules, rule):
    rng, names = random.Random(0), "abcdefgh"
    for _ in range(20):
        edges = {tuple(rng.choices(names, k=2)) for _ in range(9)}
        expected = {"a"}
        for _ in names:
            expected |= {x for x in names if rule(y in expected for y, to in edges if to == x)}
        init = "(p a)" + "".join(f"(r {x} {y})" for x, y in edges)
        simulator = Simulator(tiny(rules, init, objects=" ".join(names)))
        assert {name for name in names if simulator.holds(Atom("d", (name,)))} == expected


def test_large_tasks_are_neither_grounded_nor_too_deep():
    names = [f"o{n}" for n in range(3000)]
    chain = " ".join(f"(r o{n} o{n + 1})" for n in range(2999))
    goal = f"""(and (d o2999) (exists (?x) (and (p ?x) {chain}))
                    (forall (?x ?y ?z) (and (not (and (r ?x ?y) (r ?y ?z) (r ?z ?x)))
                                            (not (and (q ?x) (q ?y) (q ?z))))))"""
    assert validate(tiny(REACH, f"(p o0) {chain}", goal, " ".join(names)), [])


def test_the_deepest_condition_allowed_can_be_evaluated():
    goal = "(forall (?x) (not " * 48 + "(g)" + "))" * 48
    assert validate(tiny(init="(g)", goal=goal, objects="a"), [])


def test_cost_is_summed_under_a_metric_and_is_the_length_without():
    assert validate(parse(DOMAIN, PROBLEM), PLAN).cost == 17
    assert validate(parse(DOMAIN, PROBLEM.replace("(:metric minimize (total-cost))", "")), PLAN).cost == 5


@pytest.mark.parametrize(
    ("plan", "number", "message"),
    [
        ("(toggle dock) (lift c1 yard)", 2, "needs (here yard), (in c1 yard)"),
        ("(drve dock hall)", 1, "did you mean 'Drive'"),
        ("(drive dock)", 1, "expected 2 arguments"),
        ("(drive dock hal)", 1, "did you mean 'Hall'"),
        ("(seal keg)", 1, "must be of type crate"),
        ("(drive dock yard)", 1, "has no value"),
        ("(seal c2)", None, "the goal still needs (in c1 Dock), (sealed c1)"),
    ],
)
def test_a_verdict_says_where_and_why(plan, number, message):
    verdict = validate(parse(DOMAIN, PROBLEM), plan)
    assert (verdict.valid, verdict.step_number) == (False, number)
    assert message in verdict.to_dict()["message"]
