(define (problem bindery-scene) (:domain bindery)
  (:objects atlas diary - book workshop yard corridor storeroom shop - place
            calf-hide goat-hide - hide gold-leaf - foil)
  (:init (binder-in workshop) (has-bench workshop) (at atlas workshop) (at diary workshop)
    (hide-left calf-hide) (hide-left goat-hide) (foil-left gold-leaf)
    (door workshop yard) (door yard workshop) (door yard shop) (door shop yard)
    (door workshop corridor) (door corridor workshop) (door corridor storeroom) (door storeroom corridor)
    (door storeroom shop) (door shop storeroom))
  (:goal (and)))
