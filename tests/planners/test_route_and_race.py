import threading

import pytest

import nsplan
from nsplan.errors import InputError, PlannerError
from nsplan.planners import Race, Route, Search, estimate_size
from nsplan.result import Status
from tests.planners.helpers import Endless, Says, blocks, notes, task

SWAP = blocks(["ab"], "(on b a)")


def test_size_counts_only_what_static_facts_allow():
    domain = """(:predicates (at ?x) (road ?x ?y))
        (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y)) :effect (at ?y))"""
    assert estimate_size(task(domain, "a b c d", "(at a) (road a b) (road b c)", "(at c)")) == 2


@pytest.mark.parametrize(("size", "calls"), [(10, [1, 0, 0]), (11, [0, 1, 0]), (101, [0, 0, 1])])
def test_route_starts_by_size_and_trusts_a_proof(size, calls):
    planners = [Says(Status.UNSOLVABLE) for _ in range(3)]
    assert nsplan.solve(SWAP, Route(*planners, size=lambda _: size, limits=[10, 100])).status == "unsolvable"
    assert [planner.calls for planner in planners] == calls


def test_route_goes_back_to_a_smaller_planner():
    result = nsplan.solve(SWAP, Route(Search(), Says(Status.OUT_OF_MEMORY), limits=[0]))
    assert result.solved
    assert notes(result, "route") == ["Says: out-of-memory"]


def test_route_keeps_time_for_the_next_planner():
    assert nsplan.solve(SWAP, Route(Endless(), Search(), share=0.001), timeout=30).solved


def test_route_reports_the_most_telling_failure():
    assert (
        nsplan.solve(SWAP, Route(Says(Status.OUT_OF_MEMORY), Says(Status.GAVE_UP))).status == "out-of-memory"
    )


@pytest.mark.parametrize(
    "misuse",
    [
        Route,
        lambda: Route("lama"),
        lambda: Route(Search, Search()),
        lambda: Route(Search(), share=0),
        lambda: Race(Search(), "lama"),
        lambda: nsplan.planners.Decompose(Search),
        lambda: nsplan.solve(SWAP, Search),
        lambda: nsplan.solve("problem.pddl"),
    ],
)
def test_misuse_is_an_input_error(misuse):
    with pytest.raises(InputError):
        misuse()


@pytest.mark.parametrize("loser", [Endless(), Says(Status.GAVE_UP)])
def test_either_side_can_win_and_the_loser_stops(loser):
    assert not notes(first := nsplan.solve(SWAP, Race(Search(), loser, delay=0)), "race")
    assert notes(second := nsplan.solve(SWAP, Race(loser, Search(), delay=0)), "race")
    assert first.solved
    assert second.solved
    assert "nsplan-race" not in [thread.name for thread in threading.enumerate()]


def test_a_quick_answer_never_starts_the_rival():
    rival = Says(Status.UNSOLVABLE)
    assert nsplan.solve(SWAP, Race(Search(), rival, delay=600)).solved
    assert not rival.calls


def test_a_crash_counts_only_without_an_answer():
    crash = Says(PlannerError("crashed"))
    assert nsplan.solve(SWAP, Race(Search(), crash, delay=0)).solved
    assert notes(nsplan.solve(SWAP, Race(crash, Search())), "race")
    for pair in ((Says(Status.GAVE_UP), crash), (crash, Says(Status.GAVE_UP))):
        with pytest.raises(PlannerError, match="crashed"):
            nsplan.solve(SWAP, Race(*pair))


def test_a_race_ends_with_its_budget():
    assert nsplan.solve(SWAP, Race(Endless(), Endless(), delay=0), timeout=0.05).status == "timeout"


def test_a_users_planner_may_give_text_and_is_checked():
    steps = ["(UNSTACK a b)", "(put-down a)", "(pick-up b)", "(stack b a)"]
    result = nsplan.solve(SWAP, Says(Status.SOLVED, steps))
    assert (result.plan[0].name, result.origins) == ("unstack", ("Says",) * 4)
    with pytest.raises(PlannerError, match="Says returned a plan that is invalid"):
        nsplan.solve(SWAP, Says(Status.SOLVED, steps[:3]))
