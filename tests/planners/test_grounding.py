import pytest

import nsplan
from nsplan.planners import Search

DOMAIN = """
(define (domain pairs) (:requirements :adl)
  (:types red - thing)
  (:predicates (joined ?a ?b - thing) (allowed))
  (:action allow :effect (allowed))
  (:action join
    :parameters (?a ?b - thing)
    :precondition (forall (?x ?y - red) (or (not (= ?a ?x)) (not (= ?y ?b)) (allowed)))
    :effect (joined ?a ?b)))"""


@pytest.mark.parametrize(("goal", "length"), [("(joined r0 r1)", 2), ("(joined r0 plain)", 1)])
def test_a_forall_whose_variables_an_equality_fixes_is_not_multiplied_out(goal: str, length: int) -> None:
    """Rules about a subtype compile to this form."""
    objects = f"{' '.join(f'r{n}' for n in range(20))} - red plain - thing"
    task = f"(define (problem p) (:domain pairs) (:objects {objects}) (:init) (:goal {goal}))"
    assert len(nsplan.solve(nsplan.parse(DOMAIN, task), Search(max_actions=1000)).plan) == length
