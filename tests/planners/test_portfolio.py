"""The width search, and when each search of the default planner gets a core."""

import math
import threading

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.evaluation.suites.disguise import restructure
from nsplan.generators import generate
from nsplan.planners import FastDownward, Kairos, Search
from nsplan.planners import pace as pace_module
from nsplan.planners.combining.portfolio import Portfolio
from nsplan.planners.lifted import planner as lifted
from nsplan.planners.lifted.planner import Width
from nsplan.planners.pace import Pace, report_progress
from tests.planners.helpers import task
from tests.planners.test_every_planner import SOLVABLE

GAVE_UP = nsplan.Result(nsplan.Status.GAVE_UP)
BLOCKS = generate("blocksworld", 8).problem


@pytest.mark.parametrize("listed", [0, 10_000])
@pytest.mark.parametrize("name", SOLVABLE)
def test_width_solves_each_kind_of_task_with_or_without_a_list(name, listed, monkeypatch):
    monkeypatch.setattr(lifted, "_MAX_LISTED", listed)
    assert nsplan.solve(SOLVABLE[name][0], Width()).solved


def test_width_is_not_led_astray_by_an_action_that_is_of_no_use():
    assert nsplan.solve(nsplan.parse(*restructure(BLOCKS, seed=0)), Width(effort=1e6)).solved


def test_width_proves_that_there_is_no_plan_only_if_it_dropped_no_state(monkeypatch):
    actions = """(:predicates (up ?x) (down ?x))
        (:action lift :parameters (?x) :precondition (down ?x) :effect (and (up ?x) (not (down ?x))))"""
    problem = task(actions, "a b c d e", " ".join(f"(down {x})" for x in "abcde"), "(and (up a) (down a))")
    assert nsplan.solve(problem, Width()).status == "unsolvable"
    monkeypatch.setattr("nsplan.planners.lifted.width._FEW_STATES", 0)
    assert nsplan.solve(problem, Width()).status == "gave-up"


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pace_module, "time", clock := Clock())
    return clock


def test_only_getting_further_than_before_is_progress(clock):
    pace = Pace(BLOCKS)
    for clock.now, reached in ((0.5, 1), (1.0, 2), (1.5, 1), (1.9, 2)):
        pace.note(reached)
        assert not pace.is_stuck()
    assert pace.is_slow()
    clock.now = 2.1
    assert pace.is_stuck()


def test_long_work_at_a_good_pace_is_left_alone(clock):
    pace = Pace(BLOCKS)
    clock.now = 20
    pace.note(1000)
    clock.now = 30
    assert not pace.is_slow()
    assert not pace.is_stuck()
    pace.note(math.inf)
    clock.now = 1000
    assert not pace.is_stuck()


def test_a_long_task_gets_time_to_order_its_goals(clock):
    small, long = Pace(BLOCKS), Pace(generate("blocksworld", 5000).problem)
    clock.now = 3
    assert small.is_stuck()
    assert not long.is_slow()
    assert not long.is_stuck()


class StuckAtFirst:
    def __init__(self, clock):
        self.clock, self.calls = clock, 0

    def solve(self, problem, budget):
        self.calls += 1
        report_progress(1)
        self.clock.now += 60
        budget.check()
        return Search().solve(problem, budget)


@pytest.fixture
def no_programs(monkeypatch):
    monkeypatch.setattr(FastDownward, "solve", lambda *_: GAVE_UP)
    monkeypatch.setattr(Kairos, "solve", lambda *_: GAVE_UP)


def test_a_planner_that_is_stuck_makes_way_for_the_width_search(clock, no_programs):
    assert set(Portfolio(StuckAtFirst(clock)).solve(BLOCKS, Budget()).origins) == {"width"}


def test_it_starts_again_and_is_given_time_if_the_others_fail(clock, no_programs, monkeypatch):
    monkeypatch.setattr(Width, "solve", lambda *_: GAVE_UP)
    assert Portfolio(planner := StuckAtFirst(clock)).solve(BLOCKS, Budget()).solved
    assert planner.calls == 2


def test_fast_downward_takes_the_core_of_kairos(clock, no_programs, monkeypatch):
    has_started = threading.Event()
    monkeypatch.setattr(FastDownward, "solve", lambda *_: has_started.set() or GAVE_UP)

    class Steady:
        def solve(self, problem, budget):
            assert has_started.wait(20)
            return Search().solve(problem, budget)

    assert Portfolio(Steady()).solve(BLOCKS, Budget()).solved
