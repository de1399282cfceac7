"""nsplan's own searches for tasks with numbers."""

from itertools import pairwise

import pytest

import nsplan
from nsplan import Status
from nsplan.budget import Budget
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.numeric.distance import Limits
from nsplan.planners.numeric.greedy import AdvisedSearch, HoardingSearch, NearestSearch
from nsplan.planners.numeric.grounding import ground
from nsplan.planners.numeric.planner import NumericSearch
from nsplan.planners.numeric.pruning import pruned
from nsplan.planners.numeric.repeating import RepeatingSearch, recounted
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.stages import StagedSearch
from tests.planners.test_metrics import every_value, random_task

TANKS = """
(define (domain tanks) (:predicates (pipe ?a ?b) (open ?a)) (:functions (level ?a) (room ?a) (flow))
  (:action open :parameters (?a) :effect (open ?a))
  (:action pump :parameters (?a ?b)
    :precondition (and (pipe ?a ?b) (open ?a) (> (level ?a) 0) (<= (+ (level ?b) (flow)) (room ?b)))
    :effect (and (decrease (level ?a) (flow)) (increase (level ?b) (flow)))))"""
DIVE = """
(define (domain dive) (:predicates (at ?d ?p) (near ?p ?q)) (:functions (air ?d) (bottles ?p))
  (:action swim :parameters (?d ?p ?q) :precondition (and (at ?d ?p) (near ?p ?q) (>= (air ?d) 1))
    :effect (and (not (at ?d ?p)) (at ?d ?q) (decrease (air ?d) 1)))
  (:action leave :parameters (?d ?p) :precondition (and (at ?d ?p) (>= (air ?d) 1))
    :effect (and (decrease (air ?d) 1) (increase (bottles ?p) 1)))
  (:action take :parameters (?d ?p) :precondition (and (at ?d ?p) (< (air ?d) 4) (>= (bottles ?p) 1))
    :effect (and (increase (air ?d) 1) (decrease (bottles ?p) 1))))"""
COMPLETE = [AdvisedSearch, NearestSearch, HoardingSearch]


def tanks(goal, flow=1, level=3000):
    rooms = " ".join(f"(= (room {tank}) {level})" for tank in "abc")
    return nsplan.parse(
        TANKS,
        f"""(define (problem p) (:domain tanks) (:objects a b c)
          (:init (pipe a b) (pipe b a) (pipe b c) (= (flow) {flow}) {rooms}
            (= (level a) {level}) (= (level b) 0) (= (level c) 0))
          (:goal {goal}))""",
    )


def space_of(problem):
    return Space(ground(problem, 1000, Budget()))


def searched(kind, problem, effort=300_000):
    space = space_of(problem)
    search = kind(space) if kind is RepeatingSearch else kind(space, Limits(space.task))
    search.run(effort, Budget())
    return search


def is_valid(problem, moves):
    return moves is not None and bool(nsplan.validate(problem, [move.step for move in moves]))


@pytest.mark.parametrize("kind", [AdvisedSearch, NearestSearch, RepeatingSearch])
@pytest.mark.parametrize(("flow", "level"), [(1, 3000), (0.25, 1000), (10**6, 3 * 10**9)])
def test_a_step_is_repeated_a_thousand_times_for_little_effort(kind, flow, level):
    problem = tanks(f"(and (= (level c) {1000 * flow}) (= (level b) 0))", flow, level)
    assert is_valid(problem, searched(kind, problem).moves)


def test_the_solver_balances_comparisons_that_pull_against_each_other():
    problem = tanks("(and (= (level a) (* 2 (level b))) (or (= (level c) 7) (= (level c) (* 3 (level b)))))")
    assert is_valid(problem, searched(RepeatingSearch, problem).moves)


def test_stocks_are_built_up_for_one_goal_after_another():
    places = [f"p{number}" for number in range(8)]
    roads = " ".join(f"(near {p} {q}) (near {q} {p}) (= (bottles {q}) 0)" for p, q in pairwise(places))
    problem = nsplan.parse(
        DIVE,
        f"""(define (problem p) (:domain dive) (:objects ann bo {" ".join(places)})
          (:init (at ann p0) (at bo p0) (= (air ann) 0) (= (air bo) 0) (= (bottles p0) 500) {roads})
          (:goal (and (at ann p7) (at bo p7))))""",
    )
    space = space_of(problem)
    search = StagedSearch(space, Limits(space.task), HoardingSearch)
    search.run(1_000_000, Budget())
    assert is_valid(problem, search.moves)


@pytest.mark.parametrize("seed", range(80, 140))
def test_each_search_agrees_with_the_validator(seed):
    problem = random_task(seed)
    has_plan = bool(list(every_value(problem, Simulator(problem))))
    if ground(problem, 1000, Budget()) is None:
        assert not has_plan
        return
    for kind in COMPLETE:
        search = searched(kind, problem)
        assert is_valid(problem, search.moves) if has_plan else search.proves_no_plan
    if (moves := searched(RepeatingSearch, problem, 10_000).moves) is not None:
        assert is_valid(problem, moves)


def test_no_plan_is_proved_only_by_a_search_that_ends():
    assert nsplan.solve(tanks("(= (level c) 2.5)", level=6), NumericSearch(1e6)).status == Status.UNSOLVABLE
    assert nsplan.solve(tanks("(= (level c) 2.5)"), NumericSearch(5e4)).status == Status.GAVE_UP


def test_a_goal_that_is_overshot_for_good_is_a_dead_end():
    assert searched(NearestSearch, tanks("(= (level c) -1)"), effort=5000).proves_no_plan


def test_steps_that_undo_each_other_are_dropped_or_counted_anew():
    space = space_of(problem := tanks("(and (= (level c) 5) (= (level b) 0))"))
    by_name = {str(move.step): move for move in space.task.moves}
    runs = {"(open a)": 1, "(open b)": 1, "(pump a b)": 90, "(pump b c)": 5, "(pump b a)": 85}
    wasteful = [by_name[name] for name, times in runs.items() for _ in range(times)]
    for moves in ([*pruned(space, wasteful, 1e6)][-1], recounted(space, wasteful, 1, Budget())):
        assert is_valid(problem, moves)
        assert len(moves) == 12


def test_without_kairos_the_default_planner_solves_what_does_not_decompose(monkeypatch):
    monkeypatch.setattr("nsplan.planners.combining.first_plan.packaged_program", lambda: None)
    problem = tanks("(and (= (level a) (* 2 (level b))) (= (level c) (* 3 (level b))))")
    first, second = (nsplan.solve(problem, race=False) for _ in range(2))
    assert first.solved
    assert first.plan == second.plan


def test_a_step_is_held_until_its_effects_build_up():
    problem = nsplan.parse(
        """(define (domain barge) (:predicates (moored)) (:functions (place) (speed) (thrust ?s))
          (:action steam :parameters (?s) :effect
            (and (increase (place) (speed)) (assign (speed) (+ (* 0.8 (speed)) (thrust ?s)))))
          (:action moor :precondition (and (> (place) 300) (< (place) 302) (< (speed) 0.1))
            :effect (moored)))""",
        """(define (problem p) (:domain barge) (:objects off half full)
          (:init (= (place) 0) (= (speed) 0) (= (thrust off) 0) (= (thrust half) 0.2) (= (thrust full) 0.4))
          (:goal (moored)))""",
    )
    assert is_valid(problem, searched(NearestSearch, problem).moves)
