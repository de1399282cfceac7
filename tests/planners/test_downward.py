import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nsplan
from nsplan.errors import InputError, PlannerError, UnsupportedError
from nsplan.planners import FastDownward
from nsplan.planners.programs.downward.process import packaged_driver
from tests.planners.helpers import blocks, task

pytestmark = pytest.mark.needs("up_fast_downward")

SWAP = blocks(["ab"], "(on b a)")
SWAP_PLAN = "(unstack a b)\n(put-down a)\n(pick-up b)\n(stack b a)"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder that takes the temporary files."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def fake_driver(folder, code, files=None):
    writes = "".join(f"open({name!r}, 'w').write({text!r})\n" for name, text in (files or {}).items())
    (path := folder / "fast-downward.py").write_text(f"import os, subprocess, sys, time\n{writes}{code}")
    return path


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("effect", "goal"),
    [("(at ?y)", "(at c)"), ("(when (at ?x) (at ?y))", "(at c)"), ("(at ?y)", "(or (at c) (at d))")],
)
def test_optimal_takes_the_cheap_detour(effect, goal):
    problem = task(
        f"""(:predicates (at ?x)) (:functions (total-cost) (length ?x ?y))
            (:action go :parameters (?x ?y) :precondition (at ?x)
             :effect (and {effect} (not (at ?x)) (increase (total-cost) (length ?x ?y))))""",
        "a b c d",
        "(at a) (= (length a c) 0.9) (= (length a d) 5) (= (length a b) 0.25) (= (length b c) 0.5)",
        goal,
        "(:metric minimize (total-cost))",
    )
    assert nsplan.validate(problem, nsplan.solve(problem, FastDownward(optimal=True)).plan).cost == 0.75


@pytest.mark.parametrize("alias", ["lama", "seq-opt-lmcut", "seq-opt-fdss-1"])
def test_aliases(alias):
    assert str(nsplan.solve(SWAP, FastDownward(alias)).plan) == SWAP_PLAN


def test_bad_settings(tmp_path):
    with pytest.raises(InputError, match="no alias 'fastest'"):
        nsplan.solve(SWAP, FastDownward("fastest"))
    with pytest.raises(InputError, match="not both"):
        FastDownward("lama", optimal=True)
    with pytest.raises(PlannerError, match="no Fast Downward driver"):
        nsplan.solve(SWAP, FastDownward(path=tmp_path))


def test_a_path_may_name_the_drivers_folder():
    assert nsplan.solve(SWAP, FastDownward(path=packaged_driver().parent)).solved


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([10, 11], "unsolvable"),
        ([12, 13], "gave-up"),
        ([20, 22, 24], "out-of-memory"),
        ([21, 23, 256 - getattr(signal, "SIGXCPU", 0)], "timeout"),
        ([0, 30, 32, 35, 99], PlannerError),
        ([31, 33, 36], InputError),
        ([34, 37], UnsupportedError),
    ],
)
def test_exit_codes_without_a_plan(tmp_path, scratch, codes, expected):
    for code in codes:
        planner = FastDownward(path=fake_driver(tmp_path, f"print('last words'); sys.exit({code})"))
        if isinstance(expected, str):
            assert nsplan.solve(SWAP, planner).status == expected
        else:
            with pytest.raises(expected, match="last words") as caught:
                nsplan.solve(SWAP, planner)
            assert caught.type is expected
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("code", [0, 1, 2, 3])
def test_the_last_whole_plan_is_taken(tmp_path, code):
    files = {
        "sas_plan.9": f"{SWAP_PLAN}\n(unstack b a)\n(stack b a)\n; cost = 6",
        "sas_plan.10": f"{SWAP_PLAN}\n; cost = 4",
        "sas_plan.11": "(unstack a",
    }
    planner = FastDownward(path=fake_driver(tmp_path, f"sys.exit({code})", files))
    assert str(nsplan.solve(SWAP, planner).plan) == SWAP_PLAN


@pytest.mark.parametrize("step", ["(pick-up b)", "(fly a)", "(pick-up z)"])
def test_a_wrong_plan_is_an_error(tmp_path, step):
    with pytest.raises(PlannerError, match="invalid"):
        nsplan.solve(SWAP, FastDownward(path=fake_driver(tmp_path, "", {"sas_plan": f"{step}\n; cost = 1"})))


@pytest.mark.parametrize("race", [False, True])
@pytest.mark.parametrize("ending", ["cancel", "SIGINT", "SIGKILL"])
def test_nothing_is_left_behind(tmp_path, scratch, ending, race):
    # The driver and its child hold a pipe open, so its end shows that both are gone.
    os.mkfifo(pipe := tmp_path / "pipe")
    driver = fake_driver(
        tmp_path,
        f"subprocess.run(['sh', '-c', 'echo started; exec sleep 60'], stdout=open({str(pipe)!r}, 'w'))",
    )
    script = f"""
import signal, sys, threading
from nsplan.planners import Budget, FastDownward, Race
from nsplan.solving import solve_within
from tests.planners.helpers import Endless, blocks
signal.signal(signal.SIGINT, signal.default_int_handler)
budget, planner = Budget(60), FastDownward(path={str(driver)!r})
signal.signal(signal.SIGUSR1, lambda *_: budget.cancel())
planner = Race(Endless(), planner) if {race} else planner
print(solve_within(blocks(["ab"], "(on b a)"), planner, budget).status)
"""
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)

    def read():
        with contextlib.suppress(BlockingIOError):
            return os.read(reader, 100)

    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script], cwd=root, stdout=-1, stderr=-1, text=True) as child:
        try:
            wait_for(read)
            assert list(scratch.iterdir())
            child.send_signal(getattr(signal, ending, signal.SIGUSR1))
            output, errors = child.communicate(timeout=30)
            wait_for(lambda: read() == b"" and not list(scratch.iterdir()))
        finally:
            child.kill()
            os.close(reader)
    assert output == ("timeout\n" if ending == "cancel" else "")
    assert ("KeyboardInterrupt" in errors) == (ending == "SIGINT")


def test_its_own_timeout(tmp_path, scratch):
    planner = FastDownward(path=fake_driver(tmp_path, "time.sleep(600)"), timeout=0.1)
    assert nsplan.solve(SWAP, planner).status == "timeout"
    assert not list(scratch.iterdir())


def test_threads_in_one_folder_each_get_their_own_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    domain = "(:predicates (done ?x)) (:action mark :parameters (?x) :effect (done ?x))"
    problems = [task(domain, f"x{i}", "", f"(done x{i})") for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        plans = pool.map(lambda problem: str(nsplan.solve(problem, FastDownward()).plan), problems)
    assert list(plans) == [f"(mark x{i})" for i in range(40)]
    assert not list(tmp_path.iterdir())


def test_a_portfolio_with_too_little_time_times_out():
    problem = nsplan.generators.generate("barman-new", 8).problem
    assert nsplan.solve(problem, FastDownward("seq-opt-fdss-1"), timeout=0.9).status == "timeout"


@pytest.mark.parametrize(("axioms", "status"), [(0, "unsolvable"), (2, "gave-up")])
def test_an_older_builds_exhausted_search_is_a_proof_only_without_axioms(tmp_path, axioms, status):
    code = f"print('Translator axioms: {axioms}\\nCompletely explored state space'); sys.exit(12)"
    assert nsplan.solve(SWAP, FastDownward(path=fake_driver(tmp_path, code))).status == status


def test_a_search_that_the_system_killed_is_out_of_memory(tmp_path):
    assert (
        nsplan.solve(SWAP, FastDownward(path=fake_driver(tmp_path, "sys.exit(-9)"))).status == "out-of-memory"
    )


@pytest.mark.needs("up_fast_downward")
def test_another_package_named_fast_downward_does_not_stand_in_for_the_translator(tmp_path, monkeypatch):
    (tmp_path / "fast_downward").mkdir()
    (tmp_path / "fast_downward" / "__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    problem = nsplan.generators.generate("blocksworld", 3).problem
    assert nsplan.solve(problem, planner=FastDownward()).solved
