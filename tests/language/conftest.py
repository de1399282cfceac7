import pytest

from nsplan.pddl import parse_domain

HOUSE = """
(define (domain house) (:types room item robot)
  (:predicates (robot-in ?r - robot ?x - room) (item-in ?i - item ?x - room) (holding ?r - robot ?i - item)
               (hand-empty ?r - robot) (connected ?a ?b - room) (lit ?x - room) (fragile ?i - item))
  (:action go :parameters (?r - robot ?a ?b - room)
    :precondition (and (robot-in ?r ?a) (connected ?a ?b))
    :effect (and (not (robot-in ?r ?a)) (robot-in ?r ?b)))
  (:action light :parameters (?r - robot ?a - room) :precondition (robot-in ?r ?a) :effect (lit ?a))
  (:action grab :parameters (?r - robot ?i - item ?a - room)
    :precondition (and (robot-in ?r ?a) (item-in ?i ?a) (hand-empty ?r))
    :effect (and (holding ?r ?i) (not (item-in ?i ?a)) (not (hand-empty ?r))))
  (:action drop :parameters (?r - robot ?i - item ?a - room)
    :precondition (and (robot-in ?r ?a) (holding ?r ?i))
    :effect (and (item-in ?i ?a) (hand-empty ?r) (not (holding ?r ?i)))))
"""


@pytest.fixture
def house():
    """A user's bare domain: no phrases and no example."""
    return parse_domain(HOUSE)
