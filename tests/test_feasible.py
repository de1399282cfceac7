from dataclasses import replace
from random import Random

import pytest

import nsplan
from nsplan import Atom, Infeasible, InputError, Status
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import FastDownward, Kairos, Search
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.programs.kairos.program import packaged_program

PLAIN = """(define (domain halls) (:predicates (at ?x) (way ?x ?y) (wide))
  (:action go :parameters (?x ?y) :precondition (and (at ?x) (way ?x ?y)) :effect (and (not (at ?x)) (at ?y)))
  (:action fold :precondition (wide) :effect (not (wide))))"""
TIMED = """(define (domain halls) (:predicates (at ?x) (way ?x ?y) (wide))
  (:durative-action go :parameters (?x ?y) :duration (= ?duration 2)
    :condition (at start (and (at ?x) (way ?x ?y))) :effect (and (at start (not (at ?x))) (at end (at ?y))))
  (:durative-action fold :parameters () :duration (= ?duration 1)
    :condition (at start (wide)) :effect (at end (not (wide)))))"""
LINE, RING = "(way a b) (way b c)", "(way a b) (way b c) (way a d) (way d e) (way e c)"
WIDE = Atom("wide")

needs_kairos = pytest.mark.skipif(not packaged_program(), reason="Kairos is not installed")
needs_downward = pytest.mark.skipif(not packaged_driver(), reason="Fast Downward is not installed")
any_planner = pytest.mark.parametrize(
    ("domain", "planner"),
    [
        pytest.param(PLAIN, None, id="default"),
        pytest.param(PLAIN, Search(), id="search"),
        pytest.param(PLAIN, FastDownward(), id="downward", marks=needs_downward),
        pytest.param(PLAIN, Kairos(), id="kairos", marks=needs_kairos),
        pytest.param(TIMED, None, id="timed", marks=needs_kairos),
    ],
)


def halls(ways=LINE, domain=PLAIN):
    init = f"(:init (at a) (wide) {ways})"
    return nsplan.parse(
        domain, f"(define (problem p) (:domain halls) (:objects a b c d e) {init} (:goal (at c)))"
    )


def texts(steps):
    return [str(step) for step in steps]


def refusing(text, answer, only_wide=False):
    return lambda step, state: answer if str(step) == text and (WIDE in state or not only_wide) else True


@any_planner
@pytest.mark.parametrize("answer", ["too wide", False, Infeasible("too wide", facts=["(WIDE)"])], ids=repr)
def test_a_refusal_that_depends_on_the_state_still_leaves_a_plan(domain, planner, answer):
    problem = halls(domain=domain)
    result = nsplan.solve(problem, planner, feasible=refusing("(go b c)", answer, only_wide=True), timeout=60)
    assert texts(result.plan).index("(fold)") < texts(result.plan).index("(go b c)")
    assert result.problem == problem and nsplan.validate(problem, result.plan)
    assert any(event.stage == "infeasible" and "(go b c)" in event.detail for event in result.events)


def test_steps_are_asked_about_once_and_only_up_to_a_refusal():
    asked = []

    def check(step, state):
        asked.append((str(step), state))
        return str(step) != "(go a b)"

    problem = halls(RING)
    result = nsplan.solve(problem, Search(), feasible=check)
    assert [step for step, _ in asked] == ["(go a b)", *texts(result.plan)]
    assert asked[0][1] == asked[1][1] == problem.init


@pytest.mark.parametrize("answer", ["a wall", Infeasible("a wall", facts=[])], ids=repr)
def test_no_feasible_plan_is_proved_and_named(answer):
    result = nsplan.solve(halls(), Search(), feasible=refusing("(go b c)", answer))
    assert result.status == Status.UNSOLVABLE and "(go b c): a wall" in result.message


def test_a_state_with_more_facts_is_not_taken_for_the_refused_one():
    domain = PLAIN.replace(":precondition (wide) :effect (not (wide))", ":effect (way c c)")
    result = nsplan.solve(
        halls(domain=domain),
        feasible=lambda step, state: step.name == "fold" or Atom("way", ("c", "c")) in state,
    )
    assert texts(result.plan)[0] == "(fold)"


def test_rounds_are_bounded(monkeypatch):
    monkeypatch.setattr("nsplan.planners.feasible_rounds.MAX_ROUNDS", 1)
    result = nsplan.solve(halls(RING), Search(), feasible=lambda step, state: "no")
    assert result.status == Status.GAVE_UP and "(go a b): no" in result.message


def test_constraints_are_kept():
    check = refusing("(go b c)", "too wide", only_wide=True)
    result = nsplan.solve(halls(RING), feasible=check, constraints=["(always (not (at d)))"])
    assert sorted(texts(result.plan)) == ["(fold)", "(go a b)", "(go b c)"]


def test_a_better_plan_must_be_feasible_too():
    class Roundabout:
        def solve(self, problem, budget):
            return nsplan.Result(Status.SOLVED, ["(fold)", "(go a d)", "(go d e)", "(go e c)"])

    check = refusing("(go b c)", "a wall")
    result = nsplan.solve(halls(RING), Roundabout(), feasible=check, improve=20, race=False)
    assert texts(result.plan) == ["(go a d)", "(go d e)", "(go e c)"]


@pytest.mark.parametrize("check", [3, lambda *_: None, lambda *_: Infeasible("no", facts=["(at e)"])])
def test_a_bad_check_is_an_error(check):
    with pytest.raises(InputError, match="feasible"):
        nsplan.solve(halls(), Search(), feasible=check)


def test_an_exception_in_the_check_propagates():
    with pytest.raises(ZeroDivisionError):
        nsplan.solve(halls(), Search(), feasible=lambda step, state: 1 / 0)


def has_feasible_plan(problem, check):
    seen, waiting = {problem.init}, [problem.init]
    while waiting:
        simulator = Simulator(replace(problem, init=(state := waiting.pop())))
        if simulator.holds(problem.goal):
            return True
        for step in [step for step in simulator.applicable() if check(step, state)]:
            simulator.apply(step)
            if (after := simulator.state()) not in seen:
                seen.add(after)
                waiting.append(after)
            simulator.roll_back(0)
    return False


def random_check(seed):
    return lambda step, state: Random(f"{seed} {step} {sorted(state)}").random() > 0.3


def test_the_status_agrees_with_an_exhaustive_search():
    problem = halls(RING + " (way d b) (way b e) (way b a)")
    statuses = [nsplan.solve(problem, Search(), feasible=random_check(seed)).status for seed in range(30)]
    possible = [has_feasible_plan(problem, random_check(seed)) for seed in range(30)]
    assert statuses == [Status.SOLVED if has_plan else Status.UNSOLVABLE for has_plan in possible]
    assert set(possible) == {True, False}
