"""A sample of the concurrent suite, and proof that each of its checks can fail."""

from dataclasses import replace

import pytest

from nsplan import Step
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import concurrent, run_suite
from nsplan.evaluation.suites.concurrent import shift
from nsplan.evaluation.suites.concurrent.places import Corridors, Lab
from nsplan.execution.acting import clerk
from nsplan.execution.acting.watch import Watch
from nsplan.execution.record.recorder import Recorder


@pytest.fixture(autouse=True)
def patient_planner(monkeypatch):
    monkeypatch.setattr(shift, "_PLAN_SECONDS", 10)


@pytest.mark.parametrize(("place", "seed"), [("lab", 3), ("lab", 9), ("corridors", 4), ("shop", 20)])
def test_a_disturbed_episode_has_no_fault_and_meets_its_first_order(place, seed):
    row = concurrent.disturbed(place, seed)
    assert row["success"], row
    assert row["orders"][0] == ["first", "success"]


def test_undisturbed_steps_keep_to_the_plan():
    report, text = run_suite("concurrent", Settings(["undisturbed"], episodes=3), None)
    assert [row["success"] for row in report.rows] == [True] * 3 and "worst ratio" in text


def test_a_world_notices_missing_conditions_and_broken_rules():
    lab, floor = Lab(0, False), Corridors(0, False)
    lab.step(Step("measure", ("item1",)))
    assert lab.faults == ["(measure item1) started without its conditions"]
    floor.change({"wet east": True, "battery ada": -floor.numbers["battery ada"] + 25})
    floor.step(Step("drive", ("ada", "north", "east", "lane")))
    assert set(floor.faults) == {"ada is on a wet floor", "ada is below its reserve"}


def test_a_step_that_is_not_cancelled_is_noticed(monkeypatch):
    monkeypatch.setattr(Watch, "check", lambda self: None)
    assert any("ran on without" in fault for fault in concurrent.disturbed("lab", 57)["broken"])


def test_a_false_success_is_noticed(monkeypatch):
    own = clerk.own_episode
    monkeypatch.setattr(clerk, "own_episode", lambda *given: replace(own(*given), status="success"))
    assert concurrent.disturbed("lab", 3)["false_successes"] == ["(polished item4)"]


def test_a_lost_order_is_noticed(monkeypatch):
    monkeypatch.setattr(shift, "_ANSWER_SECONDS", 0)
    monkeypatch.setattr(shift.Conversation, "submit", lambda *given, **options: shift.Future())
    assert concurrent.disturbed("lab", 3)["lost"] == ["(polished item4)"]


def test_a_log_without_the_running_steps_is_noticed(monkeypatch):
    monkeypatch.setattr(Recorder, "begin", lambda self, step: None)
    assert concurrent.disturbed("lab", 3)["log_faults"]
