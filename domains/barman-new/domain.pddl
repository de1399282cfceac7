; A barman with two hands mixes cocktails of two ingredients in a shaker and serves them in shot glasses.
(define (domain barman-new)
  (:requirements :strips :typing :disjunctive-preconditions)
  (:types
    hand level dispenser container beverage - object
    shot shaker - container
    ingredient cocktail - beverage)
  (:predicates
    (on-table ?c - container)
    (holding ?h - hand ?c - container)
    (hand-empty ?h - hand)
    (empty ?c - container)
    (clean ?c - container)
    (contains ?c - container ?b - beverage)
    (used ?s - shot ?b - beverage)
    (dispenses ?d - dispenser ?i - ingredient)
    (shaker-level ?k - shaker ?l - level)
    (shaker-empty-level ?k - shaker ?l - level)
    (next ?low - level ?high - level)
    (unshaken ?k - shaker)
    (shaken ?k - shaker)
    (cocktail-part1 ?c - cocktail ?i - ingredient)
    (cocktail-part2 ?c - cocktail ?i - ingredient))

  (:action grasp
    :parameters (?h - hand ?c - container)
    :precondition (and (hand-empty ?h) (on-table ?c))
    :effect (and (holding ?h ?c) (not (hand-empty ?h)) (not (on-table ?c))))

  (:action leave
    :parameters (?h - hand ?c - container)
    :precondition (holding ?h ?c)
    :effect (and (hand-empty ?h) (on-table ?c) (not (holding ?h ?c))))

  ; A shot needs no cleaning to take the same ingredient again.
  (:action fill-shot
    :parameters (?s - shot ?i - ingredient ?h - hand ?other - hand ?d - dispenser)
    :precondition (and (holding ?h ?s) (hand-empty ?other) (dispenses ?d ?i) (empty ?s)
                       (or (clean ?s) (used ?s ?i)))
    :effect (and (contains ?s ?i) (used ?s ?i) (not (empty ?s)) (not (clean ?s))))

  (:action empty-shot
    :parameters (?h - hand ?s - shot ?b - beverage)
    :precondition (and (holding ?h ?s) (contains ?s ?b))
    :effect (and (empty ?s) (not (contains ?s ?b))))

  (:action clean-shot
    :parameters (?s - shot ?b - beverage ?h - hand ?other - hand)
    :precondition (and (holding ?h ?s) (hand-empty ?other) (empty ?s) (used ?s ?b))
    :effect (and (clean ?s) (not (used ?s ?b))))

  (:action pour-shot-to-clean-shaker
    :parameters (?s - shot ?i - ingredient ?k - shaker ?h - hand ?from - level ?to - level)
    :precondition (and (holding ?h ?s) (contains ?s ?i) (empty ?k) (clean ?k)
                       (shaker-level ?k ?from) (next ?from ?to))
    :effect (and (contains ?k ?i) (empty ?s) (unshaken ?k) (shaker-level ?k ?to)
                 (not (contains ?s ?i)) (not (empty ?k)) (not (clean ?k)) (not (shaker-level ?k ?from))))

  (:action pour-shot-to-used-shaker
    :parameters (?s - shot ?i - ingredient ?k - shaker ?h - hand ?from - level ?to - level)
    :precondition (and (holding ?h ?s) (contains ?s ?i) (unshaken ?k)
                       (shaker-level ?k ?from) (next ?from ?to))
    :effect (and (contains ?k ?i) (empty ?s) (shaker-level ?k ?to)
                 (not (contains ?s ?i)) (not (shaker-level ?k ?from))))

  (:action shake
    :parameters (?c - cocktail ?first - ingredient ?second - ingredient ?k - shaker ?h - hand ?other - hand)
    :precondition (and (holding ?h ?k) (hand-empty ?other) (unshaken ?k)
                       (cocktail-part1 ?c ?first) (cocktail-part2 ?c ?second)
                       (contains ?k ?first) (contains ?k ?second))
    :effect (and (contains ?k ?c) (shaken ?k)
                 (not (contains ?k ?first)) (not (contains ?k ?second)) (not (unshaken ?k))))

  (:action pour-shaker-to-shot
    :parameters (?b - beverage ?s - shot ?h - hand ?k - shaker ?from - level ?to - level)
    :precondition (and (holding ?h ?k) (shaken ?k) (contains ?k ?b) (empty ?s) (clean ?s)
                       (shaker-level ?k ?from) (next ?to ?from))
    :effect (and (contains ?s ?b) (shaker-level ?k ?to)
                 (not (empty ?s)) (not (clean ?s)) (not (shaker-level ?k ?from))))

  (:action empty-shaker
    :parameters (?h - hand ?k - shaker ?c - cocktail ?from - level ?to - level)
    :precondition (and (holding ?h ?k) (shaken ?k) (contains ?k ?c)
                       (shaker-level ?k ?from) (shaker-empty-level ?k ?to))
    :effect (and (empty ?k) (shaker-level ?k ?to)
                 (not (contains ?k ?c)) (not (shaken ?k)) (not (shaker-level ?k ?from))))

  (:action clean-shaker
    :parameters (?h - hand ?other - hand ?k - shaker)
    :precondition (and (holding ?h ?k) (hand-empty ?other) (empty ?k))
    :effect (clean ?k)))
