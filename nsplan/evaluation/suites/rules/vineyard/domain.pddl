(define (domain vineyard)
  (:requirements :strips :typing :negative-preconditions :numeric-fluents)
  (:types place)
  (:predicates
    (tractor-at ?p - place) ; the tractor is here
    (track ?a ?b - place) ; the tractor can drive straight from a to b
    (has-vines ?p - place) ; vines grow here
    (hose-laid ?p - place) ; a drip hose is laid here
    (watered ?p - place) ; the vines here are watered, by either method
    (sprinkled ?p - place) ; the sprinkler was used here
    (crates-out ?p - place) ; crates are set out here for hand picking
    (harvested ?p - place) ; the grapes here are picked, by either method
    (machine-picked ?p - place) ; the harvesting machine was used here
    (mown ?p - place) ; the grass here is mown
  )
  (:functions
    (fuel) ; litres of diesel left in the tractor
    (water) ; barrels of water left in the tank
    (grapes) ; crates of grapes picked so far
    (fuel-needed ?a ?b - place) ; litres to drive from a to b
    (hand-yield ?p - place) ; crates got here by hand
    (machine-yield ?p - place) ; crates got here by machine
  )
  (:action drive :parameters (?a ?b - place)
    :precondition (and (tractor-at ?a) (track ?a ?b) (>= (fuel) (fuel-needed ?a ?b)))
    :effect (and (not (tractor-at ?a)) (tractor-at ?b) (decrease (fuel) (fuel-needed ?a ?b))))
  (:action sprinkle :parameters (?p - place)
    :precondition (and (tractor-at ?p) (has-vines ?p) (not (watered ?p)) (>= (water) 6))
    :effect (and (watered ?p) (sprinkled ?p) (decrease (water) 6)))
  (:action lay-hose :parameters (?p - place)
    :precondition (and (tractor-at ?p) (has-vines ?p))
    :effect (hose-laid ?p))
  (:action drip :parameters (?p - place)
    :precondition (and (tractor-at ?p) (hose-laid ?p) (not (watered ?p)) (>= (water) 2))
    :effect (and (watered ?p) (decrease (water) 2)))
  (:action machine-pick :parameters (?p - place)
    :precondition (and (tractor-at ?p) (has-vines ?p) (not (harvested ?p)) (>= (fuel) 3))
    :effect (and (harvested ?p) (machine-picked ?p) (decrease (fuel) 3) (increase (grapes) (machine-yield ?p))))
  (:action set-out-crates :parameters (?p - place)
    :precondition (and (tractor-at ?p) (has-vines ?p))
    :effect (crates-out ?p))
  (:action hand-pick :parameters (?p - place)
    :precondition (and (tractor-at ?p) (crates-out ?p) (not (harvested ?p)))
    :effect (and (harvested ?p) (increase (grapes) (hand-yield ?p))))
  (:action mow :parameters (?p - place)
    :precondition (and (tractor-at ?p) (not (mown ?p)) (>= (fuel) 8))
    :effect (and (mown ?p) (decrease (fuel) 8))))
