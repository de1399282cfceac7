"""The scheduler finds resources by their structure, and chooses the order on each."""

import sys
import threading
from dataclasses import replace
from itertools import permutations, product

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.generators.job_shop import LOCKS, job_shop, random_jobs
from nsplan.generators.lab import SPELLINGS, Station, lab, lab_bound
from nsplan.pddl import Plan, Step
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.planners.combining.sequential import Sequential
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.result import Result, Status
from nsplan.rewriting.time import in_single_steps, without_clock
from nsplan.solving import constrained
from tests.planners.helpers import notes, task

JOBS = [[(0, 3), (1, 2), (2, 2)], [(0, 2), (2, 1), (1, 4)], [(1, 4), (2, 3), (0, 1)]]
CPSAT = "nsplan.planners.scheduling.cpsat"


def serial(problem, text):
    """The steps, which commas part, one after another."""
    steps = Plan(Step(name, tuple(args)) for name, *args in map(str.split, text.split(",")))
    found = Result(Status.SOLVED, steps, origins=tuple(map(str, steps)))
    return in_single_steps(without_clock(problem).problem).back(found)


def scheduled(problem, given, **options):
    given = serial(problem, given) if isinstance(given, str) else given
    result = rescheduled(problem, given, Budget(), **options)
    assert result.solved and nsplan.validate(problem, result.plan), result.message
    return result


def makespan(problem, given, **options):
    return round(scheduled(problem, given, **options).plan.makespan, 1)


def job_by_job(jobs):
    return ",".join(
        f"do t{j}-{n} t{j}-{n + 1} m{m}" for j, job in enumerate(jobs) for n, (m, _) in enumerate(job)
    )


def least_makespan(jobs):
    """Tries every order on every machine."""
    length = {(j, n): minutes for j, job in enumerate(jobs) for n, (_, minutes) in enumerate(job)}
    on = [[t for t in length if jobs[t[0]][t[1]][0] == machine] for machine in range(len(jobs[0]))]
    makespans = []
    for orders in product(*map(permutations, on)):
        before = {later: order[n] for order in orders for n, later in enumerate(order[1:])}
        ends = {}
        for _, (j, n) in product(length, length):
            needed = [t for t in (before.get((j, n)), (j, n - 1)) if t in length]
            if all(t in ends for t in needed):
                ends[j, n] = max((ends[t] for t in needed), default=0) + length[j, n]
        if len(ends) == len(length):
            makespans.append(max(ends.values()))
    return min(makespans)


def action(name, duration, condition="", effect="", parameters=""):
    return f"""(:durative-action {name} :parameters ({parameters}) :duration (= ?duration {duration})
      :condition (and {condition}) :effect (and {effect}))"""


@pytest.fixture(params=["with-solver", "without"])
def any_machine(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setitem(sys.modules, CPSAT, None)


@pytest.mark.needs("ortools")
@pytest.mark.parametrize(("lock", "seed"), list(product(LOCKS, range(3))))
def test_a_lock_in_any_spelling_gets_the_best_order(lock, seed):
    jobs = random_jobs(3, 3, seed)
    assert makespan(job_shop(jobs, lock), job_by_job(jobs), seconds=20) == least_makespan(jobs)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_room_that_is_held_across_steps_is_filled(spelling, any_machine):
    stations = [Station(1, 1), Station(3, 28), Station(1, 2)]
    result = nsplan.solve(lab(7, spelling, stations), race=False)
    assert lab_bound(7, stations) <= result.plan.makespan < 1.1 * lab_bound(7, stations)


@pytest.mark.parametrize(
    ("needs", "takes", "gives", "init"),
    [
        ("(free ?to)", "(not (free ?to))", "(free ?from)", "(free a) (free b) (free out)"),
        ("(not (free ?to))", "(free ?to)", "(not (free ?from))", ""),
        ("(forall (?q - part) (not (at ?q ?to)))", "(and)", "(and)", ""),
    ],
)
def test_parts_that_cross_without_a_buffer_do_not_deadlock(needs, takes, gives, init, any_machine):
    arrives, leaves = "(at start (at ?p ?to))", f"(at end (not (at ?p ?from))) (at end {gives})"
    move = action(
        "move",
        1,
        f"(at start (ready ?p ?from)) (at start {needs})",
        f"(at start (not (ready ?p ?from))) (at start {takes}) {arrives} {leaves} (at end (in ?p ?to))",
        "?p - part ?from ?to",
    )
    work = action("work", 10, "(at start (in ?p ?s))", "(at end (ready ?p ?s))", "?p - part ?s")
    leave = action(
        "leave", 1, "(at start (ready ?p ?from))", f"{leaves} (at end (gone ?p))", "?p - part ?from"
    )
    problem = task(
        f"""(:types part) (:predicates (free ?s) (at ?p ?s) (in ?p ?s) (ready ?p ?s) (gone ?p))
        {move} {work} {leave}""",
        "x y z - part a b out",
        f"(ready x out) (ready y out) (ready z out) {init}",
        "(and (gone x) (gone y) (gone z))",
    )
    routes = [("x", "a", "b"), ("y", "b", "a"), ("z", "a", "b")]
    steps = [
        f"move {p} out {s},work {p} {s},move {p} {s} {t},work {p} {t},leave {p} {t}" for p, s, t in routes
    ]
    # Two go the same way, close behind each other. The one that goes the other way needs both stations free.
    assert makespan(problem, ",".join(steps)) == 23 + 12 + 23


def kitchen(*actions, init="", goal="(and (done a) (done b) (done c))", rest="", objects="a b c"):
    declared = """(:predicates (done ?x) (open) (free) (ready ?x) (due) (idle ?m))
      (:functions (stock) (size ?x) (minutes ?x))"""
    return task(f"{declared} {' '.join(actions)}", objects, init, goal, rest)


def cook(condition="", effect="", duration="(minutes ?x)", parameters="?x"):
    return action("cook", duration, condition, f"{effect} (at end (done ?x))", parameters)


MINUTES = "(= (minutes a) 10) (= (minutes b) 4) (= (minutes c) 2)"
IN_THE_OVEN = cook("(at start (free))", "(at start (not (free))) (at end (free))")
ALL = "cook a,cook b,cook c"


def starts(result):
    return {" ".join((step.name, *step.args)): round(at.start, 1) for step, at in result.plan.timed()}


def test_uses_of_different_sizes_share_a_capacity(any_machine):
    uses = cook(
        "(at start (>= (stock) (size ?x)))",
        "(at start (decrease (stock) (size ?x))) (at end (increase (stock) (size ?x)))",
    )
    sizes = "(= (size a) 1.5) (= (size b) 2) (= (size c) 0.5)"
    for stock, expected in ((4, 10), (2, 14)):
        assert makespan(kitchen(uses, init=f"{MINUTES} {sizes} (= (stock) {stock})"), ALL) == expected


def test_what_is_used_up_waits_for_the_refill_and_no_longer(any_machine):
    uses = cook("(at start (>= (stock) 1))", "(at start (decrease (stock) 1))")
    refill = action("refill", 7, "", "(at end (increase (stock) 5))")
    problem = kitchen(uses, refill, init=f"{MINUTES} (= (stock) 2)")
    assert makespan(problem, "cook c,cook b,refill,cook a") == 10


def test_a_buffer_is_neither_overfilled_nor_overdrawn(any_machine):
    make = action("make", 3, "(at end (< (stock) 2))", "(at end (increase (stock) 1))")
    uses = cook("(at start (> (stock) 0))", "(at start (decrease (stock) 1))")
    problem = kitchen(make, uses, init=f"{MINUTES} (= (stock) 0)")
    assert makespan(problem, "make,cook c,make,cook b,make,cook a") == 13


def test_steps_that_only_need_a_lock_to_be_free_run_together(any_machine):
    clean = action("clean", 5, "(at start (free))", "(at start (not (free))) (at end (free)) (at end (open))")
    goal = "(and (open) (done a) (done b) (done c))"
    problem = kitchen(cook("(over all (free))"), clean, init=f"{MINUTES} (free)", goal=goal)
    assert makespan(problem, "cook a,clean,cook b,cook c") == 15


def test_work_is_spread_over_machines_that_are_alike(any_machine):
    on_one = cook("(at start (idle ?m))", "(at start (not (idle ?m))) (at end (idle ?m))", 4, "?x ?m")
    problem = kitchen(on_one, init=f"{MINUTES} (idle m) (idle n) (idle o)", objects="a b c m n o")
    assert makespan(problem, "cook a m,cook b m,cook c m") == 4


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("(within 3 (done c))", {"cook c": 0}),
        ("(within 6.5 (and (done b) (done c)))", {"cook a": 6}),
        ("(hold-after 4.5 (done b))", {"cook b": 0}),
        ("(and (within 3 (done c)) (always-within 4.5 (done c) (done a)))", None),
        ("(and (within 15 (done b)) (hold-during 0 19 (not (done c))))", {"cook c": 17}),
        ("(and (within 11 (done a)) (sometime-before (done c) (done b)))", {"cook b": 10}),
    ],
)
def test_a_rule_with_times_steers_the_order(rule, expected, any_machine):
    problem = constrained(kitchen(IN_THE_OVEN, init=f"{MINUTES} (free)"), [rule])
    if expected is None:
        assert rescheduled(problem, serial(problem, ALL), Budget()).status == "gave-up"
    else:
        assert expected.items() <= starts(scheduled(problem, ALL)).items()


def test_a_response_time_puts_off_what_asks_for_it(any_machine):
    problem = constrained(kitchen(cook(), init=MINUTES), ["(always-within 1 (done c) (done a))"])
    assert starts(scheduled(problem, "cook c,cook a,cook b")) == {"cook a": 0, "cook b": 0, "cook c": 7}


def test_each_step_goes_into_a_window_that_fits_it(any_machine):
    when_open = cook("(at start (free)) (over all (open))", "(at start (not (free))) (at end (free))")
    hours = "(at 1 (open)) (at 8 (not (open))) (at 20 (open)) (at 31 (not (open)))"
    found = starts(scheduled(kitchen(when_open, init=f"{MINUTES} (free) {hours}"), ALL))
    assert found["cook a"] == 20 and max(found["cook b"], found["cook c"]) <= 5


@pytest.mark.parametrize(
    ("init", "gives", "uses", "expected"),
    [
        ("", "(free)", IN_THE_OVEN, 5 + 16),
        (
            "(= (stock) 1)",
            "(increase (stock) 1)",
            cook("(at start (> (stock) 0))", "(at start (decrease (stock) 1)) (at end (increase (stock) 1))"),
            5 + 6,
        ),
    ],
)
def test_a_step_under_way_gives_back_what_it_did_not_take(init, gives, uses, expected, any_machine):
    finish = action("finish", 5, "(at start (due))", f"(at start (not (due))) (at end {gives})")
    problem = kitchen(uses, finish, init=f"{MINUTES} {init} (due) (at 0.001 (not (due)))")
    result = scheduled(problem, f"finish,{ALL}")
    assert starts(result)["finish"] == 0 and round(result.plan.makespan, 1) == expected


def test_steps_that_must_overlap_still_do(any_machine):
    light = action(
        "light", 11, "(at start (due))", "(at start (not (due))) (at start (open)) (at end (not (open)))"
    )
    problem = kitchen(cook("(over all (open))"), light, init=f"{MINUTES} (due)")
    plan = as_plan(problem, "50: (light) [11]\n50.5: (cook a) [10]\n52: (cook b) [4]\n57: (cook c) [2]")
    assert makespan(problem, Result(Status.SOLVED, plan, origins=("given",) * 4)) == 11


def test_a_shorter_schedule_is_refused_if_the_metric_finds_it_worse():
    problem = kitchen(cook(), init=MINUTES, rest="(:metric maximize (total-time))")
    assert makespan(problem, ALL) == 16


def test_a_schedule_that_is_not_valid_gives_way_to_a_plainer_one(monkeypatch):
    monkeypatch.setattr("nsplan.planners.scheduling.shop.order_uses", lambda *_: None)
    assert least_makespan(JOBS) < makespan(job_shop(JOBS), job_by_job(JOBS)) < 22


def test_points_that_interfere_only_by_what_they_mention_are_put_apart():
    mentions = cook("(at start (or (ready ?x) (open)))", "(at start (open))")
    problem = kitchen(mentions, init=f"{MINUTES} (ready a) (ready b) (ready c) (open)")
    assert makespan(problem, ALL) == 10


def test_an_invariant_with_too_many_instances_is_kept_as_a_whole(monkeypatch):
    monkeypatch.setattr("nsplan.planners.scheduling.rules._MOST_INSTANCES", 1)
    assert makespan(job_shop(JOBS, "rule"), job_by_job(JOBS)) <= 22


def test_times_too_large_for_a_separation_to_show_are_still_scheduled():
    jobs = [[(machine, minutes * 10**16) for machine, minutes in job] for job in random_jobs(4, 4)]
    serial_length = sum(minutes for job in jobs for _, minutes in job)
    assert makespan(job_shop(jobs), job_by_job(jobs)) < serial_length


def test_origins_follow_their_steps():
    result = scheduled(job_shop(JOBS), job_by_job(JOBS))
    assert result.origins == tuple(map(str, result.plan))


def test_the_default_effort_gives_the_same_plan_every_time():
    jobs = random_jobs(6, 6)
    first, second = (scheduled(job_shop(jobs), job_by_job(jobs)).plan for _ in range(2))
    assert first.timed() == second.timed()


@pytest.mark.needs("ortools")
def test_a_deadline_that_only_the_best_order_meets_is_met():
    jobs = random_jobs(5, 5, 1)
    problem = job_shop(jobs)
    least = makespan(problem, job_by_job(jobs), seconds=20)
    assert makespan(problem, job_by_job(jobs), quick=True) > least
    tight = constrained(problem, [f"(within {least + 0.1} {problem.goal})"])
    assert makespan(tight, job_by_job(jobs), quick=True) == least


def test_the_solver_is_not_needed_at_the_lower_bound(monkeypatch):
    monkeypatch.setitem(sys.modules, CPSAT, None)
    assert not notes(nsplan.solve(kitchen(IN_THE_OVEN, init=f"{MINUTES} (free)"), Sequential()), "fallback")
    assert "OR-Tools" in notes(nsplan.solve(job_shop(random_jobs(6, 6)), Sequential()), "fallback")[0]


@pytest.mark.needs("ortools")
def test_a_stop_ends_the_solver_and_keeps_the_best_schedule(monkeypatch):
    from ortools.sat.python.cp_model import CpSolver

    stop, solve, jobs = threading.Event(), CpSolver.solve, random_jobs(20, 15)
    monkeypatch.setattr(CpSolver, "solve", lambda *args: (stop.set(), solve(*args))[1])
    monkeypatch.setattr("nsplan.planners.scheduling.search._STALE_ROUNDS", 0)
    problem = job_shop(jobs)
    given = serial(problem, job_by_job(jobs))
    result = rescheduled(problem, given, Budget(stop=stop), seconds=10**6)
    assert stop.is_set() and nsplan.validate(problem, result.plan)
    assert result.plan.makespan < given.plan.makespan / 4


def test_a_valid_plan_survives_a_budget_that_has_ended():
    problem = job_shop(JOBS)
    given = replace(serial(problem, job_by_job(JOBS)), warnings=("kept",))
    assert rescheduled(problem, given, Budget(0)) == given
