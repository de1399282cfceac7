import pytest

import nsplan
from nsplan.errors import PDDLError, UnsupportedError
from nsplan.pddl import parse_domain
from nsplan.planners import Decompose, FastDownward, Kairos, Search

DOMAIN = """(define (domain office) (:types printer scanner valve) CONSTANTS
  (:predicates (printed ?p - printer) (scanned ?s - scanner))
  (:action print :parameters (?p - printer) :effect (printed ?p))
  (:action scan :parameters (?s - scanner) :effect (scanned ?s)))"""


def office(objects, constants="", **options):
    task = f"""(define (problem p) (:domain office) (:objects {objects}) (:init)
      (:goal (and (printed both) (forall (?s - scanner) (scanned ?s)))))"""
    return nsplan.parse(DOMAIN.replace("CONSTANTS", f"(:constants {constants})"), task, **options)


TWICE = [
    ("both - printer both - scanner", ""),
    ("both - scanner", "both - printer"),
    ("", "both - scanner both - printer"),
    ("both - valve both - scanner both - printer both - scanner", ""),
]


@pytest.mark.parametrize(
    "planner",
    [
        Search(),
        Decompose(),
        pytest.param(FastDownward(), marks=pytest.mark.needs("up_fast_downward")),
        pytest.param(Kairos(), marks=pytest.mark.needs("kairos")),
    ],
)
@pytest.mark.parametrize(("objects", "constants"), TWICE)
def test_an_object_of_two_types_is_of_both(planner, objects, constants):
    plan = nsplan.solve(office(objects, constants), planner, timeout=60).plan
    assert sorted(map(str, plan)) == ["(print both)", "(scan both)"]


@pytest.mark.parametrize(("objects", "constants"), TWICE)
def test_it_is_of_both_when_printed_and_read_again(objects, constants):
    problem = office(objects, constants)
    assert nsplan.parse(str(problem.domain), str(problem), strict=True) == problem


def test_its_printed_problem_fits_the_domains_own_file():
    problem = office(*TWICE[0])
    assert nsplan.parse(DOMAIN.replace("CONSTANTS", ""), str(problem)) == problem
    own, kind = parse_domain(DOMAIN.replace("CONSTANTS", "")), problem.objects["both"]
    assert own.fits(kind, ["printer"]) and own.fits(kind, ["scanner"]) and not own.fits(kind, ["valve"])
    assert "both types" in problem.warnings[0].message


def test_a_durative_action_knows_that_two_parameters_may_be_one_object():
    domain = """(define (domain d) (:types printer scanner) (:predicates (warm ?x) (done))
      (:durative-action copy :parameters (?p - printer ?s - scanner) :duration (= ?duration 1)
        :condition (at end (warm ?s)) :effect (and (at start (not (warm ?p))) (at end (done)))))"""
    task = "(define (problem p) (:domain d) (:objects m - printer m - scanner) (:init) (:goal (done)))"
    problem = nsplan.parse(domain, task)
    assert problem.domain.actions == parse_domain(str(problem.domain)).actions != parse_domain(domain).actions


@pytest.mark.parametrize("slip", ["vlave", "valves", "valv", "Scaner", "evlav"])
def test_a_near_miss_of_a_type_is_an_error(slip):
    with pytest.raises(PDDLError, match=f"unknown type '{slip}'"):
        office(f"both - printer v1 - {slip}")


def test_another_undeclared_type_is_tolerated():
    assert office("both - printer d1 - desk1 d2 - desk2").objects["d2"] == "desk2"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("(define (domain d) (:predicates (p)) (:action a :agent ?r :effect (p)))", "multi-agent"),
        ("(define (domain d) (:predicates (:private (p))))", "multi-agent"),
        ("(define (domain d) (:action a :vars (?x)))", "PDDL 1.2"),
        ("(define (domain d) (:modules (m conditionchecker f@lib.so)))", "semantic attachments"),
        ("(define (stream s) (:stream sample :outputs (?p)))", "PDDLStream"),
        ("(defdomain d ((:operator (!a) () () ())))", "SHOP"),
        ("domain lights {\n pvariables { on : { state-fluent, bool }; };\n}", "RDDL"),
        ("fluent boolean on;\naction flip() { [end] on := true; };", "ANML"),
        ("begin_version\n3\nend_version\n", "SAS"),
    ],
)
def test_another_language_is_named(text, name):
    with pytest.raises(UnsupportedError, match=name):
        parse_domain(text)


@pytest.mark.parametrize(
    ("init", "name"),
    [
        ("(or (p) (q))", "conformant"),
        ("(oneof (p) (q))", "conformant"),
        ("(at 1 (when (p) (q)))", "conditional"),
    ],
)
def test_an_initial_state_of_another_language_is_named(init, name):
    with pytest.raises(UnsupportedError, match=name):
        nsplan.parse(
            "(define (domain d) (:predicates (p) (q)))",
            f"(define (problem p) (:domain d) (:init {init}) (:goal (p)))",
        )


def test_a_comment_or_an_unused_requirement_names_no_language():
    with pytest.raises(PDDLError, match="unknown predicate") as caught:
        parse_domain(
            "(define (domain d) (:requirements :multi-agent) ; no :agent here\n(:action a :effect (p)))"
        )
    assert caught.type is PDDLError
