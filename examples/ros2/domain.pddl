(define (domain patrol)
  (:requirements :typing :negative-preconditions :conditional-effects :equality)
  (:types place)
  (:predicates (robot-at ?p - place) (photographed ?p - place))

  ; It starts from anywhere, since a drive that is aborted or cancelled ends between places.
  (:action go
    :parameters (?to - place)
    :precondition (not (robot-at ?to))
    :effect (and (robot-at ?to) (forall (?p - place) (when (not (= ?p ?to)) (not (robot-at ?p))))))

  (:action photograph
    :parameters (?p - place)
    :precondition (robot-at ?p)
    :effect (photographed ?p)))
