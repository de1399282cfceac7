; One arm moves blocks among places: bowls, named corners and sides, and the open table. A place has room for many.
(define (domain tabletop)
  (:requirements :adl :derived-predicates)
  (:types block place - object bowl corner side - place)
  (:constants table - place)
  (:predicates
    (on ?x - block ?y - block)
    (at ?x - block ?p - place)
    (clear ?x - block)
    (holding ?x - block)
    (arm-empty)
    (same-colour ?x - block ?b - bowl)
    (in-matching-bowl ?x - block)
    (in-mismatched-bowl ?x - block)
    (in-own-corner ?x - block)
    (above ?x - block ?p - place)
    (stacked-at ?x - block ?p - place)
    (all-stacked))

  (:derived (in-matching-bowl ?x - block) (exists (?b - bowl) (and (at ?x ?b) (same-colour ?x ?b))))
  (:derived (in-mismatched-bowl ?x - block) (exists (?b - bowl) (and (at ?x ?b) (not (same-colour ?x ?b)))))
  (:derived (in-own-corner ?x - block)
    (exists (?c - corner) (and (at ?x ?c) (clear ?x) (forall (?y - block) (imply (at ?y ?c) (= ?x ?y))))))
  (:derived (above ?x - block ?p - place) (or (at ?x ?p) (exists (?y - block) (and (on ?x ?y) (above ?y ?p)))))
  ; The block is in a tower at the place, and nothing else stands there.
  (:derived (stacked-at ?x - block ?p - place)
    (and (above ?x ?p) (forall (?y ?z - block) (imply (and (at ?y ?p) (at ?z ?p)) (= ?y ?z)))))
  (:derived (all-stacked) (and (arm-empty) (forall (?x ?y - block) (imply (and (clear ?x) (clear ?y)) (= ?x ?y)))))

  (:action pick
    :parameters (?x - block ?p - place)
    :precondition (and (at ?x ?p) (clear ?x) (arm-empty))
    :effect (and (holding ?x) (not (at ?x ?p)) (not (clear ?x)) (not (arm-empty))))

  (:action put
    :parameters (?x - block ?p - place)
    :precondition (holding ?x)
    :effect (and (at ?x ?p) (clear ?x) (arm-empty) (not (holding ?x))))

  (:action stack
    :parameters (?x - block ?y - block)
    :precondition (and (holding ?x) (clear ?y))
    :effect (and (on ?x ?y) (clear ?x) (arm-empty) (not (holding ?x)) (not (clear ?y))))

  (:action unstack
    :parameters (?x - block ?y - block)
    :precondition (and (on ?x ?y) (clear ?x) (arm-empty))
    :effect (and (holding ?x) (clear ?y) (not (on ?x ?y)) (not (clear ?x)) (not (arm-empty)))))
