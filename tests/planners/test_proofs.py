"""Proofs of no plan with time and numbers. Beside each stand near cases, with the plan that they do have."""

import pytest

import nsplan
from nsplan.planners import Budget
from nsplan.planners.proofs import Proofs
from tests.planners.helpers import task

KILN = """(:predicates (shaped ?p) (hot ?p) (fired ?p) (sunny) (vented)) (:functions (logs))
  (:durative-action fire :parameters (?p) :duration (= ?duration 4)
    :condition (and (at start (shaped ?p)) (at start (>= (logs) 2)))
    :effect (and (at start (hot ?p)) (at start (decrease (logs) 2))
                 (at end (not (hot ?p))) (at end (fired ?p))))"""
DRY = "(:action dry :parameters (?p) :precondition (sunny) :effect (fired ?p))"
CHOP = "(:action chop :effect (increase (logs) 2))"
VENT = "(:action vent :effect (vented))"
BATCH = """(:action batch :parameters (?p ?q) :precondition (>= (logs) 3)
  :effect (and (decrease (logs) 3) (fired ?p) (fired ?q)))"""
BORROW = "(:action borrow :parameters (?p) :effect (and (decrease (logs) 2) (fired ?p)))"
BOTH = "0: (fire jug) [4]\n5: (fire mug) [4]"
COOL = "(always (not (hot mug)))"
VENTED = "(always (imply (hot mug) (vented)))"
VENTED_FIRST = "(sometime-before (hot mug) (vented))"


def pots(logs=9, rule="", actions="", init="", domain=KILN):
    facts = f"(shaped jug) (shaped mug) (= (logs) {logs}) {init}"
    rules = f"(:constraints {rule})" if rule else ""
    return task(f"{domain} {actions}", "jug mug", facts, "(and (fired jug) (fired mug))", rules)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"rule": "(always (not (fired mug)))"}, "keeps the constraints"),
        ({"rule": COOL}, "keeps the constraints"),
        ({"rule": COOL, "actions": DRY}, "keeps the constraints"),
        ({"rule": "(forall (?p) (always (not (hot ?p))))"}, "keeps the constraints"),
        ({"rule": VENTED}, "keeps the constraints"),
        ({"rule": VENTED_FIRST}, "keeps the constraints"),
        ({"logs": 3}, "at least 4 of (logs), but only 3"),
        ({"logs": 3, "actions": DRY}, "at least 4 of (logs), but only 3"),
        ({"logs": 2, "actions": BATCH}, "at least 3 of (logs), but only 2"),
        ({"logs": 4, "rule": "(always (>= (logs) 1))"}, "at least 4 of (logs), but only 3"),
        ({"domain": KILN.replace("(at start (shaped ?p))", "(at start (sunny))")}, "nothing is ever deleted"),
    ],
)
def test_what_cannot_be_done_is_proved_with_its_reason(changes, reason):
    result = Proofs().solve(pots(**changes), Budget())
    assert result.status == "unsolvable" and reason in result.message


NEAR_CASES = {
    "another way": ({"rule": COOL, "actions": DRY, "init": "(sunny)"}, "0: (dry jug)\n1: (dry mug)"),
    "a way that opens later": (
        {"rule": COOL, "actions": DRY, "init": "(at 7 (sunny))"},
        "8: (dry jug)\n9: (dry mug)",
    ),
    "forbidden only together": ({"rule": "(always (not (and (hot jug) (hot mug))))"}, BOTH),
    "forbidden only at the end": ({"rule": "(at end (not (hot mug)))"}, BOTH),
    "a step meets the rule": ({"rule": VENTED, "actions": VENT}, f"0: (vent)\n{BOTH}"),
    "the clock meets the rule": ({"rule": VENTED, "init": "(at 2 (vented))"}, BOTH),
    "what must come first can": ({"rule": VENTED_FIRST, "actions": VENT}, f"0: (vent)\n{BOTH}"),
    "just enough": ({"logs": 4}, BOTH),
    "just enough above a reserve": ({"logs": 5, "rule": "(always (>= (logs) 1))"}, BOTH),
    "a refill": ({"logs": 2, "actions": CHOP}, "0: (fire jug) [4]\n1: (chop)\n5: (fire mug) [4]"),
    "a delivery": ({"logs": 2, "init": "(at 3 (= (logs) 2))"}, BOTH),
    "one step for both": ({"logs": 3, "actions": BATCH}, "0: (batch jug mug)"),
    "a use with no check": ({"logs": 0, "actions": BORROW}, "0: (borrow jug)\n1: (borrow mug)"),
    "a check that overlapping steps both pass": (
        {"logs": 2, "domain": KILN.replace("at start (decrease", "at end (decrease")},
        "0: (fire jug) [4]\n1: (fire mug) [4]",
    ),
}


@pytest.mark.parametrize("case", NEAR_CASES)
def test_nothing_is_proved_where_there_is_a_plan(case):
    changes, plan = NEAR_CASES[case]
    assert nsplan.validate(problem := pots(**changes), plan)
    assert Proofs().solve(problem, Budget()).status == "gave-up"


def test_solve_names_the_rule_that_forbids_a_timed_goal():
    result = nsplan.solve(pots(), constraints=[COOL, "(always (not (vented)))"], timeout=60)
    assert result.status == "unsolvable" and list(map(str, result.conflict.rules)) == [COOL]


def test_solve_and_check_name_the_number_that_runs_short():
    result = nsplan.solve(pots(logs=3), timeout=60)
    assert result.status == "unsolvable" and "(logs)" in result.message
    assert any("(logs)" in finding.message for finding in nsplan.check(pots(logs=3)))
    assert not any("(logs)" in finding.message for finding in nsplan.check(pots(logs=4)))
