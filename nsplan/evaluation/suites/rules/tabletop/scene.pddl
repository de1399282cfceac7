(define (problem tabletop-scene)
  (:domain tabletop)
  (:objects red_block blue_block green_block - block red_bowl blue_bowl green_bowl - bowl
            top_left_corner top_right_corner bottom_left_corner bottom_right_corner - corner
            top_side bottom_side left_side right_side - side)
  (:init (arm-empty)
         (at red_block table) (clear red_block) (same-colour red_block red_bowl)
         (at blue_block table) (clear blue_block) (same-colour blue_block blue_bowl)
         (at green_block table) (clear green_block) (same-colour green_block green_bowl))
  (:goal (and)))
