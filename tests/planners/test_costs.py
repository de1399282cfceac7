"""Costs are real numbers, though Fast Downward's are bounded integers."""

from itertools import pairwise, permutations
from random import Random

import networkx
import pytest

import nsplan
from nsplan.planners import FastDownward, Route
from tests.planners.helpers import task

pytestmark = pytest.mark.needs("up_fast_downward")

ROADS = """(:predicates (at ?x) (road ?x ?y)) (:functions (total-cost) (length ?x ?y) (height ?x))
    (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y))
     :effect (and (at ?y) (not (at ?x)) (increase (total-cost) (length ?x ?y))))"""
OPTIMAL = FastDownward(optimal=True)


def roads(lengths, more=""):
    """A trip from a to z."""
    places = sorted({place for road in lengths for place in road})
    init = " ".join(f"(road {x} {y}) (= (length {x} {y}) {length})" for (x, y), length in lengths.items())
    return task(ROADS, " ".join(places), f"(at a) {init} {more}", "(at z)", "(:metric minimize (total-cost))")


def visited(result):
    return "".join(step.args[1] for step in result.plan)


@pytest.mark.parametrize(
    ("first", "second", "direct", "route"),
    [
        ("0.0000002", "0.0000003", "0.0000006", "bz"),
        ("2.23607", "2.64575", "4.88183", "bz"),
        ("2.23607", "2.64575", "4.88181", "z"),
        ("3000000000", "3000000000", "7000000000", "bz"),
        ("0.001", "0.002", "1000000000000", "bz"),
        ("0", "0", "123456.789", "bz"),
        ("0.1", "0.30000000000000004", "0.5", "bz"),
    ],
)
def test_the_least_cost_is_found_at_any_scale(first, second, direct, route):
    result = nsplan.solve(roads({"ab": first, "bz": second, "az": direct}), OPTIMAL, timeout=60)
    assert (visited(result), result.warnings) == (route, ())


def test_small_costs_count_beside_a_penalty():
    lengths = {
        "az": "1000000000000",
        "ab": "0.002",
        "bz": "0.002",
        "ac": "0.001",
        "cd": "0.001",
        "dz": "0.001",
    }
    assert visited(nsplan.solve(roads(lengths), OPTIMAL, timeout=60)) == "cdz"


@pytest.mark.parametrize("planner", [OPTIMAL, FastDownward(), FastDownward("lama")])
def test_a_long_dear_path_does_not_overflow(planner):
    places = ["a", *(f"p{i}" for i in range(300)), "z"]
    result = nsplan.solve(roads(dict.fromkeys(pairwise(places), "9999999.5")), planner, timeout=60)
    assert len(result.plan) == 301


def test_computed_distances_give_the_shortest_path():
    random = Random(5)
    lengths = {road: random.uniform(1, 900) for road in permutations("abcdefghiz", 2)}
    graph = networkx.DiGraph([(x, y, {"weight": length}) for (x, y), length in lengths.items()])
    result = nsplan.solve(roads(lengths), OPTIMAL, timeout=60)
    assert ["a", *visited(result)] == networkx.dijkstra_path(graph, "a", "z")


@pytest.mark.parametrize("planner", [OPTIMAL, Route(FastDownward("seq-opt-lmcut"))])
def test_rounding_that_could_matter_is_a_warning(planner):
    problem = roads({"ab": "1.000000001", "bz": "1.000000001", "az": "2.000000003"})
    (warning,) = nsplan.solve(problem, planner, timeout=60).warnings
    assert warning.kind == "rounded-costs" and "multiples of 1e-06" in warning.message


def test_numbers_that_are_no_cost_are_left_out():
    problem = roads({"ab": 1, "bz": 1, "az": 3}, "(= (height a) 98765.123456789) (= (total-cost) 0.5)")
    result = nsplan.solve(problem, OPTIMAL, timeout=60)
    assert (visited(result), result.warnings) == ("bz", ())
