; Each plate is dosed, incubated and read. Times are in minutes.
(define (domain lab)
  (:requirements :typing :durative-actions :numeric-fluents)
  (:types plate)
  (:predicates (fresh ?p - plate) (dosed ?p - plate) (grown ?p - plate) (measured ?p - plate)
               (arm-free) (reader-free))
  (:functions (tips) (free-shelves))

  ; The one arm doses a plate, and throws the tip away.
  (:durative-action dose
    :parameters (?p - plate)
    :duration (= ?duration 1)
    :condition (and (at start (fresh ?p)) (at start (arm-free)) (at start (>= (tips) 1)))
    :effect (and (at start (not (arm-free))) (at start (decrease (tips) 1))
                 (at end (arm-free)) (at end (not (fresh ?p))) (at end (dosed ?p))))

  ; The incubator takes as many plates as it has shelves.
  (:durative-action incubate
    :parameters (?p - plate)
    :duration (= ?duration 5)
    :condition (and (at start (dosed ?p)) (at start (>= (free-shelves) 1)))
    :effect (and (at start (decrease (free-shelves) 1))
                 (at end (increase (free-shelves) 1)) (at end (not (dosed ?p))) (at end (grown ?p))))

  ; The reader takes one plate at a time.
  (:durative-action read
    :parameters (?p - plate)
    :duration (= ?duration 2)
    :condition (and (at start (grown ?p)) (at start (reader-free)))
    :effect (and (at start (not (reader-free)))
                 (at end (reader-free)) (at end (not (grown ?p))) (at end (measured ?p)))))
