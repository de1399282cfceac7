; Robots carry one parcel at a time. Driving takes time and drains the battery; a charger fills it.
(define (domain delivery)
  (:requirements :typing :durative-actions :numeric-fluents)
  (:types robot parcel place)
  (:predicates
    (robot-at ?r - robot ?p - place)
    (parcel-at ?x - parcel ?p - place)
    (carrying ?r - robot ?x - parcel)
    (empty ?r - robot)
    (charger ?p - place))
  (:functions
    (distance ?from ?to - place)
    (speed ?r - robot)
    (battery ?r - robot)
    (capacity ?r - robot))

  (:durative-action drive
    :parameters (?r - robot ?from ?to - place)
    :duration (= ?duration (/ (distance ?from ?to) (speed ?r)))
    :condition (and (at start (robot-at ?r ?from)) (at start (>= (battery ?r) (distance ?from ?to))))
    :effect (and (at start (not (robot-at ?r ?from))) (at end (robot-at ?r ?to))
                 (at start (decrease (battery ?r) (distance ?from ?to)))))

  (:durative-action load
    :parameters (?r - robot ?x - parcel ?p - place)
    :duration (= ?duration 2)
    :condition (and (at start (parcel-at ?x ?p)) (at start (empty ?r)) (over all (robot-at ?r ?p)))
    :effect (and (at start (not (parcel-at ?x ?p))) (at start (not (empty ?r))) (at end (carrying ?r ?x))))

  (:durative-action unload
    :parameters (?r - robot ?x - parcel ?p - place)
    :duration (= ?duration 2)
    :condition (and (at start (carrying ?r ?x)) (over all (robot-at ?r ?p)))
    :effect (and (at start (not (carrying ?r ?x))) (at end (parcel-at ?x ?p)) (at end (empty ?r))))

  (:durative-action recharge
    :parameters (?r - robot ?p - place)
    :duration (= ?duration (+ 1 (/ (- (capacity ?r) (battery ?r)) 10)))
    :condition (and (at start (charger ?p)) (over all (robot-at ?r ?p)))
    :effect (at end (assign (battery ?r) (capacity ?r)))))
