from dataclasses import replace
from random import Random
from xml.etree import ElementTree

import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.generators import generate
from nsplan.pddl import And
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Share
from nsplan.worlds import warehouse

LAMPS = """
(define (domain lamps) (:types hand lamp)
  (:predicates (lit ?l - lamp) (seen ?l - lamp) (bright) (wired ?a ?b - lamp))
  (:derived (bright) (exists (?l - lamp) (lit ?l)))
  (:action on :parameters (?h - hand ?l - lamp) :effect (lit ?l))
  (:action off :parameters (?h - hand ?l - lamp) :effect (not (lit ?l)))
  (:action copy :parameters (?h - hand ?l - lamp)
    :effect (forall (?o - lamp) (when (and (wired ?o ?l) (lit ?o)) (seen ?l))))
  (:action look :parameters (?h - hand ?l - lamp)
    :precondition (and (bright) (not (lit ?l))) :effect (seen ?l))
  (:action test :parameters (?h - hand ?l - lamp) :precondition (seen ?l)
    :effect (when (wired ?l ?l) (lit ?l)))
  (:action forget :parameters (?h - hand ?l - lamp)
    :precondition (forall (?o - lamp) (or (= ?o ?l) (not (seen ?o)) (lit ?o))) :effect (not (seen ?l))))
"""
OBJECTS = "(:objects h1 h2 h3 h4 - hand a b c d - lamp) (:init (wired a b) (wired c b) (wired b d))"


def interleaving(schedule, random):
    """Runs until no step is ready, so a deadlock would leave some out."""
    done = {}
    graph = schedule.graph
    while ready := [n for n in graph if n not in done and all(p in done for p in graph.predecessors(n))]:
        number = random.choice(ready)
        done[number] = schedule.bookings[number].step
    assert len(done) == len(schedule.bookings)
    return list(done.values())


@pytest.mark.parametrize("seed", range(40))
def test_every_interleaving_of_a_random_walk_ends_in_the_same_state(seed):
    random = Random(seed)
    problem, agents = [
        (nsplan.parse(LAMPS, f"(define (problem p) (:domain lamps) {OBJECTS} (:goal (and)))"), "hand"),
        (generate("gripper-new", 4, seed).problem, "robot"),
    ][seed % 4 == 0]
    problem, simulator, walk = replace(problem, goal=And()), Simulator(problem), []
    for _ in range(20):
        walk.append(random.choice(sorted(simulator.applicable())))
        simulator.apply(walk[-1])
    schedule = nsplan.schedule(problem, walk, agents)
    assert schedule.makespan < len(walk)
    for _ in range(25):
        other = Simulator(problem)
        assert all(map(other.apply, interleaving(schedule, random)))
        assert other.state() == simulator.state()


@pytest.mark.parametrize("site", [*warehouse.STAGES, warehouse.generate_large(4, 8, 2)], ids=range(5))
def test_waits_cannot_deadlock_and_every_interleaving_is_valid(site):
    schedule, random = warehouse.solve(site).schedule, Random(0)
    for _ in range(20):
        assert nsplan.validate(warehouse.load(site).problem, interleaving(schedule, random))


def test_shared_work_is_done_sooner_in_any_domain():
    problem = generate("gripper-new", 24).problem
    alone, shared = (nsplan.solve(problem, planner, race=False).plan for planner in (None, Share("robot")))
    team = nsplan.schedule(problem, shared, "robot")
    assert all(team.timelines.values())
    assert (
        team.makespan <= len(shared) / 3 and team.makespan < nsplan.schedule(problem, alone, "robot").makespan
    )


def test_durations_and_the_chart(tmp_path):
    solution, problem = warehouse.solve("S2"), warehouse.load("S2").problem
    schedule = nsplan.schedule(
        problem, solution.plan, "robot", lambda step: 3 if step.name == "goto" else 0.5
    )
    assert schedule.makespan == 14 and schedule.timelines["robotB"][0].start == 7
    schedule.gantt(tmp_path / "chart.svg")
    titles = [title.text for title in ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}title")]
    assert titles == list(map(str, solution.plan))


def test_bad_arguments_are_named():
    problem = warehouse.load("S2").problem
    with pytest.raises(InputError, match="the plan is invalid"):
        nsplan.schedule(problem, [], "robot")
    with pytest.raises(InputError, match="did you mean 'robot'"):
        nsplan.schedule(problem, warehouse.solve("S2").plan, "robto")
