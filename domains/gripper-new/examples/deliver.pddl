(define (problem deliver)
  (:domain gripper-new)
  (:objects
    robot1 robot2 - robot
    left1 right1 left2 right2 - gripper
    room1 room2 room3 - room
    ball1 ball2 - ball)
  (:init
    (at-robby robot1 room1) (free robot1 left1) (free robot1 right1)
    (at-robby robot2 room3) (free robot2 left2) (free robot2 right2)
    (at ball1 room1) (at ball2 room2))
  (:goal (and (at ball1 room2) (at ball2 room3))))
