; A one-armed mobile robot fetches drinks and snacks for one person.
(define (domain kitchen)
  (:requirements :typing :derived-predicates :existential-preconditions)
  (:types place drawer item - object
          drink snack - item)
  (:predicates
    (robot-at ?p - place)
    (person-at ?p - place)
    (drawer-at ?d - drawer ?p - place)
    (open ?d - drawer)
    (closed ?d - drawer)
    (on ?i - item ?p - place)
    (in ?i - item ?d - drawer)
    (holding ?i - item)
    (hand-empty)
    (delivered ?i - item)
    (drink-served)
    (snack-served))

  (:derived (drink-served) (exists (?i - drink) (delivered ?i)))
  (:derived (snack-served) (exists (?i - snack) (delivered ?i)))

  (:action go
    :parameters (?from ?to - place)
    :precondition (and (robot-at ?from) (not (= ?from ?to)))
    :effect (and (not (robot-at ?from)) (robot-at ?to)))

  (:action pick-up
    :parameters (?i - item ?p - place)
    :precondition (and (robot-at ?p) (on ?i ?p) (hand-empty))
    :effect (and (holding ?i) (not (on ?i ?p)) (not (hand-empty))))

  (:action put-down
    :parameters (?i - item ?p - place)
    :precondition (and (robot-at ?p) (holding ?i))
    :effect (and (on ?i ?p) (hand-empty) (not (holding ?i))))

  (:action open-drawer
    :parameters (?d - drawer ?p - place)
    :precondition (and (robot-at ?p) (drawer-at ?d ?p) (closed ?d) (hand-empty))
    :effect (and (open ?d) (not (closed ?d))))

  (:action close-drawer
    :parameters (?d - drawer ?p - place)
    :precondition (and (robot-at ?p) (drawer-at ?d ?p) (open ?d) (hand-empty))
    :effect (and (closed ?d) (not (open ?d))))

  (:action take-out
    :parameters (?i - item ?d - drawer ?p - place)
    :precondition (and (robot-at ?p) (drawer-at ?d ?p) (open ?d) (in ?i ?d) (hand-empty))
    :effect (and (holding ?i) (not (in ?i ?d)) (not (hand-empty))))

  (:action put-away
    :parameters (?i - item ?d - drawer ?p - place)
    :precondition (and (robot-at ?p) (drawer-at ?d ?p) (open ?d) (holding ?i))
    :effect (and (in ?i ?d) (hand-empty) (not (holding ?i))))

  (:action hand-over
    :parameters (?i - item ?p - place)
    :precondition (and (robot-at ?p) (person-at ?p) (holding ?i))
    :effect (and (delivered ?i) (hand-empty) (not (holding ?i)))))
