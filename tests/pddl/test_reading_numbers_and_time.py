import random
from dataclasses import replace
from itertools import permutations, product

import pytest

from nsplan.errors import PDDLError, UnsupportedError
from nsplan.pddl import Atom, Feature, Metric, Step, TimedLiteral, parse, parse_constraints, validate
from nsplan.pddl.reading.parser import parse_value
from nsplan.pddl.state.simulator import Simulator
from tests.pddl.tasks import tiny

DOMAIN = """(define (domain yard) (:types cart bay)
  (:predicates (at ?c - cart ?b - bay) (open ?b - bay) (idle ?c - cart) (seen ?b - bay))
  (:functions (charge ?c - cart) (gap ?a ?b - bay) (heat))
  (:constraints (always (<= heat 90)))
  (:durative-action roll :parameters (?c - cart ?a ?b - bay)
    :duration (= ?duration (/ (gap ?a ?b) 2))
    :condition (and (at start (at ?c ?a)) (at start (idle ?c)) (over all (open ?b))
                    (at end (>= (charge ?c) 1)))
    :effect (and (at start (not (at ?c ?a))) (at start (not (idle ?c))) (at start (decrease (charge ?c) 3))
                 (at end (at ?c ?b)) (at end (idle ?c)) (at end (increase heat ?duration))))
  (:durative-action plug :parameters (?c - cart)
    :duration (and (>= ?duration 2) (<= ?duration 9))
    :condition (forall (?b - bay) (over all (open ?b)))
    :effect (and (increase (charge ?c) (* #t 1.5))
                 (forall (?b - bay) (when (at end (at ?c ?b)) (at end (seen ?b))))))
  (:action vent :effect (scale-down (heat) 2)))"""
PROBLEM = """(define (problem one) (:domain yard) (:objects tug - cart north south - bay)
  (:init (at tug north) (idle tug) (open north) (= (charge tug) 5) (= heat -2.5) (= (gap north south) 8)
    (at 3 (open south)) (at 20.5 (not (open south))) (at 7 (= (heat) 1)))
  (:goal (at tug south))
  (:constraints (forall (?c - cart) (and (sometime (idle ?c)) (within 30 (at ?c south)))))
  (:metric maximize (- (charge tug) (* 2 total-time))))"""


def edited(old, new):
    assert old in DOMAIN + PROBLEM
    return parse(DOMAIN.replace(old, new, 1), PROBLEM.replace(old, new, 1))


def test_all_three_are_read_and_written_back():
    problem = parse(DOMAIN, PROBLEM, strict=True)
    assert problem.features == set(Feature) - {Feature.PREFERENCES} and not problem.warnings
    assert [str(rule) for rule in problem.constraints] == [
        "(always (<= (heat) 90))",
        "(forall (?c - cart) (sometime (idle ?c)))",
        "(forall (?c - cart) (within 30 (at ?c south)))",
    ]
    assert problem.timed_literals == (
        TimedLiteral(3, Atom("open", ("south",)), True),
        TimedLiteral(7, Atom("heat"), 1),
        TimedLiteral(20.5, Atom("open", ("south",)), False),
    )
    assert problem.values[Atom("heat")] == -2.5
    assert str(problem.metric.expression) == "(- (charge tug) (* 2 (total-time)))"
    assert str(problem.domain.durative_actions["plug"].continuous[0].assignments[0].amount) == "1.5"
    assert parse(str(problem.domain), str(problem), strict=True) == problem
    assert "always" not in str(problem) and "(at 7 (= (heat) 1))" in str(problem)
    assert str(parse(DOMAIN.upper(), PROBLEM.upper())).lower() == str(problem)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(over all (open ?b))", "(open ?b)", r"7:.*expected \(at start …\), \(over all"),
        ("(at end (idle ?c))", "(over all (idle ?c))", r"expected \(at start …\) or"),
        (":duration (= ?duration (/ (gap ?a ?b) 2))", "", "has no :duration"),
        ("(/ (gap ?a ?b) 2)", "(/ (gap ?a ?b))", "takes 2 parts"),
        ("(/ (gap ?a ?b) 2)", "(+ ?duration 1)", "depend on itself"),
        ("(/ (gap ?a ?b) 2)", "2,5", "expected a number or a function"),
        ("(>= (charge ?c) 1)", "(>= (charg ?c) 1)", "did you mean 'charge'"),
        ("(scale-down (heat) 2)", "(scale-down (heat) ?duration)", "expected a number or a function"),
        ("(scale-down (heat) 2)", "(= (heat) 2)", "assign"),
        ("(sometime (idle ?c))", "(sometimes (idle ?c))", "did you mean 'sometime'"),
        ("(sometime (idle ?c))", "(idle ?c)", "say when it must hold"),
        ("within 30", "within", r"expected \(within TIME CONDITION\)"),
        ("(at 3 (open south))", "(at 20.5 (open south))", "two values at time 20.5"),
        ("(at 3 ", "(at -3 ", "a time from 0 up"),
        ("maximize", "maximise", "minimize …"),
        ("(at end (idle ?c))", "(at end (idle ?c))" * 501, "limit of 500"),
        ("(at end (idle ?c))", "(at start (increase (heat) 1))" * 100, "limit of 200"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_are_named(old, new, message):
    with pytest.raises(PDDLError, match=message):
        edited(old, new)


@pytest.mark.parametrize(
    ("old", "new", "feature"),
    [
        ("(* #t 1.5)", "(* #t #t)", "continuous effects"),
        ("(scale-down (heat) 2)", "(increase (heat) (* #t 2))", "#t outside"),
        ("(at end (seen ?b))", "(at start (seen ?b))", "tested later"),
        ("(>= ?duration 2)", "(at end (>= ?duration 2))", "evaluated at the end"),
        ("(sometime (idle ?c))", "(always (sometime (idle ?c)))", "inside another"),
        ("(= (heat) 1)", "(increase (heat) 1)", "timed change"),
    ],
)
def test_the_rest_is_refused_by_name(old, new, feature):
    with pytest.raises(UnsupportedError, match=feature):
        edited(old, new)


def test_texts_from_a_caller():
    problem = parse(DOMAIN, PROBLEM)
    assert parse_constraints(problem, map(str, problem.constraints)) == problem.constraints
    assert parse_constraints(problem, "(AT END (idle Tug))")[0].conditions == (Atom("idle", ("tug",)),)
    assert parse_value(problem, "(= (Charge TUG) 40)") == (Atom("charge", ("tug",)), 40)
    assert parse_value(problem, "(idle tug)") is parse_value(problem, "(= north south)") is None
    with pytest.raises(PDDLError, match="expected a number"):
        parse_value(problem, "(= (charge tug) full)")


def counting(effect, rest, counter="total-cost"):
    return parse(
        f"(define (domain d) (:predicates (g)) (:functions ({counter})) (:action go :effect {effect}))",
        f"(define (problem p) (:domain d) (:init (= ({counter}) 0)) {rest})",
        strict=True,
    )


@pytest.mark.parametrize("counter", ["total-cost", "laps"])
def test_a_counter_is_a_cost_until_something_reads_it(counter):
    effect = f"(and (g) (increase ({counter}) 2))"
    classical = counting(effect, f"(:goal (g)) (:metric minimize ({counter}))", counter)
    assert not classical.features and classical.minimize_cost
    with pytest.raises(PDDLError, match="sums the actions' costs"):
        parse_constraints(classical, f"(always (< ({counter}) 1))")
    numeric = counting(effect, f"(:goal (>= ({counter}) 4)) (:metric minimize ({counter}))", counter)
    assert numeric.metric == Metric("minimize", Atom(counter)) and not numeric.warnings
    assert validate(numeric, "(go) (go)") and not validate(numeric, "(go)")
    assert parse(str(numeric.domain), str(numeric)) == numeric


@pytest.mark.parametrize(
    "effect", ["(when (g) (increase (total-cost) 1))", "(increase (total-cost) (* 2 3))"]
)
def test_other_costs_are_numbers(effect):
    assert counting(effect, "(:goal (g))").features == {Feature.NUMBERS}


def test_total_time_leaves_a_task_classical():
    assert not counting("(g)", "(:goal (g)) (:metric minimize (total-time))").features


def test_a_predicate_may_be_called_assign():
    problem = parse(
        "(define (domain d) (:predicates (assign ?x ?y))"
        "(:action go :parameters (?x) :effect (assign ?x ?x)))",
        "(define (problem p) (:domain d) (:objects a) (:init) (:goal (assign a a)))",
    )
    assert not problem.features and validate(problem, "(go a)")


def test_the_one_step_form():
    actions = parse(DOMAIN, PROBLEM).domain.actions
    assert (
        str(actions["roll"].precondition) == "(and (at ?c ?a) (idle ?c) (open ?b) (>= (- (charge ?c) 3) 1))"
    )
    (effect,) = actions["roll"].effects
    assert [*map(str, effect.adds), *map(str, effect.deletes)] == ["(at ?c ?b)", "(idle ?c)", "(at ?c ?a)"]
    assert [*map(str, effect.assignments)] == [
        "(decrease (charge ?c) 3)",
        "(increase (heat) (/ (gap ?a ?b) 2))",
    ]
    assert str(actions["plug"].effects[0].assignments[0]) == "(increase (charge ?c) (* 2 1.5))"


def test_an_end_effect_may_depend_on_the_start():
    effect = "(and (at start (not (p ?x))) (when (at start (p ?x)) (at end (q ?x))))"
    action = f"(:durative-action go :parameters (?x) :duration (= ?duration 1) :effect {effect})"
    problem = tiny(action, init="(p a)")
    simulator = Simulator(problem)
    assert simulator.apply(Step("go", ("a",))) and simulator.apply(Step("go", ("b",)))
    assert simulator.state() == {Atom("q", ("a",))}
    assert parse(str(problem.domain), str(problem)) == problem


ATOMS = ["(p ?x)", "(p ?y)", "(q ?x)", "(r ?x ?y)", "(r ?y ?x)", "(g)"]
LITERALS = [*ATOMS, *(f"(not {atom})" for atom in ATOMS)]
CONDITIONS = [*LITERALS, "(> (n) 2)", "(< (n) (m))", "(exists (?z) (p ?z))"]
EFFECTS = [*LITERALS, "(when (g) (p ?y))", "(when (p ?x) (not (g)))", "(forall (?z) (not (p ?z)))"]
ASSIGNMENTS = [
    "(increase (n) 2)",
    "(decrease (n) 2)",
    "(assign (n) (m))",
    "(scale-up (n) 3)",
    "(assign (m) (n))",
]


@pytest.mark.parametrize("seed", range(3))
def test_one_step_does_what_the_start_and_then_the_end_do(seed):
    draw, taken = random.Random(seed), 0
    facts = [
        "(g)",
        *(f"({n} {x})" for n in "pq" for x in "ab"),
        *(f"(r {x} {y})" for x, y in permutations("ab")),
    ]
    for _ in range(100):
        during, last = draw.sample(CONDITIONS, 2)
        start, end = (f"(and {' '.join(draw.sample(EFFECTS, 3))} {draw.choice(ASSIGNMENTS)})" for _ in "12")
        problem = tiny(
            f"""(:functions (n) (m))
            (:durative-action go :parameters (?x ?y) :duration (= ?duration 1)
              :condition (and (over all {during}) (at end {last}))
              :effect (and (at start {start}) (at end {end})))
            (:action begin :parameters (?x ?y) :effect {start})
            (:action finish :parameters (?x ?y) :precondition (and {during} {last}) :effect {end})""",
            init=f"{' '.join(draw.sample(facts, 4))} (= (n) 1) (= (m) 3)",
        )
        problem = replace(problem, domain=replace(problem.domain, durative_actions={}))
        for args in product("ab", repeat=2):
            whole, halves = Simulator(problem), Simulator(problem)
            possible = halves.apply(Step("begin", args)) and halves.apply(Step("finish", args))
            if whole.apply(Step("go", args)):
                taken += 1
                assert possible and (whole.state(), whole.values) == (halves.state(), halves.values)
            else:
                assert not possible or args[0] == args[1]
    assert taken > 50
