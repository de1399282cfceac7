import nsplan
from nsplan.analysis.structure.completion import complete
from nsplan.analysis.structure.regularities import Regularities
from nsplan.analysis.structure.roles import Roles
from nsplan.pddl import Atom

BLOCKS = nsplan.domains.open_domain("blocksworld").domain
UNTYPED = nsplan.pddl.parse_domain("""(define (domain toys)
  (:predicates (ball ?b) (room ?r) (at ?b ?r) (door ?a ?b))
  (:action roll :parameters (?b ?x ?y)
    :precondition (and (ball ?b) (room ?x) (room ?y) (at ?b ?x) (door ?x ?y))
    :effect (and (at ?b ?y) (not (at ?b ?x)))))""")


def problem(domain, objects, init):
    return nsplan.parse(domain, f"(define (problem p) (:objects {objects}) (:init {init}) (:goal (and)))")


def added(task, examples=(), denied=()):
    return {str(atom) for atom in complete(task, Regularities(task.domain, examples), denied)}


def test_what_people_leave_unsaid_about_a_tower_is_filled_in():
    tower = problem(BLOCKS, "a b - block", "(on a b)")
    assert added(tower) == {"(clear a)", "(on-table b)", "(arm-empty)"}
    assert "(clear a)" not in added(tower, denied=[Atom("clear", ("a",))])


def test_a_symmetric_relation_is_mirrored_but_an_open_choice_is_not_guessed():
    task = problem(UNTYPED, "b x y", "(ball b) (room x) (room y) (door x y)")
    example = problem(UNTYPED, "b x y", "(ball b) (room x) (room y) (door x y) (door y x) (at b x)")
    assert added(task) == set()
    assert added(task, [example]) == {"(door y x)"}


def test_roles_tell_kinds_apart_without_types():
    ball, room = ("object", "ball"), ("object", "room")
    assert Roles(UNTYPED).fits("at", [ball, room])
    assert not Roles(UNTYPED).fits("at", [room, ball])
