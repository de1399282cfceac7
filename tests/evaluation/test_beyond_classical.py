import json

import pytest

from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite

DOMAIN = """(define (domain kettle) (:requirements :durative-actions) (:predicates (full) (hot))
  (:durative-action boil :parameters () :duration (= ?duration 3)
    :condition (at start (full)) :effect (at end (hot))))"""


@pytest.fixture
def data(tmp_path):
    root = tmp_path / "beyond-classical"
    for name, init in (("a", "(full)"), ("b", ""), ("c", "(full)")):
        (folder := root / "robots" / name).mkdir(parents=True)
        (folder / "domain.pddl").write_text(DOMAIN)
        problem = f"(define (problem p) (:domain kettle) (:init {init}) (:goal (hot)))"
        (folder / "problem.pddl").write_text(problem)
    verdicts = [("a", 3, True), ("a", 2, False), ("b", 3, True), ("c", 3, True)]
    lines = [
        json.dumps({"task": f"robots/{name}", "plan": f"0: (boil) [{duration}]", "valid": valid})
        for name, duration, valid in verdicts
    ]
    (root / "verdicts.jsonl").write_text("\n".join(lines))
    return tmp_path


def test_a_task_counts_only_with_a_valid_plan(data):
    report, _ = run_suite("beyond-classical", Settings(["tasks"], data=data, split="development"), None)
    assert [(row["task"], row["success"]) for row in report.rows] == [("robots/a", True), ("robots/b", False)]
    assert report.rows[0]["makespan"] == 3


def test_a_verdict_that_differs_is_listed_with_our_reason(data):
    report, text = run_suite("beyond-classical", Settings(["verdicts"], data=data), None)
    assert [row["success"] for row in report.rows] == [True, True, False, True]
    assert [row["split"] for row in report.rows] == ["development"] * 3 + ["held-out"]
    assert "robots/b#3" in text
    assert "(full)" in text
