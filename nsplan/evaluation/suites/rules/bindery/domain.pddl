(define (domain bindery)
  (:requirements :strips :typing :negative-preconditions)
  (:types book place hide foil)
  (:predicates
    (binder-in ?p - place) ; the binder is in this place
    (door ?a ?b - place) ; one can walk straight from a to b
    (has-bench ?p - place) ; books can be worked on here
    (at ?b - book ?p - place) ; the book lies in this place
    (carrying ?b - book) ; the binder carries the book
    (folded ?b - book) ; its sheets are folded for sewing
    (bound ?b - book) ; its pages are bound, by glue or by thread
    (glued ?b - book) ; it was bound with glue
    (sewn ?b - book) ; it was bound with thread
    (cloth-cut ?b - book) ; cloth has been cut for it
    (covered ?b - book) ; it has a cover of either kind
    (in-leather ?b - book) ; its cover is leather
    (in-cloth ?b - book) ; its cover is cloth
    (gilded ?b - book) ; its cover has gold lettering
    (hide-left ?h - hide) ; this leather hide is still unused
    (foil-left ?f - foil) ; this gold leaf is still unused
    (swept ?p - place) ; the floor here has been swept
  )
  (:action walk :parameters (?a ?b - place)
    :precondition (and (binder-in ?a) (door ?a ?b))
    :effect (and (not (binder-in ?a)) (binder-in ?b)))
  (:action pick-up :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (at ?b ?p))
    :effect (and (not (at ?b ?p)) (carrying ?b)))
  (:action put-down :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (carrying ?b))
    :effect (and (not (carrying ?b)) (at ?b ?p)))
  (:action glue :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (not (bound ?b)))
    :effect (and (bound ?b) (glued ?b)))
  (:action fold :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (not (bound ?b)))
    :effect (folded ?b))
  (:action sew :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (folded ?b) (not (bound ?b)))
    :effect (and (bound ?b) (sewn ?b)))
  (:action cover-in-leather :parameters (?b - book ?h - hide ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (bound ?b) (not (covered ?b)) (hide-left ?h))
    :effect (and (covered ?b) (in-leather ?b) (not (hide-left ?h))))
  (:action cut-cloth :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p))
    :effect (cloth-cut ?b))
  (:action cover-in-cloth :parameters (?b - book ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (bound ?b) (cloth-cut ?b) (not (covered ?b)))
    :effect (and (covered ?b) (in-cloth ?b)))
  (:action gild :parameters (?b - book ?f - foil ?p - place)
    :precondition (and (binder-in ?p) (has-bench ?p) (at ?b ?p) (covered ?b) (not (gilded ?b)) (foil-left ?f))
    :effect (and (gilded ?b) (not (foil-left ?f))))
  (:action sweep :parameters (?p - place)
    :precondition (binder-in ?p)
    :effect (swept ?p)))
