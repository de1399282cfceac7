(define (problem reorder)
  (:domain blocksworld-new)
  (:objects b1 b2 b3 - block t1 t2 t3 t4 t5 t6 - position)
  (:init
    (on-table b1 t1) (on b2 b1) (on b3 b2) (clear b3)
    (clear-table t2) (clear-table t3) (clear-table t4) (clear-table t5) (clear-table t6)
    (arm-empty))
  (:goal (and (on-table b2 t1) (on b3 b2) (on b1 b3))))
