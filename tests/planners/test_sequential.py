import random
from dataclasses import replace

import networkx as nx
import pytest

import nsplan
from nsplan.analysis.schedules.agents import likely_agents
from nsplan.analysis.schedules.dependencies import orderings
from nsplan.analysis.schedules.scheduling import timed_schedule
from nsplan.domains import open_domain
from nsplan.generators import generate
from nsplan.pddl import Atom, Step, validate
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Decompose, Search, Sequential
from nsplan.planners.programs.kairos.program import packaged_program
from nsplan.rewriting.time import in_single_steps

WITHOUT_PROGRAMS = Sequential(Decompose(Search(), fallback=False))
DELIVERY = str(open_domain("delivery").domain)
needs_kairos = pytest.mark.skipif(not packaged_program(), reason="Kairos is not installed")

SHOP = """(define (domain shop) (:requirements :typing :durative-actions :timed-initial-literals :constraints)
  (:types cook dish) (:predicates (idle ?c - cook) (done ?d - dish) (open))
  (:durative-action make :parameters (?c - cook ?d - dish) :duration (= ?duration 5)
    :condition (and (at start (idle ?c)) (over all (open)))
    :effect (and (at start (not (idle ?c))) (at end (idle ?c)) (at end (done ?d)))))"""

TANK = """(define (domain tank) (:requirements :numeric-fluents) (:predicates (done ?j) (ready ?j))
  (:functions (level) (spent))
  (:action pump :parameters () :effect (increase (level) 1))
  (:action tally :parameters (?j) :effect (and (ready ?j) (increase (spent) 1)))
  (:action work :parameters (?j) :precondition (>= (level) 3)
    :effect (and (done ?j) (decrease (level) 3))))"""


def shop(init="(open)", constraints=""):
    return nsplan.parse(
        SHOP,
        f"""(define (problem p) (:domain shop) (:objects ann bob - cook a b c d - dish)
        (:init (idle ann) (idle bob) {init}) (:goal (forall (?d - dish) (done ?d))) {constraints})""",
    )


def tank(goal, level=0):
    init = f"(= (level) {level}) (= (spent) 0)"
    return nsplan.parse(
        TANK, f"(define (problem p) (:domain tank) (:objects a b) (:init {init}) (:goal {goal}))"
    )


def on_roads(size, side=4):
    """Deliveries on a grid, where a robot drives only between neighbours."""
    domain = DELIVERY.replace("(:predicates", "(:predicates (road ?a ?b - place)")
    needs = "(at start (robot-at ?r ?from))"
    assert needs in domain
    cells, draw = [(x, y) for x in range(side) for y in range(side)], random.Random(size)
    name = {cell: "p{}-{}".format(*cell) for cell in cells}
    roads = [(name[a], name[b]) for a in cells for b in cells if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1]
    trips = {f"x{number}": draw.sample(list(name.values()), 2) for number in range(size)}
    init = [f"(road {a} {b}) (= (distance {a} {b}) 3)" for a, b in roads]
    init += [f"(parcel-at {parcel} {start})" for parcel, (start, _) in trips.items()]
    for robot in ("r1", "r2", "r3"):
        init.append(f"(robot-at {robot} p0-0) (empty {robot}) (= (speed {robot}) 1)")
        init.append(f"(= (battery {robot}) 30) (= (capacity {robot}) {20 * side})")
    return nsplan.parse(
        domain.replace(needs, f"{needs} (at start (road ?from ?to))"),
        f"""(define (problem p) (:domain delivery)
        (:objects r1 r2 r3 - robot {" ".join(name.values())} - place {" ".join(trips)} - parcel)
        (:init (charger p1-1) {" ".join(init)})
        (:goal (and {" ".join(f"(parcel-at {parcel} {end})" for parcel, (_, end) in trips.items())})))""",
    )


def test_work_is_spread_over_the_agents_and_dependent_steps_are_separated():
    result = nsplan.solve(shop(), WITHOUT_PROGRAMS)
    assert [timing.start for timing in result.plan.timings] == [0, 0, 5.001, 5.001]
    assert {agent: len(line) for agent, line in result.schedule.timelines.items()} == {"ann": 2, "bob": 2}


def test_steps_wait_for_a_window_that_is_long_enough():
    windows = "(at 2 (open)) (at 4 (not (open))) (at 20 (open))"
    assert nsplan.solve(shop(windows), WITHOUT_PROGRAMS).plan.timings[0].start == 20.001


@pytest.mark.parametrize(
    "problem",
    [
        lambda: shop("(open) (at 7 (not (open)))"),
        lambda: shop(constraints="(:constraints (within 3 (done a)))"),
        lambda: shop(""),
    ],
)
@pytest.mark.parametrize("planner", [WITHOUT_PROGRAMS, Sequential(Search())])
def test_a_missed_deadline_or_no_plan_is_giving_up(problem, planner):
    assert nsplan.solve(problem(), planner).status == "gave-up"


def test_required_overlap_is_not_called_unsolvable():
    problem = nsplan.parse(
        """(define (domain cellar) (:requirements :durative-actions) (:predicates (lit) (mended))
        (:durative-action burn :parameters () :duration (= ?duration 5) :condition (and)
          :effect (and (at start (lit)) (at end (not (lit)))))
        (:durative-action mend :parameters () :duration (= ?duration 2) :condition (over all (lit))
          :effect (at end (mended))))""",
        "(define (problem p) (:domain cellar) (:init) (:goal (mended)))",
    )
    assert validate(problem, "0: (burn) [5]\n1: (mend) [2]")
    assert nsplan.solve(problem, Sequential(Search())).status == "gave-up"


def test_a_constraint_orders_steps_that_are_otherwise_independent():
    problem = shop(constraints="(:constraints (sometime-before (done a) (done b)))")
    ends = {
        step.args[1]: timing.end for step, timing in nsplan.solve(problem, Sequential(Search())).plan.timed()
    }
    assert ends["b"] < ends["a"]


def test_a_duration_is_that_of_the_state_where_the_step_starts():
    plan = nsplan.solve(open_domain("delivery").examples[0].problem, WITHOUT_PROGRAMS).plan
    assert next(timing.duration for step, timing in plan.timed() if step.name == "recharge") == 4.5


@pytest.mark.parametrize("seed", range(3))
def test_deliveries_reuse_subplans_share_the_work_and_strand_nobody(seed):
    problem = generate("delivery", 120, seed).problem
    result = nsplan.solve(problem, WITHOUT_PROGRAMS)
    assert result.origins.count("reuse") > 0.9 * len(result.plan)
    assert any(step.name == "recharge" for step in result.plan)
    ends = [line[-1].end for line in result.schedule.timelines.values()]
    assert len(ends) == 10 and min(ends) > 0.7 * max(ends)
    simulator = Simulator(problem)
    assert all(map(simulator.apply, result.plan))
    chargers = [place for (place,) in simulator.facts.tables["charger"]]
    for robot, place in simulator.facts.tables["robot-at"]:
        nearest = min(problem.values.get(Atom("distance", (place, charger)), 0) for charger in chargers)
        assert simulator.values[Atom("battery", (robot,))] >= nearest


def test_deliveries_on_a_road_map():
    assert nsplan.solve(on_roads(25), WITHOUT_PROGRAMS).solved


def test_a_robot_that_cannot_move_leaves_the_work_to_the_others():
    problem = generate("delivery", 30).problem
    chargers = {atom.args[0] for atom in problem.init if atom.predicate == "charger"}
    flat = next(
        a.args[0] for a in problem.sorted_init if a.predicate == "robot-at" and a.args[1] not in chargers
    )
    problem = replace(problem, values={**problem.values, Atom("battery", (flat,)): 0})
    result = nsplan.solve(problem, WITHOUT_PROGRAMS)
    ends = [line[-1].end for line in result.schedule.timelines.values()]
    assert len(ends) == 4 and min(ends) > 0.6 * max(ends)


def test_any_order_that_obeys_the_schedules_graph_is_valid():
    problem = generate("delivery", 20).problem
    plan = nsplan.solve(problem, WITHOUT_PROGRAMS).plan
    latest_first = nx.lexicographical_topological_sort(timed_schedule(problem, plan).graph, key=lambda n: -n)
    shuffled = [plan[number] for number in latest_first]
    assert shuffled != list(plan) and validate(in_single_steps(problem).problem, shuffled)


def test_sums_commute_but_not_with_what_reads_them():
    plan = [Step("pump"), Step("pump"), Step("tally", ("a",)), Step("tally", ("b",)), Step("work", ("a",))]
    assert set(orderings(tank("(done a)", level=1), plan)) == {(0, 4), (1, 4)}


@needs_kairos
def test_what_the_replay_rejects_goes_to_kairos_and_is_remembered():
    planner = Decompose(fallback=False)
    assert set(nsplan.solve(tank("(done a)"), planner).origins) == {"kairos"}
    assert set(nsplan.solve(tank("(done a)", level=3), planner).origins) == {"search"}
    assert nsplan.solve(tank("(and (done a) (done b))"), planner).origins[-1] == "reuse"


@needs_kairos
def test_a_numeric_goal_is_reached_and_kept():
    assert nsplan.solve(tank("(and (>= (level) 4) (done a))"), Decompose(fallback=False)).solved


def test_without_a_numeric_planner_decomposition_gives_up():
    assert nsplan.solve(tank("(done a)"), Decompose(Search())).status == "gave-up"


def test_the_generator_is_repeatable_and_its_agents_are_recognised():
    problem = generate("delivery", 500, 1).problem
    assert problem == generate("delivery", 500, 1).problem != generate("delivery", 500, 2).problem
    assert likely_agents(problem) == [f"robot{number}" for number in range(1, 11)]
