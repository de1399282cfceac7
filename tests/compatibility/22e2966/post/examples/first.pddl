(define (problem first) (:domain post)
  (:objects van1 - van box1 - box depot home - place)
  (:init (parked van1 depot) (at box1 depot))
  (:goal (at box1 home)))
