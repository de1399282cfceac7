(define (domain hotel)
  (:requirements :typing :negative-preconditions :disjunctive-preconditions :existential-preconditions :constraints)
  (:types room door item)
  (:predicates
    (robot-in ?r - room)                   ; the robot is in the room
    (passage ?from ?to - room)             ; a way with no door leads from one room to the other
    (doorway ?d - door ?from ?to - room)   ; the door leads from one room to the other
    (is-open ?d - door)                    ; the door is open
    (item-in ?i - item ?r - room)          ; the item has been left in the room
    (carrying ?i - item))                  ; the item is on the robot, which can carry several
  (:action walk :parameters (?from ?to - room)
    :precondition (and (robot-in ?from) (passage ?from ?to))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))
  (:action open-door :parameters (?d - door ?from ?to - room)
    :precondition (and (robot-in ?from) (doorway ?d ?from ?to) (not (is-open ?d)))
    :effect (is-open ?d))
  (:action go-through :parameters (?d - door ?from ?to - room)
    :precondition (and (robot-in ?from) (doorway ?d ?from ?to) (is-open ?d))
    :effect (and (not (robot-in ?from)) (robot-in ?to)))
  (:action pick-up :parameters (?i - item ?r - room)
    :precondition (and (robot-in ?r) (item-in ?i ?r))
    :effect (and (not (item-in ?i ?r)) (carrying ?i)))
  (:action put-down :parameters (?i - item ?r - room)
    :precondition (and (robot-in ?r) (carrying ?i))
    :effect (and (not (carrying ?i)) (item-in ?i ?r))))
