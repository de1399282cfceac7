; Robots drive between docks and move boxes between slots. A slot holds one box, and is reached from one dock.
; Each of fetches, delivers, leads and follows binds only where the problem states it.
(define (domain warehouse)
  (:requirements :adl)
  (:types robot box slot dock)
  (:constants no-dock - dock)
  (:predicates
    (at ?r - robot ?d - dock)
    (hand-empty ?r - robot)
    (holding ?r - robot ?b - box)
    (in ?b - box ?s - slot)
    (free ?s - slot)
    (moved ?b - box)
    (passed ?b - box ?s - slot)
    (started)
    (reach ?s - slot ?d - dock)
    (shared ?s - slot)
    (fetches ?r - robot ?b - box)
    (delivers ?r - robot ?b - box)
    (leads ?r - robot)
    (follows ?r - robot ?o - robot))

  (:action goto
    :parameters (?r - robot ?from - dock ?to - dock)
    :precondition (and
      (at ?r ?from)
      (or (started) (leads ?r) (forall (?o - robot) (not (leads ?o))))
      (forall (?o - robot ?b - box)
        (imply (and (follows ?r ?o) (delivers ?o ?b)) (and (moved ?b) (hand-empty ?o)))))
    :effect (and (not (at ?r ?from)) (at ?r ?to) (started)))

  (:action pick
    :parameters (?r - robot ?b - box ?s - slot ?d - dock)
    :precondition (and
      (at ?r ?d) (reach ?s ?d) (in ?b ?s) (hand-empty ?r)
      (or (moved ?b) (fetches ?r ?b) (forall (?o - robot) (not (fetches ?o ?b)))))
    :effect (and (holding ?r ?b) (free ?s) (moved ?b) (not (in ?b ?s)) (not (hand-empty ?r))))

  (:action place
    :parameters (?r - robot ?b - box ?s - slot ?d - dock)
    :precondition (and
      (at ?r ?d) (reach ?s ?d) (holding ?r ?b) (free ?s)
      (or (shared ?s) (delivers ?r ?b) (forall (?o - robot) (not (delivers ?o ?b)))))
    :effect (and (in ?b ?s) (passed ?b ?s) (hand-empty ?r) (not (holding ?r ?b)) (not (free ?s))))

  (:action wait_until_free
    :parameters (?r - robot ?s - slot)
    :precondition (free ?s)
    :effect (and)))
