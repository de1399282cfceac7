; One arm moves blocks, one at a time. Each position on the table holds one stack.
(define (domain blocksworld-new)
  (:requirements :strips :typing)
  (:types block position)
  (:predicates
    (on ?x - block ?y - block)
    (on-table ?x - block ?t - position)
    (clear ?x - block)
    (clear-table ?t - position)
    (holding ?x - block)
    (arm-empty))

  (:action pickup
    :parameters (?x - block ?t - position)
    :precondition (and (on-table ?x ?t) (clear ?x) (arm-empty))
    :effect (and (holding ?x) (clear-table ?t) (not (on-table ?x ?t)) (not (clear ?x)) (not (arm-empty))))

  (:action putdown
    :parameters (?x - block ?t - position)
    :precondition (and (holding ?x) (clear-table ?t))
    :effect (and (on-table ?x ?t) (clear ?x) (arm-empty) (not (holding ?x)) (not (clear-table ?t))))

  (:action stack
    :parameters (?x - block ?y - block)
    :precondition (and (holding ?x) (clear ?y))
    :effect (and (on ?x ?y) (clear ?x) (arm-empty) (not (holding ?x)) (not (clear ?y))))

  (:action unstack
    :parameters (?x - block ?y - block)
    :precondition (and (on ?x ?y) (clear ?x) (arm-empty))
    :effect (and (holding ?x) (clear ?y) (not (on ?x ?y)) (not (clear ?x)) (not (arm-empty)))))
