"""Systems with little memory, few threads or no Fast Downward."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

import nsplan
from nsplan.errors import PlannerError
from nsplan.planners import FastDownward, Race, Search
from tests.planners.helpers import Says, blocks, task

SWAP = blocks(["ab"], "(on b a)")


@pytest.mark.needs("up_fast_downward")
@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not limit the address space")
def test_fast_downward_stays_within_inherited_limits():
    script = """
import resource, nsplan
from tests.planners.helpers import blocks
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
for memory_mb in (None, 50_000):
    planner = nsplan.planners.FastDownward(memory_mb=memory_mb)
    print(nsplan.solve(blocks(["ab"], "(on b a)"), planner, timeout=1000).status)
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert done.stdout.split() == ["solved", "solved"], done.stderr


def test_running_out_of_memory_is_a_status_and_leaves_the_race_to_the_other():
    assert nsplan.solve(SWAP, Says(MemoryError())).status == "out-of-memory"
    assert nsplan.solve(SWAP, Race(Says(MemoryError()), Search())).solved


def test_the_timeout_ends_a_replay_that_would_take_years(monkeypatch):
    monkeypatch.setattr("nsplan.solving._REPLAY_GRACE_SECONDS", 0)
    problem = task(
        """(:predicates (bad ?a ?b ?c ?d ?e ?f) (done))
           (:action finish :effect (done)
            :precondition (forall (?a ?b ?c ?d ?e ?f)
               (or (not (= ?a ?b)) (= ?b ?a) (bad ?a ?b ?c ?d ?e ?f))))""",
        " ".join(f"o{i}" for i in range(300)),
        "",
        "(done)",
    )
    result = nsplan.solve(problem, Says(nsplan.Status.SOLVED, ["(finish)"]), timeout=1)
    assert (result.status, result.plan) == ("timeout", None) and "validated in time" in result.message


def test_a_race_without_threads_runs_its_planners_in_turn(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert nsplan.solve(SWAP, Race(Says(nsplan.Status.GAVE_UP), Search())).solved


def test_on_windows_the_advice_is_the_default_planner(monkeypatch, tmp_path):
    (tmp_path / "fast-downward.py").touch()
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delattr("os.sysconf", raising=False)
    for planner in (FastDownward(), FastDownward(path=tmp_path)):
        with pytest.raises(PlannerError, match="on Windows: use the default planner"):
            nsplan.solve(SWAP, planner)
    assert nsplan.solve(SWAP).solved
