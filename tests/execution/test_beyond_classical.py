"""The closed loop with constraints, numbers and time."""

from pathlib import Path

import pytest

import nsplan
from nsplan.worlds import SymbolicWorld

HOSPITAL = Path(__file__).parents[2] / "examples" / "hospital"
ROOMS = """(define (domain rooms) (:predicates (at ?r) (door ?a ?b))
  (:action go :parameters (?a ?b) :precondition (and (at ?a) (door ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))"""
RING = """(define (problem p) (:domain rooms) (:objects a b c d e)
  (:init (at a) (door a b) (door b c) (door a d) (door d e) (door e c) (door d a) (door d b) (door e d))
  (:goal (at c)))"""
FUSE = """(define (domain fuse) (:predicates (lit) (mended) (open))
  (:durative-action light :parameters () :duration (= ?duration 5) :condition (and)
    :effect (and (at start (lit)) (at end (not (lit)))))
  (:durative-action mend :parameters () :duration (= ?duration 2) :condition (over all ({}))
    :effect (at end (mended))))"""


class Meddled(SymbolicWorld):
    """Someone takes these steps after the robot's first."""

    meddling = ""

    def step(self, step):
        outcome = super().step(step)
        self.interfere(self.meddling or [])
        self.meddling = ""
        return outcome


def meddled(problem, steps):
    world = Meddled(problem)
    world.meddling = steps
    return world


def test_a_given_plan_that_breaks_a_rule_is_not_started():
    problem = nsplan.parse(ROOMS, RING)
    episode = nsplan.execute(
        problem, SymbolicWorld(problem), "(go a b) (go b c)", constraints=["(always (not (at b)))"]
    )
    assert episode.success and str(episode.steps) == "(go a d)\n(go d e)\n(go e c)"


def test_replanning_remembers_what_has_happened():
    problem = nsplan.parse(ROOMS, RING)
    rules = ["(sometime (at a))", "(always (not (at b)))", "(at-most-once (at a))"]
    episode = nsplan.execute(problem, meddled(problem, "(go d e)"), constraints=rules)
    assert episode.success and str(episode.steps) == "(go a d)\n(go e c)"


def test_a_rule_that_someone_else_breaks_ends_the_episode():
    problem = nsplan.parse(ROOMS, RING)
    episode = nsplan.execute(problem, meddled(problem, "(go d b)"), constraints=["(always (not (at b)))"])
    assert (episode.status, episode.violations) == ("violated", ("(always (not (at b)))",))


def test_words_and_a_rule_from_the_caller():
    problem = nsplan.parse(ROOMS, RING)
    options = {"phrases": {"at": "go to ?r"}, "constraints": ["(always (not (at b)))"]}
    episode = nsplan.run("Go to c.", SymbolicWorld(problem), **options)
    assert episode.success and len(episode.steps) == 3


@pytest.mark.needs("kairos")
@pytest.mark.parametrize(("drain", "charges"), [(1, False), (1.5, True)])
def test_a_battery_that_drains_fast_is_charged_in_time(drain, charges, tmp_path):
    problem = nsplan.load(HOSPITAL / "domain.pddl", HOSPITAL / "problem.pddl")
    episode = nsplan.execute(problem, SymbolicWorld(problem, drain=drain), log=tmp_path / "log")
    assert episode.success and episode.elapsed <= 30
    assert any(step.name == "charge" for step in episode.steps) == charges
    assert min(value for _, _, value in episode.readings) >= 10
    assert nsplan.Episode.load(tmp_path / "log").readings == episode.readings


def test_values_among_the_known_facts():
    formulation = nsplan.formulate(
        "Put the pills in the ward.",
        domain=HOSPITAL / "domain.pddl",
        phrases={"item-in": "?i is in ?r"},
        facts=["(robot-in ward)", "(carrying pills)", "(= (battery) 40)"],
    )
    assert formulation.problem.values == {nsplan.Atom("battery"): 40}


@pytest.mark.needs("kairos")
def test_steps_that_must_overlap_are_refused_before_anything_moves():
    problem = nsplan.parse(FUSE.format("lit"), "(define (problem p) (:domain fuse) (:init) (:goal (mended)))")
    episode = nsplan.execute(problem, SymbolicWorld(problem), plan_timeout=3)
    assert (episode.status, episode.steps) == ("needs-overlap", ())


def test_a_step_waits_for_its_window():
    text = "(define (problem p) (:domain fuse) (:init (at 7 (open)) (at 10 (not (open)))) (:goal (mended)))"
    problem = nsplan.parse(FUSE.format("open"), text)
    episode = nsplan.execute(problem, SymbolicWorld(problem))
    assert episode.success and episode.elapsed == pytest.approx(9, abs=0.1)


def test_overlapping_steps_run_in_the_order_of_their_dependencies():
    domain = """(define (domain tea) (:predicates (hot) (brewed))
      (:durative-action brew :parameters () :duration (= ?duration 5) :condition (at end (hot))
        :effect (at end (brewed)))
      (:durative-action boil :parameters () :duration (= ?duration 2) :condition (and)
        :effect (at end (hot))))"""
    problem = nsplan.parse(domain, "(define (problem p) (:domain tea) (:init) (:goal (brewed)))")
    episode = nsplan.execute(problem, SymbolicWorld(problem), "0: (brew) [5]\n1: (boil) [2]")
    assert (str(episode.steps), episode.elapsed) == ("(boil)\n(brew)", 7)
    assert episode.success and "plan" not in [event.stage for event in episode.events]


def test_a_plan_from_words_keeps_a_rule_from_the_caller():
    problem = nsplan.parse(ROOMS, RING)
    options = {"phrases": {"at": "go to ?r"}, "constraints": ["(always (not (at b)))"]}
    result = nsplan.plan("Go to c.", domain=problem.domain, facts=problem.sorted_init, **options)
    assert str(result.plan) == "(go a d)\n(go d e)\n(go e c)"


@pytest.mark.needs("kairos")
def test_numbers_are_read_from_changes():
    problem = nsplan.load(HOSPITAL / "domain.pddl", HOSPITAL / "problem.pddl")
    world = SymbolicWorld(problem, drain=1.5, reports="changes")
    episode = nsplan.execute(problem, world)
    assert episode.success and world.solved
    assert episode.values == {"(battery)": world.truth.values[nsplan.Atom("battery")]}
