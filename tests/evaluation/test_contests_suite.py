import nsplan
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import contests
from nsplan.evaluation.suites.disguise import restructure
from nsplan.planners.search.planner import Search

DOMAIN = """(define (domain post) (:requirements :adl) (:types letter house)
  (:predicates (at ?h - house) (road ?a ?b - house) (for ?l - letter ?h - house) (sent ?l - letter))
  (:action walk :parameters (?a ?b - house) :precondition (and (at ?a) (road ?a ?b))
    :effect (and (not (at ?a)) (at ?b)))
  (:action post :parameters (?h - house) :precondition (at ?h)
    :effect (forall (?l - letter) (when (for ?l ?h) (sent ?l)))))"""
PROBLEM = """(define (problem round) (:domain post) (:objects a b c - house x y - letter)
  (:init (at a) (road a b) (road b c) (for x b) (for y c)) (:goal (forall (?l - letter) (sent ?l))))"""


def test_a_restructured_task_has_no_types_one_more_action_and_the_same_shortest_plan():
    for seed in range(4):
        problem = nsplan.parse(*restructure(nsplan.parse(DOMAIN, PROBLEM), seed))
        assert set(problem.objects.values()) == {"object"}
        assert len(problem.domain.actions) == 3
        assert len(nsplan.solve(problem, planner=Search(effort=0)).plan) == 4


def test_whole_domains_are_held_out_and_tasks_are_spread_by_size(tmp_path):
    for domain in "abc":
        for size in ("03", "06", "10", "13", "16"):
            (folder := tmp_path / "contests" / "autoscale" / domain / size).mkdir(parents=True)
            (folder / "problem.pddl").touch()

    def tasks(**settings):
        return {case.key["task"] for case in contests.cases("autoscale", Settings(data=tmp_path, **settings))}

    assert tasks(episodes=1, split="development") == {"a/10", "b/10"}
    assert tasks(episodes=2, split="held-out") == {"c/06", "c/13"}


def test_the_report_compares_costs_and_names_what_only_a_peer_solves():
    def row(task, method, cost, **more):
        outcome = {"success": cost is not None, "cost": cost, "seconds": 1.0}
        return {"task": task, "method": method, "split": "development", **outcome, **more}

    rows = [row("a/1", "nsplan", 15), row("a/1", "kairos", 10), row("b/1", "nsplan", None)]
    rows += [row("b/1", "kairos", 3), row("c/1", "nsplan", 8, maximised=True)]
    rows += [row("c/1", "kairos", 2, maximised=True)]
    lines = [" ".join(line.replace("|", "").split()) for line in contests.report("numeric", rows).split("\n")]
    assert "a nsplan 1 1 1.00 1.50 1.50" in lines
    assert "c kairos 1 1 1.00 4.00 4.00" in lines
    assert lines[-1] == "b/1 development kairos"
