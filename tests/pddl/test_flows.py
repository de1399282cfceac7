import pytest

import nsplan
from nsplan.errors import UnsupportedError

TANK = """(define (domain tank) (:requirements :durative-actions :numeric-fluents) (:functions (level))
  (:durative-action fill :parameters () :duration (>= ?duration 0)
    :condition (over all (< (level) 10)) :effect (increase (level) (* #t 2)))
  (:durative-action drain :parameters () :duration (>= ?duration 0)
    :condition (over all (>= (level) 0)) :effect (decrease (level) (* #t 1))))"""
EIGHT = "(define (problem p) (:domain tank) (:init (= (level) 0)) (:goal (>= (level) 8)))"


@pytest.mark.parametrize(
    ("plan", "is_valid"),
    [
        ("0: (fill) [4]", True),
        ("0: (fill) [3.9]", False),
        ("0: (fill) [5]", True),
        ("0: (fill) [5.1]", False),
        ("0: (fill) [7]\n1: (drain) [5]", True),
        ("0: (fill) [7]\n6: (drain) [5]", False),
        ("0: (drain) [1]\n2: (fill) [5]", False),
    ],
)
def test_continuous_effects_add_up_and_are_held_to_over_all(plan, is_valid):
    assert nsplan.validate(nsplan.parse(TANK, EIGHT), plan).valid == is_valid


@pytest.mark.parametrize(
    "change", [("(* #t 2)", "(* #t (level))"), ("(< (level) 10)", "(< (* (level) (level)) 100)")]
)
def test_change_that_is_not_linear_is_refused(change):
    with pytest.raises(UnsupportedError):
        nsplan.validate(nsplan.parse(TANK.replace(*change), EIGHT), "0: (fill) [4]")
