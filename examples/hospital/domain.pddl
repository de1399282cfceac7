(define (domain hospital)
  (:requirements :typing :durative-actions :numeric-fluents :negative-preconditions :constraints)
  (:types room item)
  (:predicates (robot-in ?r - room) (corridor ?from ?to - room) (has-charger ?r - room)
               (item-in ?i - item ?r - room) (carrying ?i - item))
  (:functions (battery) (distance ?from ?to - room))

  (:durative-action drive
    :parameters (?from ?to - room)
    :duration (= ?duration (distance ?from ?to))
    :condition (and (at start (robot-in ?from)) (over all (corridor ?from ?to))
                    (at start (>= (battery) (* 2 (distance ?from ?to)))))
    :effect (and (at start (not (robot-in ?from))) (at end (robot-in ?to))
                 (at end (decrease (battery) (* 2 (distance ?from ?to))))))

  (:durative-action load
    :parameters (?i - item ?r - room)
    :duration (= ?duration 1)
    :condition (and (at start (item-in ?i ?r)) (over all (robot-in ?r)))
    :effect (and (at start (not (item-in ?i ?r))) (at end (carrying ?i))))

  (:durative-action unload
    :parameters (?i - item ?r - room)
    :duration (= ?duration 1)
    :condition (and (at start (carrying ?i)) (over all (robot-in ?r)))
    :effect (and (at start (not (carrying ?i))) (at end (item-in ?i ?r))))

  (:durative-action charge
    :parameters (?r - room)
    :duration (= ?duration 8)
    :condition (and (at start (has-charger ?r)) (over all (robot-in ?r)))
    :effect (at end (assign (battery) 100))))
