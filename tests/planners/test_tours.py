"""Saving travel: the other steps of a plan get a better order, and better travellers."""

import random
import threading
from types import SimpleNamespace

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.pddl import Plan, Step
from nsplan.planners import Decompose, Race
from nsplan.planners.combining import race
from nsplan.planners.improve import share
from nsplan.planners.improve.quick import polished
from nsplan.planners.improve.tours import rerouting
from nsplan.planners.improve.tours.rerouting import rerouted
from nsplan.result import solved_by

BARGES = """(define (domain barges) (:requirements :typing :action-costs) (:types barge crate quay load)
  (:predicates (moored ?q - quay ?b - barge) (lies ?c - crate ?q - quay) (aboard ?c - crate ?b - barge)
    (serves ?b - barge ?q - quay) (carries ?b - barge ?n - load) (one-more ?n ?m - load))
  (:functions (miles ?p ?q - quay) (total-cost))
  (:action sail :parameters (?b - barge ?p ?q - quay) :precondition (and (moored ?p ?b) (serves ?b ?q))
    :effect (and (not (moored ?p ?b)) (moored ?q ?b) (increase (total-cost) (miles ?p ?q))))
  (:action stow :parameters (?c - crate ?b - barge ?q - quay ?n ?m - load)
    :precondition (and (moored ?q ?b) (lies ?c ?q) (carries ?b ?n) (one-more ?n ?m))
    :effect (and (not (lies ?c ?q)) (aboard ?c ?b) (not (carries ?b ?n)) (carries ?b ?m)))
  (:action land :parameters (?c - crate ?b - barge ?q - quay ?n ?m - load)
    :precondition (and (moored ?q ?b) (aboard ?c ?b) (carries ?b ?m) (one-more ?n ?m))
    :effect (and (lies ?c ?q) (not (aboard ?c ?b)) (not (carries ?b ?m)) (carries ?b ?n))))"""
WORK = 1e8


def river(barges, trips, room=2, goal=""):
    """Ten quays in a row. Each barge starts at the first quay that it serves."""
    init = [f"(= (miles q{p} q{q}) {abs(p - q)})" for p in range(10) for q in range(10)]
    init += [f"(one-more n{n} n{n + 1})" for n in range(room)]
    init += [f"(lies c{c} q{origin})" for c, (origin, _) in enumerate(trips)]
    for name, quays in barges.items():
        init += [
            f"(moored q{quays[0]} {name}) (carries {name} n0)",
            *(f"(serves {name} q{q})" for q in quays),
        ]
    counts = {"quay": ("q", 10), "crate": ("c", len(trips)), "load": ("n", room + 1)}
    objects = " ".join(f"{letter}{i} - {kind}" for kind, (letter, n) in counts.items() for i in range(n))
    goal += " ".join(f"(lies c{c} q{target})" for c, (_, target) in enumerate(trips))
    return nsplan.parse(
        BARGES,
        f"""(define (problem p) (:domain barges) (:objects {objects} {" ".join(barges)} - barge)
        (:init {" ".join(init)}) (:goal (and {goal})) (:metric minimize (total-cost)))""",
    )


def one_by_one(legs, **places):
    steps = []
    for crate, barge, *quays in legs:
        for action, quay in zip(("stow", "land"), quays, strict=True):
            if places[barge] != quay:
                steps.append(Step("sail", (barge, f"q{places[barge]}", f"q{quay}")))
            steps.append(Step(action, (f"c{crate}", barge, f"q{quay}", "n0", "n1")))
            places[barge] = quay
    return steps


def cost(problem, steps):
    verdict = nsplan.validate(problem, Plan(steps))
    assert verdict
    return verdict.cost


@pytest.mark.parametrize(("room", "least"), [(1, 24), (2, 9)])
def test_crates_share_a_trip_where_there_is_room(room, least):
    problem = river({"a": range(10)}, [(1, 8), (0, 9)], room)
    steps = one_by_one([(0, "a", 1, 8), (1, "a", 0, 9)], a=0)
    assert cost(problem, steps) == 25
    assert cost(problem, rerouted(problem, steps, WORK)) == least


@pytest.mark.parametrize(("goal", "least"), [("", 2), ("(moored q9 b)", 4), ("(moored q7 a)", 9)])
def test_a_nearer_barge_takes_over(goal, least):
    problem = river({"a": range(10), "b": range(9, -1, -1)}, [(8, 7)], goal=goal)
    assert cost(problem, rerouted(problem, one_by_one([(0, "a", 8, 7)], a=0), WORK)) == least


def test_barges_meet_on_their_way():
    problem = river({"a": [2, 0, 4], "b": [4, 0, 6]}, [(2, 6)])
    steps = one_by_one([(0, "a", 2, 0), (0, "b", 0, 6)], a=2, b=4)
    assert (cost(problem, steps), cost(problem, rerouted(problem, steps, WORK))) == (12, 4)


@pytest.mark.parametrize("work", [0, 3000, 20_000, WORK])
@pytest.mark.parametrize("stretch", [25, 600])
def test_any_effort_and_any_stretch_give_a_valid_plan(monkeypatch, work, stretch):
    monkeypatch.setattr(rerouting, "_STRETCH", stretch)
    draw = random.Random(1)
    trips = [draw.sample(range(10), 2) for _ in range(30)]
    problem = river({"a": range(10), "b": range(10)}, trips, room=3)
    steps = one_by_one([(c, "ab"[c % 2], *trip) for c, trip in enumerate(trips)], a=0, b=0)
    ratio = cost(problem, rerouted(problem, steps, work)) / cost(problem, steps)
    assert ratio <= (0.8 if work == WORK else 1)


def test_a_plan_outlasts_the_end_of_the_time():
    problem = river({"a": range(10)}, [(1, 8), (0, 9)])
    given = solved_by("given", Plan(one_by_one([(0, "a", 1, 8), (1, "a", 0, 9)], a=0)))
    assert polished(problem, given, Budget(0)) == given


@pytest.mark.parametrize("rules", [[], ["(always (not (and (aboard c0 a) (aboard c1 a))))"]])
def test_the_default_saves_travel_on_a_long_plan(rules):
    problem = river({"a": range(10)}, [(c % 3, 9 - c % 4) for c in range(24)], room=4)
    result = nsplan.solve(problem, race=False, constraints=rules)
    first = nsplan.solve(problem, Decompose(), constraints=rules)
    assert cost(result.problem, result.plan) <= cost(problem, first.plan) * (1 if rules else 0.5)
    assert not result.is_optimal


def test_a_proof_by_improving_is_passed_on():
    problem = river({"a": range(10)}, [(1, 8), (0, 9)])
    steps = Plan(one_by_one([(0, "a", 1, 8), (1, "a", 0, 9)], a=0))

    class Given:
        def solve(self, problem, budget):
            return solved_by("given", steps)

    assert not nsplan.solve(problem, Given()).is_optimal
    result = nsplan.solve(problem, Given(), improve=600, race=False)
    assert (result.is_optimal, cost(problem, result.plan)) == (True, 9)


@pytest.mark.parametrize(("spent", "timeout", "seconds"), [(0, 2, 0.2), (1, 1e9, 1), (9, 1e9, 0.15)])
def test_improving_gets_a_small_share(monkeypatch, spent, timeout, seconds):
    clock = iter([0, spent, spent + seconds / 2, spent + 99])
    monkeypatch.setattr(share, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    improving = share.ImprovingTime(timeout)
    assert [improving.left() for _ in range(3)] == pytest.approx([seconds, seconds / 2, 0])


@pytest.mark.parametrize("is_first_quicker", [True, False])
@pytest.mark.parametrize("is_later_cheaper", [True, False])
def test_the_cheaper_plan_wins_within_the_grace(monkeypatch, is_first_quicker, is_later_cheaper):
    clock, asked = iter(range(0, 10_000, 100)), threading.Event()
    monkeypatch.setattr(race, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    problem = river({"a": range(10)}, [(1, 8), (0, 9)])
    dear = one_by_one([(0, "a", 1, 8), (1, "a", 0, 9)], a=0)
    plans = [dear, rerouted(problem, dear, WORK)][:: 1 if is_later_cheaper else -1]

    class Given:
        def __init__(self, is_late):
            self.is_late = is_late

        def solve(self, problem, budget):
            assert not self.is_late or asked.wait(60)
            budget.check()
            return solved_by("given", Plan(plans[self.is_late]))

    both = Race(Given(not is_first_quicker), Given(is_first_quicker), 0, lambda plan: asked.set() or 60)
    assert cost(problem, nsplan.solve(problem, both).plan) == 9
