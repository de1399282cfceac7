(define (problem tower)
  (:domain blocksworld)
  (:objects b1 b2 b3 - block)
  (:init
    (on-table b1) (on b2 b1) (clear b2)
    (on-table b3) (clear b3)
    (arm-empty))
  (:goal (and (on-table b2) (on b3 b2) (on b1 b3))))
