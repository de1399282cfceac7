(define (domain courier)
  (:requirements :strips :typing)
  (:types room item)
  (:predicates (robot-in ?r - room) (door ?from ?to - room) (item-in ?i - item ?r - room) (carrying ?i - item))

  (:action go
    :parameters (?from ?to - room)
    :precondition (and (robot-in ?from) (door ?from ?to))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))

  (:action load
    :parameters (?i - item ?r - room)
    :precondition (and (robot-in ?r) (item-in ?i ?r))
    :effect (and (not (item-in ?i ?r)) (carrying ?i)))

  (:action unload
    :parameters (?i - item ?r - room)
    :precondition (and (robot-in ?r) (carrying ?i))
    :effect (and (not (carrying ?i)) (item-in ?i ?r))))
