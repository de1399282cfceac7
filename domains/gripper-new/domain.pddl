; Robots carry balls between rooms, one ball in each gripper. Every room is next to every other.
(define (domain gripper-new)
  (:requirements :strips :typing)
  (:types robot gripper room ball)
  (:predicates
    (at-robby ?r - robot ?room - room)
    (at ?b - ball ?room - room)
    (free ?r - robot ?g - gripper)
    (carry ?r - robot ?b - ball ?g - gripper))

  (:action move
    :parameters (?r - robot ?from - room ?to - room)
    :precondition (at-robby ?r ?from)
    :effect (and (at-robby ?r ?to) (not (at-robby ?r ?from))))

  (:action pick
    :parameters (?r - robot ?b - ball ?room - room ?g - gripper)
    :precondition (and (at-robby ?r ?room) (at ?b ?room) (free ?r ?g))
    :effect (and (carry ?r ?b ?g) (not (at ?b ?room)) (not (free ?r ?g))))

  (:action drop
    :parameters (?r - robot ?b - ball ?room - room ?g - gripper)
    :precondition (and (at-robby ?r ?room) (carry ?r ?b ?g))
    :effect (and (at ?b ?room) (free ?r ?g) (not (carry ?r ?b ?g)))))
