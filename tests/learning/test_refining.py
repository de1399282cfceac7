from dataclasses import replace
from functools import partial

import pytest

import nsplan
from nsplan.pddl import parse_domain
from nsplan.worlds import SymbolicWorld

DOMAIN = """(define (domain doors) (:predicates (open ?d) (unlocked ?d) (passed ?d) (painted ?d))
  (:action unlock :parameters (?d) :effect (unlocked ?d))
  (:action push :parameters (?d) :precondition (and (unlocked ?d)) :effect (open ?d))
  (:action pass :parameters (?d) :precondition (open ?d) :effect (and (passed ?d) (not (open ?d)))))"""
TRUTH = nsplan.parse(
    DOMAIN,
    "(define (problem p) (:domain doors) (:objects a b) (:init) (:goal (and (passed a) (passed b))))",
)


def doubtful(old, new):
    return replace(TRUTH, domain=parse_domain(DOMAIN.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("(and (unlocked ?d))", "(and)", "push: add the precondition (unlocked ?d)"),
        ("(and (unlocked", "(and (painted ?d) (unlocked", "push: remove the precondition (painted ?d)"),
        (":effect (open ?d)", ":effect (and)", "push: add the effect (open ?d)"),
        (":effect (open ?d)", ":effect (and (open ?d) (passed ?d))", "push: remove the effect (passed ?d)"),
    ],
)
def test_one_fault_is_undone(old, new, change):
    result = nsplan.refine_domain(doubtful(old, new), partial(SymbolicWorld, TRUTH))
    assert result.changes == (change,)
    assert nsplan.validate(TRUTH, nsplan.solve(replace(TRUTH, domain=result.domain)).plan)


def test_the_budget_of_steps_is_kept_and_the_doubt_is_said():
    steps = []

    class Counted(SymbolicWorld):
        def step(self, step):
            steps.append(step)
            return super().step(step)

    result = nsplan.refine_domain(doubtful("(and (unlocked ?d))", "(and)"), partial(Counted, TRUTH), 3)
    assert len(steps) == 3
    assert "unconfirmed" in {doubt.kind for doubt in result.doubts}


def test_a_world_in_place_of_its_maker_is_refused():
    with pytest.raises(nsplan.InputError, match="fresh world"):
        nsplan.refine_domain(TRUTH, SymbolicWorld(TRUTH))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (" (not (open ?d))", "", "'pass' also makes (not (open ?d)) hold"),
        ("(and (unlocked ?d))", "(and)", "'push' failed 6 times in a row"),
    ],
)
def test_execute_suspects_the_domain_when_a_surprise_recurs(old, new, words):
    (suspicion,) = nsplan.execute(doubtful(old, new), SymbolicWorld(TRUTH)).suspicions
    assert words in suspicion


def test_bad_luck_raises_no_suspicion():
    for seed in range(10):
        problem = nsplan.generators.generate("blocksworld", 6, seed).problem
        world = SymbolicWorld(problem, slip=0.2, interference=0.1, seed=seed)
        assert nsplan.execute(problem, world).suspicions == ()
