import json
from dataclasses import asdict
from itertools import pairwise

import pytest

import nsplan
from nsplan.pddl import Atom

GARDEN = """(define (domain garden) (:types plant bed tap)
  (:predicates (grows ?p - plant ?b - bed) (wet ?b - bed) (piped ?t - tap ?b - bed) (fed ?p - plant))
  (:action open :parameters (?t - tap ?b - bed) :precondition (piped ?t ?b) :effect (wet ?b))
  (:action feed :parameters (?p - plant ?b - bed)
    :precondition (and (wet ?b) (grows ?p ?b)) :effect (fed ?p)))"""
HIKE = """(define (domain hike) (:types hut) (:predicates (at ?h - hut) (path ?a ?b - hut) (lift ?a ?b - hut))
  (:action walk :parameters (?a ?b - hut)
    :precondition (and (at ?a) (path ?a ?b)) :effect (and (at ?b) (not (at ?a))))
  (:action ride :parameters (?a ?b - hut)
    :precondition (and (at ?a) (lift ?a ?b)) :effect (and (at ?b) (not (at ?a)))))"""
TOLL = """(define (domain toll) (:predicates (at ?h) (path ?a ?b)) (:functions (fee ?a ?b) (total-cost))
  (:action walk :parameters (?a ?b) :precondition (and (at ?a) (path ?a ?b))
    :effect (and (at ?b) (not (at ?a)) (increase (total-cost) (fee ?a ?b)))))"""


def problem(domain, objects, init, goal):
    return nsplan.parse(domain, f"(define (problem p) (:objects {objects}) (:init {init}) (:goal {goal}))")


def check(*parts):
    return nsplan.check(problem(*parts), examples=[])


def hike(length, without=(), both_ways=True):
    links = list(pairwise(range(length)))
    links += [link[::-1] for link in links] if both_ways else []
    paths = " ".join(f"(path h{a} h{b})" for a, b in links if (a, b) not in without)
    huts = " ".join(f"h{number}" for number in range(length))
    (finding,) = check(HIKE, f"{huts} - hut", f"(at h0) {paths}", f"(at h{length - 1})")
    return finding


def test_the_facts_that_hold_are_followed_to_the_gap():
    objects = "rose fern - plant sunny shady - bed t - tap"
    (finding,) = check(GARDEN, objects, "(wet sunny) (grows rose sunny) (grows fern shady)", "(fed fern)")
    assert finding.fix == (Atom("piped", ("t", "shady")),)
    assert Atom("wet", ("shady",)) in finding.atoms
    assert finding.message == f"{finding.reason}. Adding (piped t shady) to the initial state would help"
    assert json.loads(json.dumps(asdict(finding)))["fix"] == [["piped", ["t", "shady"]]]


def test_a_plant_is_not_moved_when_nothing_else_would_help():
    objects = "rose fern - plant sunny shady - bed"
    (finding,) = check(GARDEN, objects, "(wet sunny) (grows rose sunny) (grows fern shady)", "(fed fern)")
    assert not finding.fix and "(piped ?t shady)" in finding.message


@pytest.mark.parametrize(("length", "gap"), [(5, 2), (40, 3), (60, 45), (60, 58)])
def test_a_link_that_holds_only_the_other_way_is_the_gap(length, gap):
    finding = hike(length, [(gap, gap + 1)])
    assert finding.fix == (Atom("path", (f"h{gap}", f"h{gap + 1}")),)
    assert len(finding.message) < 400


def test_where_several_links_would_close_the_gap_none_is_advised():
    finding = hike(20, [(2, 3)], both_ways=False)
    assert finding.message.endswith("nothing provides (path h0 h3), (path h1 h3) or (path h2 h3)")
    assert not finding.fix


def test_a_missing_map_gets_no_short_cut():
    (finding,) = check(HIKE, "a b c - hut", "(at a)", "(at c)")[:1]
    assert Atom("path", ("?a", "?b")) in finding.atoms and not finding.fix


def test_an_object_is_not_advised_to_be_of_two_kinds():
    domain = """(define (domain d) (:predicates (saw ?x) (log ?x) (held ?x) (cut ?x))
      (:action cut :parameters (?s ?l) :precondition (and (saw ?s) (log ?l) (held ?s)) :effect (cut ?l))
      (:action drop :parameters (?x) :effect (not (held ?x))))"""
    (finding,) = check(domain, "s oak elm", "(saw s) (log oak) (log elm) (held elm) (held oak)", "(cut oak)")
    assert finding.fix == (Atom("held", ("s",)),)


def test_the_chain_runs_through_a_derived_predicate():
    domain = """(define (domain d) (:predicates (charged) (ready) (done)) (:derived (ready) (charged))
      (:action go :parameters () :precondition (ready) :effect (done)))"""
    assert check(domain, "", "", "(done)")[0].fix == (Atom("charged"),)


@pytest.mark.parametrize(
    ("values", "severity", "term"),
    [("(= (fee a b) 1)", "error", ("b", "c")), ("(= (fee a b) 1) (= (fee b c) 1)", "warning", ("a", "d"))],
)
def test_a_cost_with_no_value_is_named(values, severity, term):
    (finding,) = check(TOLL, "a b c d", f"(at a) (path a b) (path b c) (path a d) {values}", "(at c)")
    assert (finding.kind, finding.severity) == ("missing-cost", severity)
    assert [atom.args for atom in finding.atoms if atom.predicate == "fee"] == [term]


def test_what_no_action_can_move_need_not_stand_on_anything():
    domain = """(define (domain d) (:predicates (on ?x ?y) (top ?x) (lighter ?x ?y))
      (:action move :parameters (?x ?a ?b) :precondition (and (on ?x ?a) (top ?x) (top ?b) (lighter ?x ?b))
        :effect (and (on ?x ?b) (top ?a) (not (on ?x ?a)) (not (top ?b)))))"""
    weights = "(lighter s m) (lighter s left) (lighter s right) (lighter m left) (lighter m right)"
    init = f"(on m left) (top s) (top mid) (top right) (lighter s mid) (lighter m mid) {weights}"
    assert check(domain, "s m left mid right", f"{init} (on s m)", "(on m right)") == ()
    found = check(domain, "s m left mid right", f"{init} (top m)", "(on s right)")
    assert [f.atoms for f in found if f.kind == "missing"] == [(Atom("on", ("s", "?y")),)]


def test_an_object_off_the_map_is_spare_unless_the_examples_have_none():
    task = problem(HIKE, "a b ruin - hut", "(at a) (path a b)", "(at b)")
    example = problem(HIKE, "a b - hut", "(at a) (path a b)", "(at b)")
    assert nsplan.check(task) == nsplan.check(task, examples=[task]) == ()
    assert [finding.kind for finding in nsplan.check(task, examples=[example])] == ["idle-object"]


def test_a_place_that_the_goal_names_for_another_purpose_may_lack_what_others_have():
    domain = """(define (domain d) (:predicates (at ?p) (path ?a ?b) (ore ?p) (dug ?p) (seen ?p))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (path ?a ?b))
        :effect (and (at ?b) (seen ?b) (not (at ?a))))
      (:action dig :parameters (?p) :precondition (and (at ?p) (ore ?p))
        :effect (and (dug ?p) (not (ore ?p)))))"""
    init = "(at a) (path a b) (path b a) (ore a)"
    assert check(domain, "a b", init, "(seen b)") == ()
    assert "missing" in [finding.kind for finding in check(domain, "a b", init, "(dug b)")]


def test_a_check_that_runs_out_of_time_says_so():
    (finding,) = nsplan.check(problem(HIKE, "a b - hut", "(at a) (path a b)", "(at b)"), timeout=0)
    assert finding.kind == "timeout"
