"""Small tasks that several test files share."""

from nsplan.pddl import parse

DOMAIN = """(define (domain Depot)
  (:requirements :adl :action-costs)
  (:types crate barrel - load room load)
  (:constants Dock - room)
  (:predicates (here ?r - room) (in ?l - load ?r - room) (aboard ?l - load) (lit ?r - room)
               (door ?a ?b - room) (sealed ?l - load) (alarm))
  (:functions (total-cost) - number (distance ?a ?b - room) - number)
  (:action Drive :parameters (?a ?b - room)
    :precondition (and (here ?a) (not (= ?a ?b)) (or (door ?a ?b) (door ?b ?a)))
    :effect (and (here ?b) (not (here ?a)) (increase (total-cost) (distance ?a ?b))
      (forall (?l - load) (when (aboard ?l) (and (in ?l ?b) (not (in ?l ?a)))))))
  (:action lift :parameters (?l - load ?r - room)
    :precondition (and (here ?r) (in ?l ?r) (not (aboard ?l)) (imply (alarm) (lit ?r)))
    :effect (and (aboard ?l) (when (not (sealed ?l)) (alarm)) (increase (total-cost) 2)))
  (:action unload :parameters ()
    :precondition (exists (?l - load) (aboard ?l))
    :effect (and (forall (?l - load) (not (aboard ?l))) (increase (total-cost) 1)))
  (:action toggle :parameters (?r - room) :precondition (here ?r)
    :effect (and (when (lit ?r) (not (lit ?r))) (when (not (lit ?r)) (lit ?r)) (increase (total-cost) 1)))
  (:action seal :parameters (?c - crate)
    :precondition (and (in ?c Dock) (forall (?b - barrel) (or (not (in ?b Dock)) (aboard ?b))))
    :effect (and (sealed ?c) (not (alarm)) (increase (total-cost) 3))))
"""
PROBLEM = """(define (problem one) (:domain Depot)
  (:objects Hall yard - room c1 c2 - crate keg - barrel)
  (:init (here Dock) (in c1 Hall) (in c2 Dock) (in keg yard) (sealed keg) (door Dock Hall) (door Hall yard)
    (= (total-cost) 0) (= (distance Dock Hall) 4) (= (distance Hall Dock) 5)
    (= (distance Hall yard) 6) (= (distance yard Hall) 7))
  (:goal (and (in c1 Dock) (forall (?c - crate) (sealed ?c))))
  (:metric minimize (total-cost)))
"""
PLAN = "(Drive Dock Hall)\n(lift c1 Hall)\n(Drive Hall Dock)\n(seal c1)\n(seal c2)\n"


def tiny(actions="", init="", goal="(and)", objects="a b c - t", types="t u"):
    """A task over the predicates (p ?x), (q ?x), (r ?x ?y), (d ?x), (e ?x) and (g)."""
    predicates = "(p ?x) (q ?x) (r ?x ?y) (d ?x) (e ?x) (g)"
    return parse(
        f"(define (domain d) (:types {types}) (:predicates {predicates}) {actions})",
        f"(define (problem p) (:domain d) (:objects {objects}) (:init {init}) (:goal {goal}))",
    )
