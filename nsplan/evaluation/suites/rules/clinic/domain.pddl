(define (domain clinic)
  (:requirements :strips :typing :durative-actions :numeric-fluents)
  (:types place item sample)
  (:predicates
    (in ?p - place) ; the robot is in this place
    (idle) ; the robot is not busy
    (link ?a ?b - place) ; the robot can go straight from a to b
    (at ?i - item ?p - place) ; the item lies in this place
    (holding ?i - item) ; the robot carries the item
    (has-analyser ?p - place) ; samples can be tested here
    (has-charger ?p - place) ; the robot can charge here
    (waiting ?s - sample) ; the sample is at the analyser, not yet tested
    (tested ?s - sample) ; the sample has been tested, by either method
    (rapid-tested ?s - sample) ; the sample was tested by the rapid method
    (disinfected ?p - place) ; this place has been disinfected
  )
  (:functions
    (travel-time ?a ?b - place) ; minutes to go from a to b
    (travel-drain ?a ?b - place) ; battery units to go from a to b
    (battery) ; battery units left, at most 60
    (energy-used) ; battery units spent so far
    (tips) ; pipette tips left in stock
  )
  (:durative-action go :parameters (?a ?b - place)
    :duration (= ?duration (travel-time ?a ?b))
    :condition (and (at start (idle)) (at start (in ?a)) (at start (link ?a ?b)) (at start (>= (battery) (travel-drain ?a ?b))))
    :effect (and (at start (not (idle))) (at start (not (in ?a))) (at end (in ?b)) (at end (idle))
      (at start (decrease (battery) (travel-drain ?a ?b))) (at start (increase (energy-used) (travel-drain ?a ?b)))))
  (:durative-action pick-up :parameters (?i - item ?p - place)
    :duration (= ?duration 1)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (at ?i ?p)))
    :effect (and (at start (not (idle))) (at start (not (at ?i ?p))) (at end (holding ?i)) (at end (idle))))
  (:durative-action put-down :parameters (?i - item ?p - place)
    :duration (= ?duration 1)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (holding ?i)))
    :effect (and (at start (not (idle))) (at start (not (holding ?i))) (at end (at ?i ?p)) (at end (idle))))
  (:durative-action rapid-test :parameters (?s - sample ?p - place)
    :duration (= ?duration 2)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (has-analyser ?p)) (at start (waiting ?s)) (at start (>= (tips) 4)))
    :effect (and (at start (not (idle))) (at start (not (waiting ?s))) (at start (decrease (tips) 4))
      (at end (tested ?s)) (at end (rapid-tested ?s)) (at end (idle))))
  (:durative-action slow-test :parameters (?s - sample ?p - place)
    :duration (= ?duration 9)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (has-analyser ?p)) (at start (waiting ?s)) (at start (>= (tips) 1)))
    :effect (and (at start (not (idle))) (at start (not (waiting ?s))) (at start (decrease (tips) 1))
      (at end (tested ?s)) (at end (idle))))
  (:durative-action charge :parameters (?p - place)
    :duration (= ?duration 10)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (has-charger ?p)) (at start (<= (battery) 50)))
    :effect (and (at start (not (idle))) (at end (increase (battery) 10)) (at end (idle))))
  (:durative-action disinfect :parameters (?p - place)
    :duration (= ?duration 5)
    :condition (and (at start (idle)) (at start (in ?p)) (at start (>= (battery) 3)))
    :effect (and (at start (not (idle))) (at start (decrease (battery) 3)) (at start (increase (energy-used) 3))
      (at end (disinfected ?p)) (at end (idle)))))
