from itertools import pairwise

import pytest

import nsplan
from nsplan.analysis.checking import unreachable
from nsplan.budget import OutOfTime
from nsplan.errors import InputError

BLOCKS = (nsplan.domains.locate("blocksworld") / "domain.pddl").read_text()
TOWER = "(on a b) (on-table b) (on-table c) (clear a) (clear c) (arm-empty)"
POST = """(define (domain post) (:types town van stamp)
  (:predicates (road ?from ?to - town) (at ?v - van ?t - town) (fuelled ?v - van) (served ?t - town)
               (ferry ?v - van ?t - town) (stranded ?v - van))
  (:action drive :parameters (?v - van ?a ?b - town)
    :precondition (and (at ?v ?a) (road ?a ?b) (fuelled ?v)) :effect (and (at ?v ?b) (not (at ?v ?a))))
  (:action serve :parameters (?v - van ?t - town) :precondition (at ?v ?t) :effect (served ?t)))"""
ROADS = "(at v x) (fuelled v) (road x y) (road y z)"


def blocks(init=TOWER, goal="(on b c)", objects="a b c - block"):
    text = f"(define (problem p) (:domain blocksworld)\n(:objects {objects})\n(:init {init})\n(:goal {goal}))"
    return nsplan.parse(BLOCKS, text)


def post(init=ROADS, goal="(served z)", objects="x y z - town v - van"):
    return nsplan.parse(POST, f"(define (problem p) (:objects {objects}) (:init {init}) (:goal {goal}))")


def only(problem, kind, examples=()):
    (finding,) = [found for found in nsplan.check(problem, examples=examples) if found.kind == kind]
    return finding


@pytest.mark.parametrize(
    "problem",
    [
        blocks(),
        blocks("(holding a) (on b c) (on-table c) (clear b)", "(on a b)"),
        post(),
        post(objects="x y z - town v - van s - stamp"),
    ],
)
def test_a_sound_problem_has_no_finding(problem):
    assert nsplan.check(problem) == ()


@pytest.mark.parametrize(
    ("problem", "kind", "place", "words"),
    [
        (blocks(f"{TOWER} (on-table a)"), "conflict", (3, 75), "(on a b) and (on-table a) cannot be true"),
        (blocks(TOWER.replace("(arm-empty)", "")), "missing", (3, 1), "lacks (arm-empty) or (holding ?x)"),
        (blocks(TOWER.replace("(on-table c)", "")), "missing", (2, 15), "(on c ?y) or (on-table c)"),
        (blocks("(on a b) (on b a) (on-table c) (clear c) (arm-empty)"), "cycle", (3, 17), "(on b a)"),
        (blocks(goal="(and (on a b) (on b c) (on c a))"), "cycle", (4, 22), "a cycle in the goal"),
        (blocks(goal="(and (on a c) (on b c))"), "contradiction", (4, 13), "(on a c) and (on b c)"),
        (blocks(goal="(and (on b c) (not (on b c)))"), "contradiction", (4, 13), "(not (on b c))"),
        (blocks(goal="(and)"), "empty-goal", (4, 1), "empty"),
        (blocks(goal="(on a b)"), "goal-already-true", (4, 1), "already true"),
        (blocks(objects="a b c D - block"), "idle-object", (2, 17), "'D' appears in no fact"),
        (blocks(objects="a b c - block d"), "idle-object", (2, 25), "'d' appears in no fact"),
    ],
)
def test_a_fault_is_found_and_placed_from_the_domain_alone(problem, kind, place, words):
    finding = only(problem, kind)
    assert str(finding).startswith(f"<problem>:{place[0]}:{place[1]}: ")
    assert words in finding.message


def test_an_example_turns_a_suspicion_into_an_error():
    problem = blocks(f"{TOWER} (on-table a)")
    assert only(problem, "conflict").severity == "warning"
    assert only(problem, "conflict", [blocks()]).severity == "error"


def test_an_example_can_also_excuse():
    problem = blocks(f"{TOWER} (on-table a)")
    assert nsplan.check(problem, examples=[problem]) == ()


def test_symmetry_is_learnt_from_examples():
    example = post(f"{ROADS} (road y x) (road z y)")
    assert "(road y z) lacks (road z y)" in only(post(f"{ROADS} (road y x)"), "asymmetric", [example]).message


def test_an_object_that_a_fixed_fact_sets_apart_may_lack_what_the_others_have():
    objects = "x y z - town v w - van"
    assert "(at w ?t)" in only(post(f"{ROADS} (fuelled w)", objects=objects), "missing").message
    assert nsplan.check(post(f"{ROADS} (fuelled w) (ferry w x)", objects=objects)) == ()


def test_a_cell_of_a_map_may_be_a_wall_unless_the_goal_or_an_example_says_otherwise():
    maze = """(define (domain maze) (:predicates (at ?c) (free ?c) (next ?a ?b))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b) (free ?b))
        :effect (and (at ?b) (free ?a) (not (at ?a)) (not (free ?b)))))"""

    def task(more, goal):
        init = f"(at x) (free y) (next x y) (next y z) {more}"
        return nsplan.parse(maze, f"(define (problem p) (:objects x y z) (:init {init}) (:goal {goal}))")

    assert nsplan.check(task("", "(at y)")) == ()
    assert "(free z)" in only(task("", "(at z)"), "missing").message
    assert "(free z)" in only(task("", "(at y)"), "missing", [task("(free z)", "(at z)")]).message
    assert "(at x) and (at z)" in only(task("(at z)", "(at y)"), "conflict").message


def test_the_chain_leads_from_the_goal_to_the_smallest_addition():
    finding = only(post(ROADS.replace("(fuelled v)", "")), "unreachable")
    assert (finding.severity, finding.message) == (
        "error",
        "the goal (served z) cannot be reached: serve needs (at ?v z); drive needs (at ?v y); "
        "drive needs (fuelled v); nothing provides (fuelled v). "
        "Adding (fuelled v) to the initial state would help",
    )


def test_the_cause_is_found_under_a_tall_tower():
    names = [f"b{number}" for number in range(20)]
    tower = " ".join(f"(on {above} {below})" for above, below in pairwise(names))
    problem = blocks(f"(clear b0) {tower} (on-table b19)", "(on b19 b0)", f"{' '.join(names)} - block")
    assert "Adding (arm-empty) to" in only(problem, "unreachable").message


def test_a_relation_that_is_left_out_is_named_without_a_false_short_cut():
    message = only(post("(at v x) (fuelled v)", "(and (served y) (served z))"), "unreachable").message
    assert message.endswith("The initial state has no (road ?from ?to) fact at all")


@pytest.mark.parametrize("goal", ["(stranded v)", "(not (road x y))"])
def test_a_goal_that_no_action_touches(goal):
    assert f"the goal {goal} cannot be reached" in only(post(goal=goal), "unreachable").message


def test_the_reason_survives_when_the_mended_task_is_too_large_to_try(monkeypatch):
    monkeypatch.setattr(unreachable, "_MAX_ACTIONS", 2)
    assert "nothing provides (arm-empty)" in only(blocks(TOWER[:-11]), "unreachable").message


def test_the_proof_survives_when_time_runs_out_for_the_reason(monkeypatch):
    def expire(*args):
        raise OutOfTime

    monkeypatch.setattr(unreachable.CauseTracer, "cause", expire)
    assert only(blocks(TOWER[:-11]), "unreachable").message == "the goal (on b c) cannot be reached"


def test_many_faults_of_one_kind_are_counted_instead_of_listed():
    spare = " ".join(f"s{number}" for number in range(25))
    findings = [f for f in nsplan.check(blocks(objects=f"a b c {spare} - block")) if f.kind == "idle-object"]
    assert len(findings) == 10
    assert findings[-1].message.endswith("(and 15 more like this)")


@pytest.mark.parametrize(
    ("problem", "examples"), [("p.pddl", ()), (blocks(), ["p.pddl"]), (blocks(), [post()])]
)
def test_wrong_arguments_are_refused(problem, examples):
    with pytest.raises(InputError, match="expected"):
        nsplan.check(problem, examples=examples)
