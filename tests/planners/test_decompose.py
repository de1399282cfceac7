import os
import subprocess
import sys

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.errors import AuthenticationError, PlannerError
from nsplan.evaluation.suites.disguise import disguise
from nsplan.generators import NAMES, generate
from nsplan.models import Scripted
from nsplan.pddl import Plan, Step
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.planners import Decompose, Search
from nsplan.planners.decompose.shorten import needed_steps
from nsplan.result import Status
from tests.planners.helpers import Says, Spy, blocks, deliveries, notes, task, tower

REVERSE = blocks(["abc"], tower("cba"))


def decompose(problem, planner=None, **settings):
    result = nsplan.solve(problem, Decompose(planner or Search(), fallback=False, **settings))
    assert result.solved
    return result


def test_a_tower_is_built_from_the_bottom():
    result = decompose(blocks(list("abcdef"), tower("abcdef")))
    assert " ".join(str(subgoal.goal) for subgoal in reversed(result.subgoals)) == tower("abcdef")
    assert len(result.plan) == 10
    assert not notes(result, "dead end") + notes(result, "backtrack")


def test_a_true_goal_is_undone_when_it_is_in_the_way():
    assert len(decompose(blocks(["ab", "c"], tower("abc"))).plan) == 6


def test_a_scope_widens_until_it_holds_the_way():
    problem = task(
        """(:predicates (at ?x) (road ?x ?y)) (:action go :parameters (?x ?y)
           :precondition (and (at ?x) (road ?x ?y)) :effect (and (at ?y) (not (at ?x))))""",
        " ".join(f"p{i}" for i in range(40)),
        "(at p0) " + " ".join(f"(road p{i} p{i + 1}) (road p{i + 1} p{i})" for i in range(39)),
        "(or (at p8) (road p0 p0))",
    )
    spy = Spy(Search())
    assert len(decompose(problem, spy).plan) == 8
    sizes = [len(seen.objects) for seen in spy.problems]
    assert sizes[0] < sizes[-1] < 40


def test_a_reached_goal_is_protected_from_a_shortcut():
    domain = """(:predicates (first) (second) (ready))
        (:action start :precondition (not (second)) :effect (first))
        (:action shortcut :effect (and (second) (not (first))))
        (:action prepare :effect (ready)) (:action finish :precondition (ready) :effect (second))"""
    assert (
        str(decompose(task(domain, "", "", "(and (first) (second))")).plan) == "(start)\n(prepare)\n(finish)"
    )


def test_like_goals_share_a_trip_and_a_subplan():
    result = decompose(deliveries(40), spy := Spy(Search()))
    assert len(result.plan) == 3 * 40 - 1
    assert "reuse" in result.origins
    assert len(spy.problems) < 10
    assert max(len(seen.objects) for seen in spy.problems) < 20


def test_a_dead_end_is_backed_out_of():
    domain = """(:predicates (fuel) (ready) (first) (second))
        (:action burn :precondition (fuel) :effect (and (first) (not (fuel))))
        (:action prepare :precondition (not (second)) :effect (ready))
        (:action walk :precondition (and (ready) (not (second))) :effect (first))
        (:action fly :precondition (and (fuel) (first)) :effect (and (second) (not (fuel))))"""
    result = decompose(task(domain, "", "(fuel)", "(and (first) (second))"))
    assert str(result.plan) == "(prepare)\n(walk)\n(fly)"
    assert notes(result, "backtrack")


def test_unsolvable_parts_prove_nothing():
    class OnlyWhole:
        def solve(self, problem, budget):
            return (Search() if problem is REVERSE else Says(Status.UNSOLVABLE)).solve(problem, budget)

    assert nsplan.solve(REVERSE, Decompose(OnlyWhole(), fallback=False)).status == "gave-up"
    result = nsplan.solve(REVERSE, Decompose(OnlyWhole()))
    assert result.solved
    assert notes(result, "fallback")


@pytest.mark.parametrize("step", [Step("fly", ("a",)), Step("unstack", ("a",))])
def test_a_malformed_subplan_is_the_planners_error(step):
    with pytest.raises(PlannerError, match="Says"):
        decompose(REVERSE, Says(Status.SOLVED, Plan([step])))


def test_needless_steps_are_dropped():
    problem = blocks(["a", "b", "c"], "(on a b)")
    plan = as_plan(problem, "(pick-up c)\n(put-down c)\n(pick-up a)\n(stack a b)")
    assert needed_steps(problem, plan, Budget()) == [False, False, True, True]


@pytest.mark.parametrize("name", NAMES)
def test_renaming_and_shuffling_change_little(name):
    problem = generate(name, 8, seed=1).problem
    renamed = nsplan.parse(*disguise(problem, seed=1))
    assert set(renamed.objects).isdisjoint(problem.objects)
    assert len(decompose(renamed).plan) <= 1.3 * len(decompose(problem).plan)


def test_plans_without_the_race_are_the_same_in_every_process():
    script = """import nsplan, nsplan.generators as g
for name in g.NAMES: print(nsplan.solve(g.generate(name, 12).problem, race=False).plan)"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1
    assert b"None" not in outputs.pop()


def test_a_models_subgoals_are_cumulative_and_end_in_the_goal():
    model = Scripted(["1. (on-table a)\n2. (on b a)\n3. (holding c)"])
    result = decompose(REVERSE, spy := Spy(Search()), model=model, split=False)
    goals = [set(map(str, seen.goal.parts)) for seen in spy.problems]
    assert goals == [{"(on-table a)"}, {"(on b a)"}, {"(on b a)", "(holding c)"}, {"(on b a)", "(on c b)"}]
    assert not notes(result, "fallback")


def test_a_wrong_subgoal_is_shown_to_the_model():
    model = Scripted(["(on b zz)", "(on b a)"])
    decompose(REVERSE, model=model)
    assert "zz" in model.requests[1].messages[-1].text


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize("reply", ["No idea.", "(on-table a)\n(on a a)"])
def test_useless_subgoals_fall_back_on_record(reply, split):
    result = nsplan.solve(REVERSE, Decompose(Search(), model=Scripted([reply] * 2), split=split))
    assert len(result.plan) == 6
    assert len(notes(result, "fallback")) == 1
    strict = Decompose(Search(), model=Scripted([reply] * 2), split=split, fallback=False)
    assert nsplan.solve(REVERSE, strict).status == "gave-up"


def test_a_refused_key_is_not_a_dead_end():
    with pytest.raises(AuthenticationError):
        nsplan.solve(REVERSE, Decompose(model=Scripted([AuthenticationError("401")])))
