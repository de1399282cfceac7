import random
from dataclasses import replace
from functools import partial

import pytest

import nsplan
from nsplan import parse, solve, validate
from nsplan.analysis.schedules.dependencies import orderings
from nsplan.budget import Budget
from nsplan.errors import UnsupportedError
from nsplan.pddl import Plan, Step, parse_plan
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import opened, rehearse
from nsplan.planners import Search
from nsplan.planners.combining.default import Default
from nsplan.planners.preferring import ground, planning
from nsplan.planners.protocol import attempt
from nsplan.result import solved_by
from nsplan.rewriting.insisting import insisting
from nsplan.rewriting.pricing import priced
from nsplan.solving import improve_within
from tests.pddl.test_preferences import house, oven

FACTS = [f"({name} {room})" for name in ("at", "lit", "swept") for room in "abc"]
RULES = ["always {}", "sometime {}", "at-most-once {}", "at end {}"]
RULES += ["sometime-before {} {}", "sometime-after {} {}"]
MARKET = """
(define (domain market) (:types ware) (:predicates (has ?w - ware) (sold ?w - ware))
  (:functions (price ?w - ware) (purse) (total-cost))
  (:action buy :parameters (?w - ware) :precondition (and (sold ?w) NEEDS)
    :effect (and (has ?w) (increase (total-cost) (price ?w)) PAYS)))"""
ERRANDS = """
(define (domain errands) (:types job) (:predicates (free) (done ?j - job)) (:functions (length ?j - job))
  (:durative-action do :parameters (?j - job) :duration (= ?duration (length ?j))
    :condition (at start (free)) :effect (and (at start (not (free))) (at end (free)) (at end (done ?j)))))"""


def random_house(seed):
    draw = random.Random(seed)

    def condition():
        form = draw.choice(["{}", "{}", "(not {})", "(and {} {})", "(or {} (not {}))"])
        return form.format(*draw.sample([*FACTS, "(at ?r)", "(lit ?r)"], 2))

    def rule():
        return f"({draw.choice(RULES).format(condition(), condition())})"

    forms = ["(forall (?r - room) (preference p{} {}))", "(preference p{} (forall (?r - room) (and {} {})))"]
    wishes = [draw.choice(forms).format(number, rule(), rule()) for number in range(3)]
    prices = [f"(* {draw.choice([-2, 1, 3, 5])} (is-violated p{number}))" for number in range(3)]
    metric = f"minimize (+ (total-time) (is-violated dark) (* 2 (+ {' '.join(prices)})))"
    return house(draw.choice(FACTS), f"(and {' '.join(wishes)})", metric)


def walks(problem, draw, count):
    for _ in range(count):
        state, plan = State(problem), []
        for _ in range(draw.randrange(7)):
            plan.append(draw.choice(sorted(state.applicable())))
            state.apply(plan[-1])
        yield plan


def market(prices, worths, purse=None, unsold=()):
    domain = MARKET.replace("NEEDS", "(>= (purse) (price ?w))" if purse else "")
    wares = range(len(prices))
    facts = [f"(= (price w{n}) {prices[n]}) {f'(sold w{n})' * (n not in unsold)}" for n in wares]
    lost = " ".join(f"(* {worths[n]} (is-violated p{n}))" for n in wares)
    return parse(
        domain.replace("PAYS", "(decrease (purse) (price ?w))" if purse else ""),
        f"""(define (problem list) (:domain market) (:objects {" ".join(f"w{n}" for n in wares)} - ware)
          (:init (= (purse) {purse or 0}) (= (total-cost) 0) {" ".join(facts)})
          (:goal (and {" ".join(f"(preference p{n} (has w{n}))" for n in wares)}))
          (:metric maximize (- {sum(worths)} (+ {0 if purse else "(total-cost)"} {lost}))))""",
    )


def value(problem, *planner, **options):
    result = solve(problem, *planner, race=False, **options)
    return validate(problem, result.plan).cost, result.is_optimal


@pytest.fixture(params=["ground", "hardening"])
def either_search(request, monkeypatch):
    if request.param == "hardening":
        monkeypatch.setattr(ground, "_MOST_ACTIONS", 0)


@pytest.mark.parametrize("seed", range(25))
def test_the_priced_problem_values_plans_as_the_validator_does_and_none_beats_the_proved_one(seed):
    problem = replace(random_house(seed), goal=nsplan.pddl.And())
    rewrite, result = priced(problem), attempt(Default(race=False), problem, Budget())
    least = validate(problem, result.plan).cost
    assert result.is_optimal
    for plan in walks(problem, random.Random(seed), 20):
        cost = validate(problem, plan).cost
        assert validate(rewrite.problem, [*plan, Step(rewrite.last_action)]).cost == cost + 1
        assert least <= cost


@pytest.mark.parametrize("seed", range(25))
def test_the_rest_of_a_run_is_valued_as_the_whole(seed):
    problem = replace(random_house(seed), goal=nsplan.pddl.And())
    for plan in walks(problem, random.Random(seed), 8):
        state, done = opened(State(problem)), len(plan) // 2
        assert all(rehearse(state, step) for step in plan[:done])
        assert validate(state.rest(), plan[done:]).cost + done == validate(problem, plan).cost


@pytest.mark.usefixtures("either_search")
def test_two_light_preferences_outweigh_the_heavy_one_that_excludes_them():
    problem = house(
        "(and (preference q (swept b)) (preference r (swept c)))",
        "(preference p (always (at a)))",
        "minimize (+ (* 3 (is-violated p)) (* 2 (is-violated q)) (* 2 (is-violated r)))",
    )
    assert value(problem) == (3, True)
    assert value(problem, constraints="(always (not (at c)))") == (4, True)
    assert value(problem, constraints="(at-most-steps 1 (sweep ?r))") == (4, True)
    assert value(problem, feasible=lambda step, state: step != Step("sweep", ("b",)))[0] == 4


@pytest.mark.usefixtures("either_search")
def test_an_action_s_preference_orders_the_steps():
    problem = house("(and (lit a) (swept b))", metric="minimize (is-violated dark)")
    assert value(problem, Search()) == (0, True)


@pytest.mark.usefixtures("either_search")
def test_net_benefit_buys_what_pays_with_a_classical_planner():
    assert value(market([3, 9, 4], [5, 8, 10]), Search())[0] == 8


@pytest.mark.usefixtures("either_search")
def test_numbers_limit_the_choice():
    assert value(market([6, 5, 5], [7, 5, 5], purse=10)) == (10, True)
    with pytest.raises(UnsupportedError, match="Search does not support numbers"):
        solve(market([6], [7], purse=10), Search())


def test_a_metric_that_is_not_linear_is_optimized():
    goal = "(forall (?r - room) (preference p (swept ?r)))"
    problem = house(goal, metric="minimize (* (- (is-violated p) 1) (- (is-violated p) 1))")
    assert value(problem) == (0, True)


def test_soft_deadlines_choose_the_order_and_what_is_given_up():
    problem = parse(
        ERRANDS,
        """(define (problem day) (:domain errands) (:objects a b c - job)
          (:init (free) (= (length a) 5) (= (length b) 2) (= (length c) 2)) (:goal (done a))
          (:constraints (and (preference long (within 6 (done a)))
            (preference short (within 3 (done c))) (preference short (within 5 (done b)))))
          (:metric minimize (+ (* 3 (is-violated long)) (* 2 (is-violated short)))))""",
    )
    assert value(problem)[0] == 3


def test_a_durative_action_s_preferences_are_planned_for():
    assert value(replace(oven(), init=frozenset())) == (0, True)


def test_a_soft_limit_on_steps_is_kept_if_that_pays():
    goal = "(forall (?r - room) (preference q (swept ?r)))"
    rule = "(preference p (at-most-steps 1 (go ?a ?b)))"
    assert value(house(goal, rule, "minimize (+ (* 2 (is-violated p)) (is-violated q))")) == (1, True)


def test_hundreds_of_soft_goals_of_which_some_are_out_of_reach():
    problem = market([0] * 300, [1] * 300, purse=1, unsold=range(0, 300, 10))
    assert value(problem) == (270, True)


def test_the_local_search_fills_a_purse_and_is_repeatable(monkeypatch):
    monkeypatch.setattr(planning, "_Effort", partial(planning._Effort, patience=3e5))
    problem = market([1 + n % 4 for n in range(24)], [5] * 24, purse=18)
    first, second = (attempt(Default(race=False), problem, Budget()) for _ in range(2))
    assert validate(problem, first.plan).cost == 60 and first.plan == second.plan


def test_without_a_metric_each_preference_counts_and_nothing_is_claimed():
    result = solve(house("(preference p (swept b))", metric=""), race=False)
    assert (len(result.plan), result.is_optimal) == (2, False)


def test_preferences_never_make_a_task_unsolvable_or_solvable():
    assert solve(house("(preference p (and (at a) (at b)))"), race=False).plan == Plan()
    assert solve(house("(and (at a) (at b) (preference p (lit a)))"), race=False).status == "unsolvable"


@pytest.mark.usefixtures("either_search")
def test_soft_goals_that_exclude_each_other_are_known_to():
    rooms = [f"r{number}" for number in range(60)]
    problem = house("(and (forall (?r - room) (and (preference p (at ?r)) (preference p (swept ?r)))))")
    problem = replace(problem, objects={**problem.objects, **dict.fromkeys(rooms, "room")})
    assert value(problem) == (62, True)


def test_a_step_is_explained_by_the_preference_that_it_serves():
    result = solve(house("(preference p (swept b))"), race=False)
    assert [str(goal) for goal in result.why(0).goals] == ["(swept b)"]


def test_a_schedule_keeps_the_order_that_a_preference_asks_for():
    rule = "(forall (?r - room) (preference p (sometime-before (lit ?r) (swept ?r))))"
    assert list(orderings(house(rules=rule), parse_plan(house(), "(sweep a) (light a)"))) == [(0, 1)]
    assert list(orderings(house(), parse_plan(house(), "(sweep a) (light a)"))) == []


def test_more_time_improves_on_a_plan():
    problem = house("(preference p (swept b))")
    known = replace(solved_by("test", Plan()), problem=problem)
    better = improve_within(known, 30, Budget(), race=False)
    assert (validate(problem, better.plan).cost, better.is_optimal) == (0, True)


def test_check_names_a_preference_that_is_lost_or_has_no_price():
    findings = nsplan.check(house(rules="(preference p (always (at b)))"))
    assert sorted(finding.kind for finding in findings) == ["idle-preference", "lost-preference"]
    assert "(preference p (always (at b)))" in house(rules="(preference p (always (at b)))")._repr_html_()


def test_unified_planning_is_refused_by_name():
    interop = pytest.importorskip("nsplan.interop")
    with pytest.raises(UnsupportedError, match="preferences"):
        interop.to_up(house("(preference p (lit a))"))
    from unified_planning.model.metrics import Oversubscription

    theirs = interop.to_up(insisting(house("(lit a)")).problem)
    theirs.add_quality_metric(Oversubscription({theirs.goals[0]: 3}))
    with pytest.raises(UnsupportedError, match="oversubscription"):
        solve(theirs)
