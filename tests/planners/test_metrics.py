"""The metric steers the default planner, with numbers and with time."""

import random

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.combining.default import default_planner
from nsplan.planners.protocol import attempt

CAFE = """
(define (domain cafe) (:predicates (waiting ?t) (closed)) (:functions (tips) (tip ?t) (energy))
  (:action serve :parameters (?t) :precondition (and (waiting ?t) (not (closed)) (>= (energy) 2))
    :effect (and (not (waiting ?t)) (decrease (energy) 2) (increase (tips) (tip ?t))))
  (:action close :effect (closed)) %s)"""
BUSKING = "(:action sing :precondition (>= (tips) 0) :effect (increase (tips) 1))"
FERRY = """
(define (domain ferry) (:predicates (at ?p) (line ?a ?b)) (:functions (paid) (fare ?a ?b) (hours ?a ?b))
  (:durative-action sail :parameters (?a ?b) :duration (= ?duration (hours ?a ?b))
    :condition (and (at start (at ?a)) (at start (line ?a ?b)))
    :effect (and (at start (not (at ?a))) (at end (at ?b)) (at end (increase (paid) (fare ?a ?b))))))"""
PLANNERS = [default_planner(race, is_thorough) for race in (True, False) for is_thorough in (True, False)]


def cafe(metric, goal="(closed)", more=""):
    return nsplan.parse(
        CAFE % more,
        f"""(define (problem noon) (:domain cafe) (:objects a b c)
          (:init (waiting a) (waiting b) (waiting c) (= (tips) 0) (= (energy) 5)
            (= (tip a) 1) (= (tip b) 7) (= (tip c) 4))
          (:goal {goal}) (:metric {metric}))""",
    )


def ferry(metric):
    return nsplan.parse(
        FERRY,
        f"""(define (problem crossing) (:domain ferry) (:objects a b c d)
          (:init (at a) (= (paid) 0) (line a d) (line a b) (line b d) (line a c) (line c d)
            (= (fare a d) 20) (= (hours a d) 9) (= (fare a b) 1) (= (hours a b) 10) (= (fare b d) 1)
            (= (hours b d) 10) (= (fare a c) 30) (= (hours a c) 1) (= (fare c d) 30) (= (hours c d) 1))
          (:goal (at d)) (:metric {metric}))""",
    )


def value(problem, result):
    return nsplan.validate(problem, result.plan).cost


@pytest.mark.parametrize("planner", PLANNERS, ids=str)
@pytest.mark.parametrize("goal", ["(closed)", "(and)"])
@pytest.mark.parametrize(
    ("metric", "best"),
    [
        ("maximize (tips)", 11),
        ("minimize (- 0 (tips))", -11),
        ("maximize (+ (tips) (* 3 (energy)))", 16),
        ("maximize (* (tips) (energy))", 21),
    ],
)
def test_a_small_task_gets_its_best_plan_and_says_so(planner, goal, metric, best):
    result = nsplan.solve(problem := cafe(metric, goal), planner)
    assert (value(problem, result), result.is_optimal) == (best, True)


@pytest.mark.parametrize("planner", PLANNERS, ids=str)
@pytest.mark.parametrize(
    ("metric", "best"),
    [
        ("minimize (paid)", 2),
        ("maximize (paid)", 60),
        ("minimize (total-time)", 2),
        ("minimize (+ (paid) (* 3 (total-time)))", 47),
    ],
)
def test_the_metric_chooses_among_steps_that_take_time(planner, metric, best):
    result = nsplan.solve(problem := ferry(metric), planner)
    assert value(problem, result) == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize("improve", [0, 0.3])
def test_a_metric_without_a_bound_gets_a_short_plan_that_is_not_called_optimal(improve):
    result = nsplan.solve(problem := cafe("maximize (tips)", more=BUSKING), improve=improve)
    assert value(problem, result) >= 11
    assert len(result.plan) < 10
    assert not result.is_optimal


def test_a_loop_is_taken_for_as_long_as_it_gains():
    problem = cafe("minimize (* (- (tips) 20) (- (tips) 20))", more=BUSKING)
    assert value(problem, nsplan.solve(problem, race=False)) == 0


@pytest.mark.parametrize(("rule", "best"), [("(always (waiting b))", 5), ("(at-most-steps 1 (serve ?t))", 7)])
def test_the_best_plan_keeps_the_rules(rule, best):
    result = nsplan.solve(cafe("maximize (tips)"), constraints=[rule], race=False)
    assert value(result.problem, result) == best


@pytest.mark.parametrize("race", [True, False])
def test_improve_adds_steps_to_an_empty_plan_and_passes_its_proof_on(race):
    class Idle:
        features = frozenset(nsplan.pddl.Feature)

        def solve(self, problem, budget):
            return nsplan.Result(nsplan.Status.SOLVED, nsplan.pddl.Plan())

    result = nsplan.solve(problem := cafe("maximize (tips)", "(and)"), Idle(), improve=20, race=race)
    assert (value(problem, result), result.is_optimal) == (11, True)


def random_task(seed):
    """Each action can be taken once, so there are few plans."""
    rng = random.Random(seed)

    def amount():
        return rng.choice(["1", "2", "-1", "0.5", "(x)", "(y)", "(z)", "(* (x) (y))", "(/ 2 (y))"])

    def test():
        found = f"({rng.choice(['<', '<=', '=', '>=', '>'])} ({rng.choice('xy')}) {amount()})"
        return rng.choice([found, found, f"(not {found})", f"(or {found} (done0))", "(and)"])

    def change():
        kind = rng.choice(["increase", "increase", "decrease", "assign", "scale-up"])
        found = f"({kind} ({rng.choice('xyzw')}) {amount()})"
        return rng.choice([found, found, f"(when {test()} {found})"])

    actions = " ".join(
        f"(:action a{i} :precondition (and (not (done{i})) {test()}) "
        f":effect (and (done{i}) {change()} {change()}))"
        for i in range(4)
    )
    metric = rng.choice(["(w)", "(+ (w) (total-time))", "(- (x) (w))", "(* (w) (y))"])
    return nsplan.parse(
        "(define (domain d) (:predicates (done0) (done1) (done2) (done3)) "
        f"(:functions (x) (y) (z) (w)) {actions})",
        f"""(define (problem p) (:domain d)
          (:init (= (x) 1) (= (y) 2) (= (w) 0) {rng.choice(["", "(= (z) 3)"])})
          (:goal {test()}) (:metric {rng.choice(["minimize", "maximize"])} {metric}))""",
    )


def every_value(problem, simulator, steps=()):
    if verdict := nsplan.validate(problem, steps):
        yield verdict.cost
    for step in list(simulator.applicable()):
        mark = len(simulator.trail)
        simulator.apply(step)
        yield from every_value(problem, simulator, (*steps, step))
        simulator.roll_back(mark)


@pytest.mark.parametrize("seed", range(80))
def test_what_is_called_optimal_is_the_best_of_all_plans(seed):
    problem = random_task(seed)
    values = list(every_value(problem, Simulator(problem)))
    result = attempt(default_planner(race=False), problem, Budget(20))
    assert result.solved == bool(values)
    if values:
        assert result.is_optimal
        assert value(problem, result) == (min if problem.metric.direction == "minimize" else max)(values)
