"""The bound, the search of tiny tasks, and groundings that are kept between calls."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.evaluation.suites.small_deliveries import delivery
from nsplan.generators import generate
from nsplan.pddl import And, Atom, Not
from nsplan.pddl.model.caching import Recent
from nsplan.planners.search import cheapest, grounding
from nsplan.planners.search.bound import LowerBound
from nsplan.planners.search.space import GroundStateSpace, bits_of


def grounded(problem):
    return grounding.ground(problem, 10_000, Budget())


def with_a_new_domain(problem):
    return replace(problem, domain=replace(problem.domain))


def priced_space(seed):
    problem = generate("blocksworld", 5, seed).problem if seed % 2 else delivery(seed)
    space, draw = GroundStateSpace(grounded(problem)), random.Random(seed)
    return space, [draw.choice([0, 1, 1, 2.5, 7]) for _ in space.task.operators]


@pytest.mark.parametrize("seed", range(8))
def test_no_step_lowers_the_bound_by_more_than_its_cost(seed):
    space, costs = priced_space(seed)
    bound, state, draw = LowerBound(space, costs), space.start, random.Random(seed)
    assert bound[bound.reached(space.task.goal.needs)] == 0
    for _ in range(300):
        children = {index: space.successor(state, index) for index in bits_of(space.applicable(state))}
        for index, child in children.items():
            assert bound[bound.reached(state)] <= costs[index] + bound[bound.reached(child)]
        state = draw.choice(list(children.values()))


@pytest.mark.parametrize("seed", [1, 3, 5, 7])
def test_the_bound_saves_search_and_loses_no_plan(seed, monkeypatch):
    space, costs = priced_space(seed)
    guided = cheapest.cheapest(space, costs, math.inf, Budget())
    monkeypatch.setattr(cheapest, "can_be_bounded", lambda _: False)
    blind = cheapest.cheapest(space, costs, math.inf, Budget())
    assert sum(costs[index] for index in guided.path) == sum(costs[index] for index in blind.path)
    assert guided.edges < 2 * blind.edges  # An edge with a bound counts double.


@pytest.mark.parametrize("seed", range(4))
def test_a_tiny_task_is_not_decomposed_and_is_called_optimal_only_if_it_is(seed):
    problem = generate("blocksworld", 7, seed).problem
    result = nsplan.solve(problem)
    space = GroundStateSpace(grounded(problem))
    best = cheapest.cheapest(space, [1] * len(space.task.operators), math.inf, Budget()).path
    assert set(result.origins) == {"search"}
    assert len(result.plan) <= len(best) + (0 if result.is_optimal else 2)


def test_another_goal_reuses_a_grounding(monkeypatch):
    problem = with_a_new_domain(delivery(1))
    other = replace(problem, goal=And(problem.goal.parts[:1]))
    expected = grounded(with_a_new_domain(other))
    grounded(problem)
    monkeypatch.setattr(grounding, "reach", None)
    assert grounded(other) == expected


def variants(problem):
    way, length = min(fact for fact in problem.init if fact.predicate == "way"), min(problem.values)
    unpriced = {term: value for term, value in problem.values.items() if term != length}
    return [
        problem,
        replace(problem, init=problem.init - {way}),
        replace(problem, init=problem.init | {Atom("courier-at", ("place1",))}),
        replace(problem, objects={**problem.objects, "spare": "place"}),
        replace(problem, objects={**problem.objects, "parcel0": "bin"}),
        replace(problem, values=unpriced),
        replace(problem, values=unpriced, minimize_cost=False),
        replace(problem, values={**problem.values, length: 500}),
        replace(problem, goal=way),
        replace(problem, goal=Not(way)),
    ]


def test_a_grounding_does_not_depend_on_those_before_it_in_any_thread():
    problems = variants(delivery(1))
    expected = [grounded(with_a_new_domain(problem)) for problem in problems]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(grounded, problems * 3)) == expected * 3


def test_a_kept_grounding_still_heeds_a_lower_limit():
    problem = delivery(1)
    assert grounded(problem)
    with pytest.raises(grounding.TooLarge):
        grounding.ground(problem, 3, Budget())


def test_the_value_that_was_used_longest_ago_makes_room():
    recent = Recent(2)
    recent.put("a", 1)
    recent.put("b", 2)
    recent.get("a")
    recent.put("c", 3)
    assert [recent.get(key) for key in "abc"] == [1, None, 3]
