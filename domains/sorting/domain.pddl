; An arm sorts fruit and bottles from a table onto plates.
(define (domain sorting)
  (:requirements :typing)
  (:types item plate - object
          fruit bottle - item)
  (:predicates
    (on-table ?i - item)
    (on-plate ?i - item ?p - plate)
    (holding ?i - item)
    (arm-empty))

  (:action pick-up
    :parameters (?i - item)
    :precondition (and (on-table ?i) (arm-empty))
    :effect (and (holding ?i) (not (on-table ?i)) (not (arm-empty))))

  (:action place
    :parameters (?i - item ?p - plate)
    :precondition (holding ?i)
    :effect (and (on-plate ?i ?p) (arm-empty) (not (holding ?i))))

  (:action take-back
    :parameters (?i - item ?p - plate)
    :precondition (and (on-plate ?i ?p) (arm-empty))
    :effect (and (holding ?i) (not (on-plate ?i ?p)) (not (arm-empty)))))
