(define (problem order)
  (:domain barman-new)
  (:objects
    left right - hand
    shaker1 - shaker
    l0 l1 l2 - level
    shot1 shot2 shot3 - shot
    ingredient1 ingredient2 ingredient3 - ingredient
    dispenser1 dispenser2 dispenser3 - dispenser
    cocktail1 cocktail2 - cocktail)
  (:init
    (hand-empty left) (hand-empty right)
    (on-table shaker1) (empty shaker1) (clean shaker1)
    (shaker-level shaker1 l0) (shaker-empty-level shaker1 l0)
    (next l0 l1) (next l1 l2)
    (on-table shot1) (empty shot1) (clean shot1)
    (on-table shot2) (empty shot2) (clean shot2)
    (on-table shot3) (empty shot3) (clean shot3)
    (dispenses dispenser1 ingredient1) (dispenses dispenser2 ingredient2) (dispenses dispenser3 ingredient3)
    (cocktail-part1 cocktail1 ingredient1) (cocktail-part2 cocktail1 ingredient2)
    (cocktail-part1 cocktail2 ingredient2) (cocktail-part2 cocktail2 ingredient3))
  (:goal (and (contains shot1 cocktail1) (contains shot2 cocktail2))))
