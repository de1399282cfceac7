import json

import pytest
from click.testing import CliRunner

import nsplan
from nsplan.analysis.checking.domain_checks import check_domain
from nsplan.cli import commands
from nsplan.pddl import parse_domain

POST = """(define (domain post) (:requirements :adl) (:types van parcel - thing place)
(:predicates (at ?t - thing ?p - place) (in ?x - parcel ?v - van) (open ?p - place))
(:action drive :parameters (?v - van ?a ?b - place)
 :precondition (and (at ?v ?a) (open ?b)) :effect (and (at ?v ?b) (not (at ?v ?a))))
(:action load :parameters (?x - parcel ?v - van ?p - place)
 :precondition (and (at ?x ?p) (at ?v ?p)) :effect (and (in ?x ?v) (not (at ?x ?p))))
(:action unload :parameters (?x - parcel ?v - van ?p - place)
 :precondition (and (in ?x ?v) (at ?v ?p)) :effect (and (at ?x ?p) (not (in ?x ?v)))))"""
CONTRADICTORY = POST.replace("(open ?b)", "(open ?b) (not (open ?b))")


def found(text):
    return [(f.severity, f.kind, f.line) for f in check_domain(parse_domain(text))]


def test_a_right_domain_has_no_finding():
    assert found(POST) == []
    assert nsplan.check("blocksworld") == ()


@pytest.mark.parametrize("condition", ["(not (open ?b))", "(= ?v ?a)", "(not (= ?a ?a))", "(open ?v)"])
def test_an_action_that_can_never_run_is_an_error(condition):
    assert found(POST.replace("(open ?b)", f"(open ?b) {condition}")) == [("error", "never-runs", 3)]


@pytest.mark.parametrize(
    ("old", "new", "kind", "line"),
    [
        ("(not (at ?v ?a))", "", "two-places", 3),
        ("(not (in ?x ?v))", "", "two-places", 7),
        ("(and (at ?v ?b) (not (at ?v ?a)))", "(at ?v ?a)", "no-effect", 3),
        ("?a ?b - place", "?a ?b ?c - place", "unused-parameter", 3),
        ("(:predicates", "(:predicates (sunny)", "unused-predicate", 2),
    ],
)
def test_a_slip_is_a_located_warning(old, new, kind, line):
    assert found(POST.replace(old, new)) == [("warning", kind, line)]


def test_a_position_that_nothing_deletes():
    only_drive = POST[: POST.index("(:action load")].replace("(not (at ?v ?a))", "") + ")"
    assert ("warning", "never-deleted", 3) in found(only_drive)


def test_a_durative_action_may_require_opposites_at_its_two_ends():
    text = """(define (domain oven) (:requirements :durative-actions :negative-preconditions)
    (:predicates (hot) (baked)) (:functions (time ?x))
    (:durative-action bake :parameters (?x) :duration (= ?duration (time ?x))
     :condition (and (at start (hot)) (at end (not (hot)))) :effect (at end (baked))))"""
    assert found(text) == []


def test_a_check_that_is_cut_short_says_so():
    assert [finding.kind for finding in nsplan.check(parse_domain(POST), timeout=0)] == ["timeout"]


@pytest.mark.parametrize(
    ("text", "status", "kinds"),
    [(POST, 0, []), (CONTRADICTORY, 1, ["never-runs"]), (POST[:-1], 2, ["syntax"])],
)
def test_the_command_checks_a_domain_alone(tmp_path, text, status, kinds):
    path = tmp_path / "post.pddl"
    path.write_text(text)
    result = CliRunner().invoke(commands, ["-q", "check", str(path), "--json"])
    assert result.exit_code == status
    assert [(f["kind"], f["file"]) for f in json.loads(result.stdout)] == [(k, str(path)) for k in kinds]
