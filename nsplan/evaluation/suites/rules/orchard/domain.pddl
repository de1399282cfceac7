; Durations are in minutes.
(define (domain orchard)
  (:requirements :typing :durative-actions :numeric-fluents :constraints)
  (:types place cargo)
  (:predicates
    (robot-at ?p - place)              ; the robot is at the place
    (track ?from ?to - place)          ; a track leads from one place to the other
    (has-charger ?p - place)           ; the robot can charge at the place
    (cargo-at ?c - cargo ?p - place)   ; the cargo is on the ground at the place
    (loaded ?c - cargo))               ; the cargo is on the robot, which can carry several
  (:functions
    (battery)                          ; the charge left, in percent
    (drive-time ?from ?to - place))    ; minutes to drive the track; each uses 2 percent of battery
  (:durative-action drive :parameters (?from ?to - place)
    :duration (= ?duration (drive-time ?from ?to))
    :condition (and (at start (robot-at ?from)) (over all (track ?from ?to))
                    (at start (>= (battery) (* 2 (drive-time ?from ?to)))))
    :effect (and (at start (not (robot-at ?from))) (at end (robot-at ?to))
                 (at end (decrease (battery) (* 2 (drive-time ?from ?to))))))
  (:durative-action load :parameters (?c - cargo ?p - place)
    :duration (= ?duration 1)
    :condition (and (at start (cargo-at ?c ?p)) (over all (robot-at ?p)))
    :effect (and (at start (not (cargo-at ?c ?p))) (at end (loaded ?c))))
  (:durative-action unload :parameters (?c - cargo ?p - place)
    :duration (= ?duration 1)
    :condition (and (at start (loaded ?c)) (over all (robot-at ?p)))
    :effect (and (at start (not (loaded ?c))) (at end (cargo-at ?c ?p))))
  (:durative-action charge :parameters (?p - place)
    :duration (= ?duration 10)
    :condition (and (at start (has-charger ?p)) (over all (robot-at ?p)))
    :effect (at end (assign (battery) 100))))
