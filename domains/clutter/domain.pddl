; One arm moves items among spots. What is in the way is not stated here: the world's feasibility check knows it.
(define (domain clutter)
  (:requirements :strips :typing)
  (:types item spot)
  (:predicates
    (at ?x - item ?s - spot)
    (free ?s - spot)
    (holding ?x - item)
    (arm-empty))

  (:action pick
    :parameters (?x - item ?s - spot)
    :precondition (and (at ?x ?s) (arm-empty))
    :effect (and (holding ?x) (free ?s) (not (at ?x ?s)) (not (arm-empty))))

  (:action put
    :parameters (?x - item ?s - spot)
    :precondition (and (holding ?x) (free ?s))
    :effect (and (at ?x ?s) (arm-empty) (not (holding ?x)) (not (free ?s)))))
