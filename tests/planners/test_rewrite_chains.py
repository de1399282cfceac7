"""Rewrites one after another: the way back, and whether no plan is still a proof."""

from dataclasses import replace

import pytest

import nsplan
from nsplan import Result, Status, Step
from nsplan.planners import Budget, Search
from nsplan.rewriting.exclusions import Exclusion, excluding
from nsplan.rewriting.forcing import forcing
from nsplan.rewriting.rewrite import Rewrite, unchanged
from nsplan.rewriting.rules import without_rules
from nsplan.rewriting.time import in_single_steps, without_clock
from tests.planners.helpers import task

HOPS = """(:predicates (on ?s) (near ?a ?b))
  (:action hop :parameters (?a ?b) :precondition (and (on ?a) (near ?a ?b))
    :effect (and (not (on ?a)) (on ?b)))"""
STONES = "(on s) (near s a) (near s b) (near s c) (near a t) (near b t) (near c t)"
POND = task(HOPS, "s a b c t", STONES, "(on t)", "(:constraints (always (not (on a))))")


def renaming(name, loss=""):
    """A rewriter that signs the problem on the way there, and the message on the way back."""

    def sign(result):
        return replace(result, message=f"{result.message}<{name}")

    return lambda problem: Rewrite(problem, replace(problem, name=f"{problem.name}-{name}"), sign, loss)


def test_the_way_back_undoes_the_last_rewrite_first_and_ends_at_the_original():
    chain = unchanged(POND).then(renaming("x")).then(renaming("y")).then(renaming("z"))
    result = chain.back(Result(Status.TIMEOUT, problem=chain.problem))
    assert chain.problem.name == "p-x-y-z" and chain.original is POND
    assert (result.status, result.message) == ("timeout", "<z<y<x") and result.problem is POND


@pytest.mark.parametrize("lossy", ["", "x", "y", "z"])
def test_no_plan_stays_a_proof_only_if_no_rewrite_loses_plans(lossy):
    chain = unchanged(POND)
    for name in "xyz":
        chain = chain.then(renaming(name, f"{name} lost some" if name == lossy else ""))
    result = chain.back(Result(Status.UNSOLVABLE, message="proved"))
    expected = ("gave-up", f"{lossy} lost some") if lossy else ("unsolvable", "proved")
    assert (result.status, result.message.partition("<")[0]) == expected
    assert chain.back(Result(Status.TIMEOUT)).status == "timeout"


def solved(chain):
    return chain.back(Search().solve(chain.problem, Budget()))


def onto(stone):
    return Step("hop", ("s", stone))


@pytest.mark.parametrize(("banned", "left"), ["bc", "cb"])
def test_a_ban_and_a_rule_both_hold_in_either_order(banned, left):
    def ban(problem):
        return excluding(problem, [Exclusion(onto(banned))])

    for chain in (ban(POND).then(without_rules), without_rules(POND).then(ban)):
        plan = solved(chain).plan
        assert plan[0] == onto(left) and nsplan.validate(POND, plan)
        assert solved(chain.then(lambda problem: forcing(problem, onto(banned)))).status == "unsolvable"


def test_a_plan_gets_its_times_back_but_a_need_for_overlap_is_no_proof():
    domain = """(:predicates (held) (glued))
      (:durative-action hold :duration (= ?duration 6) :condition (and)
        :effect (and (at start (held)) (at end (not (held)))))
      (:durative-action glue :duration (= ?duration 2) :condition (over all (held))
        :effect (at end (glued)))"""
    clamped, loose = (task(domain, "", init, "(glued)") for init in ("(held)", ""))
    plan = solved(without_clock(clamped).then(in_single_steps)).plan
    assert [(str(step), timing.duration) for step, timing in plan.timed()] == [("(glue)", 2)]
    assert nsplan.validate(loose, "0: (hold) [6]\n1: (glue) [2]")
    assert solved(without_clock(loose).then(in_single_steps)).status == "gave-up"
