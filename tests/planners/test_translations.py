"""Replanning uses Fast Downward's last translation where that is safe, and translates anew elsewhere."""

from dataclasses import replace

import pytest

import nsplan
from nsplan.pddl import Atom, parse_condition
from nsplan.planners import FastDownward
from nsplan.planners.programs.downward import direct

pytestmark = pytest.mark.needs("up_fast_downward")

DOMAIN = """(define (domain slopes) (:predicates (at ?x) (slope ?x ?y) (flag ?x))
  (:action slide :parameters (?x ?y) :precondition (and (at ?x) (slope ?x ?y))
    :effect (and (not (at ?x)) (at ?y)))
  (:action plant :parameters (?x) :precondition (at ?x) :effect (flag ?x)))"""
PROBLEM = """(define (problem p) (:domain slopes) (:objects top a b c d)
  (:init (at a) (slope top a) (slope a b) (slope b c) (slope c d) (slope b d))
  (:goal (and (at d) (flag b))))"""


def facts(text):
    return {Atom(name, tuple(args)) for name, *args in map(str.split, filter(None, text.split(",")))}


@pytest.mark.parametrize(
    ("flipped", "goal", "status", "translations"),
    [
        ("at a, at b", "(and (at d) (flag b))", "solved", 1),
        ("at a, at b, flag b", "(at c)", "solved", 1),
        ("at a, at top", "(at d)", "solved", 2),
        ("", "(flag c)", "solved", 2),
        ("", "(not (at a))", "solved", 2),
        ("at c", "(and (at b) (at d))", "solved", 2),
        ("slope b d", "(at d)", "solved", 2),
        ("at a, at c", "(flag b)", "unsolvable", 2),
    ],
)
def test_a_later_call_is_right_whatever_has_changed(monkeypatch, flipped, goal, status, translations):
    calls, translate = [], direct.translate
    monkeypatch.setattr(direct, "translate", lambda *args: calls.append(args) or translate(*args))
    first, planner = nsplan.parse(DOMAIN, PROBLEM), FastDownward(reuse=True)
    assert nsplan.solve(first, planner).solved
    later = replace(first, init=first.init ^ facts(flipped), goal=parse_condition(first, goal))
    result = planner.solve(later, nsplan.planners.Budget(60))
    assert (result.status, len(calls)) == (status, translations)
    assert not result.solved or nsplan.validate(later, result.plan)
