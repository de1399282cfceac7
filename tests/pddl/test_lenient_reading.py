import pytest

from nsplan import check, solve
from nsplan.errors import PDDLError, UnsupportedError
from nsplan.pddl import parse, parse_domain, validate
from nsplan.planners import FastDownward, Search
from tests.pddl.tasks import tiny

DOMAIN = """(define (domain river) (:types boat pier)
  (:predicates (moored ?b - boat ?p - pier) (lane ?p ?q - pier) (used ?p - pier))
  (:functions (total-cost) (fare ?p - pier))
  (:action sail :parameters (?b - boat ?p ?q - pier) :precondition (and (moored ?b ?p) (lane ?p ?q))
    :effect (and (not (moored ?b ?p)) (moored ?b ?q) (used ?q) (increase (total-cost) (fare ?q)))))"""
PROBLEM = """(define (problem trip) (:domain river) (:objects ark - boat east mid west - pier)
  (:init (moored ark east) (lane east mid) (lane mid west)
    (= (total-cost) 0) (= (fare mid) 2) (= (fare west) 3))
  (:goal (and (moored ark west) (used west))) (:metric minimize (total-cost)))"""
SECOND_SAIL = """(:action sail :parameters (?b - boat ?p ?q - pier) :precondition (not (moored ?b ?p))
  :effect (used ?p)) (:action sail"""
FAULTS = {
    "undeclared function": {"(fare ?p - pier)": ""},
    "undeclared type": {"(:types boat pier)": "(:types boat)"},
    "undeclared type of an object": {"ark - boat": "ark - boat gull - bird"},
    "unused value": {"(= (fare mid) 2)": "(= (fare mid) 2) (= (depth mid) 1)"},
    "odd characters": {"mid": "@m,i:d", "sail": "<sail>", "?q": "?*q"},
    "loose type": {"(used ?q)": "(used ?b)", "(used west)": "(used ark)"},
    "object as a subtype": {
        "(:types boat pier)": "(:types object - boat pier)",
        "ark - boat": "ark - object",
    },
    "bare cost": {
        "increase (total-cost)": "increase total-cost",
        "minimize (total-cost)": "minimize total-cost",
    },
    "cost by another name": {"(:functions (total-cost)": "(:functions", "total-cost": "Spent"},
    "repeated action": {"(:action sail": SECOND_SAIL},
    "repeated predicate": {"(:predicates": "(:predicates (used)"},
    "repeated variable": {"(?b - boat ?p ?q": "(?b ?b - boat ?p ?q"},
}


def texts(edits):
    pair = DOMAIN, PROBLEM
    for old, new in edits.items():
        pair = [text.replace(old, new) for text in pair]
    return pair


@pytest.mark.parametrize("fault", FAULTS)
def test_a_tolerated_fault_warns_and_solves_but_is_an_error_when_strict(fault):
    domain, text = texts(FAULTS[fault])
    problem = parse(domain, text)
    assert problem.warnings and all(warning.line for warning in problem.warnings)
    assert parse(parse_domain(domain), text).warnings == problem.warnings
    assert parse(str(problem.domain), str(problem)) == problem
    assert all(finding.severity == "warning" for finding in check(problem))
    for planner in (Search(), FastDownward()):
        plan = str(solve(problem, planner).plan)
        assert validate(problem, plan).cost == 5
        assert "variant" not in plan
    with pytest.raises(PDDLError):
        parse(domain, text, strict=True)


def test_a_swapped_fact_is_an_error():
    with pytest.raises(PDDLError, match="swapped"):
        parse(*texts({"(moored ark east)": "(moored east ark)"}))


def test_a_typographic_dash_is_not_taken_for_a_name():
    with pytest.raises(PDDLError, match="not a valid object name"):
        parse(*texts({"ark - boat": "ark \u2013 boat"}))


def test_sensing_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="sensing actions"):
        tiny("(:action look :observe (g))")


def test_two_counters_are_numeric_fluents():
    action = "(:action go :effect (and (increase (time) 1) (increase (fuel) 1)))"
    assert tiny(f"(:functions (time) (fuel)) {action}").domain.numeric_fluents == {"time", "fuel"}
    with pytest.raises(PDDLError, match="unknown function 'fuel'"):
        tiny(action)


def test_a_step_may_mean_any_definition_of_its_action():
    actions = "".join(f"(:action go :parameters (?x) :effect ({name} ?x))" for name in "pq")
    problem = tiny(f"{actions} (:action GO :effect (g))", goal="(and (q a) (p b) (g))")
    assert validate(problem, "(go a) (go b) (go)")
    assert "the goal still needs" in validate(problem, "(go a) (go b)\n" * 30).message
