(define (domain post)
  (:requirements :strips :typing)
  (:types van box place)
  (:predicates (parked ?v - van ?p - place) (at ?b - box ?p - place) (aboard ?b - box ?v - van))
  (:action drive
    :parameters (?v - van ?from ?to - place)
    :precondition (parked ?v ?from)
    :effect (and (not (parked ?v ?from)) (parked ?v ?to)))
  (:action load
    :parameters (?b - box ?v - van ?p - place)
    :precondition (and (at ?b ?p) (parked ?v ?p))
    :effect (and (not (at ?b ?p)) (aboard ?b ?v)))
  (:action unload
    :parameters (?b - box ?v - van ?p - place)
    :precondition (and (aboard ?b ?v) (parked ?v ?p))
    :effect (and (not (aboard ?b ?v)) (at ?b ?p))))
