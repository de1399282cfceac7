"""The planner that does not ground."""

import threading

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.generators import generate
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Decompose, FastDownward, Lifted
from nsplan.planners.combining.default import default_planner
from nsplan.planners.lifted.space import LiftedStateSpace
from tests.planners.helpers import task
from tests.planners.test_every_planner import SOLVABLE


def star(leaves, needed):
    """A hub is lit if it has enough different neighbours, none of which the effect names."""
    names = [f"?n{i}" for i in range(needed)]
    links = " ".join(f"(link ?hub {name})" for name in names)
    apart = " ".join(f"(not (= {a} {b}))" for i, a in enumerate(names) for b in names[:i])
    return task(
        f"""(:predicates (link ?x ?y) (lit ?x))
            (:action light :parameters (?hub {" ".join(names)})
             :precondition (and {links} {apart}) :effect (lit ?hub))
            (:action cut :parameters (?x ?y) :precondition (and (lit ?y) (link ?x ?y))
             :effect (not (link ?x ?y)))""",
        "hub " + " ".join(f"o{i}" for i in range(40)),
        " ".join(f"(link hub o{i})" for i in range(leaves)),
        "(lit hub)",
    )


@pytest.mark.parametrize("name", SOLVABLE)
def test_solves_each_kind_of_task(name):
    assert nsplan.solve(SOLVABLE[name][0], Lifted()).solved


def test_inequalities_hold_among_parameters_that_no_effect_names():
    assert len(nsplan.solve(star(4, 4), Lifted()).plan) == 1
    assert nsplan.solve(star(3, 4), Lifted()).status == "unsolvable"


def test_steps_with_the_same_effect_are_matched_once():
    space = LiftedStateSpace(star(5, 3), lambda rows: None)
    assert [len(matcher.rows(lambda rows: None)) for _, matcher in space._schemas] == [1, 0]


def test_reaches_the_states_that_the_simulator_reaches():
    problem = generate("blocksworld", 4).problem
    space, simulator = LiftedStateSpace(problem, lambda rows: None), Simulator(problem)
    state = space.initial
    for turn in range(30):
        successors = space.successors(state)
        assert set(successors.values()) == set(simulator.applicable())
        state, step = list(successors.items())[turn * turn % len(successors)]
        assert simulator.apply(step)


@pytest.mark.parametrize("planner", [None, Decompose()])
def test_takes_over_where_grounding_is_too_large(planner):
    result = nsplan.solve(star(7, 7), planner, timeout=60)
    assert result.origins == ("lifted",)


def test_gives_up_after_its_effort():
    assert nsplan.solve(generate("blocksworld", 8).problem, Lifted(effort=50)).status == "gave-up"


@pytest.mark.needs("up_fast_downward")
def test_a_fruitless_lifted_search_does_not_hold_fast_downward_up(monkeypatch):
    has_rival_started, seen = threading.Event(), []

    def lifted(self, problem, budget):
        seen.append(has_rival_started.wait(20))
        return nsplan.Result(nsplan.Status.GAVE_UP)

    def rival(self, problem, budget):
        has_rival_started.set()
        return nsplan.Result(nsplan.Status.UNSOLVABLE)

    monkeypatch.setattr(Lifted, "solve", lifted)
    monkeypatch.setattr(FastDownward, "solve", rival)
    default_planner().solve(star(leaves=9, needed=8), Budget(60))
    assert seen[0]
