"""Each paper's method, on replies recorded from a frontier model. A changed prompt finds no recording."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import nsplan
from nsplan.models import Recorded

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"


def case(method, task, *modules):
    return pytest.param(method, task, id=f"{method}: {task}", marks=pytest.mark.needs(*modules))


@pytest.mark.parametrize(
    ("method", "task"),
    [
        case("subgoals + Fast Downward", "blocksworld-new-10", "up_fast_downward"),
        case("subgoals + MCTS", "gripper-new-10"),
        case("subgoals + MCTS, bridged", "blocksworld-new-10"),
        case("chain of thought", "barman-new-30"),
        case("pattern", "blocksworld-new-60"),
        case("picture, tabletop camera", "tabletop-matching bowls-7004", "pybullet"),
        case("skill code, exceptions", "tabletop-stack all-7001", "pybullet"),
        case("new wordings, quantified goals", "tabletop-stack all-7006", "pybullet"),
        case("monologue, all feedback", "kitchen-drawer-7003"),
        case("monologue, objects", "tabletop-matching bowls-7004", "pybullet"),
        case("warehouse, direct", "S3-7001"),
        case("warehouse, from free English", "S3-7002"),
    ],
)
def test_a_method_succeeds_on_its_recording(method, task, tmp_path):
    only = f"^{method}/{task}$".replace("+", r"\+")
    command = [sys.executable, BENCHMARKS / "papers.py", "--only", only, "--out", tmp_path / "rows"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"| {method} | 1 of 1 |" in done.stdout, done.stderr
    row = json.loads((tmp_path / "rows").read_text())
    assert (row["method"], row["success"]) == (method, True)


@pytest.mark.needs("sentence_transformers")
def test_zero_shot_planning_on_its_recording():
    model = Recorded("frontier:claude", BENCHMARKS / "replies")
    plan = nsplan.zero_shot_plan("Make breakfast", model=model, samples=3)
    assert plan.steps[0] == "walk to kitchen" and plan.steps[-1] == "put plate on table"
    assert plan.steps.index("put bread in toaster") < plan.steps.index("switch on toaster")


def test_the_readings_replay(tmp_path):
    command = [sys.executable, BENCHMARKS / "readings.py", "--episodes", "1", "--out", tmp_path / "rows"]
    subprocess.run(command, capture_output=True, check=True)
    rows = list(map(json.loads, (tmp_path / "rows").read_text().splitlines()))
    assert len({row["part"] for row in rows}) == 5 and all(row["success"] for row in rows)
