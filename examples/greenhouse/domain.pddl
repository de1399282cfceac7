(define (domain greenhouse)
  (:requirements :typing)
  (:types plant bench)
  (:predicates (on ?p - plant ?b - bench) (holding ?p - plant) (hand-empty) (watered ?p - plant))
  (:action lift
    :parameters (?p - plant ?b - bench)
    :precondition (and (on ?p ?b) (hand-empty))
    :effect (and (holding ?p) (not (on ?p ?b)) (not (hand-empty))))
  (:action set-down
    :parameters (?p - plant ?b - bench)
    :precondition (holding ?p)
    :effect (and (on ?p ?b) (hand-empty) (not (holding ?p))))
  (:action water
    :parameters (?p - plant)
    :precondition (holding ?p)
    :effect (watered ?p)))
