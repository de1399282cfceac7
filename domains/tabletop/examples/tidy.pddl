(define (problem tidy)
  (:domain tabletop)
  (:objects red_block blue_block green_block - block yellow_bowl - bowl top_left_corner - corner)
  (:init
    (on red_block blue_block) (at blue_block table) (at green_block yellow_bowl)
    (clear red_block) (clear green_block) (arm-empty))
  (:goal (and (at red_block top_left_corner) (at blue_block yellow_bowl))))
