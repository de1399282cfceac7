; A room as ALFWorld's text describes it. Each action is one command of the game.
(define (domain alfworld)
  (:requirements :typing :negative-preconditions :equality :existential-preconditions)
  (:types
    spot item - object
    receptacle - spot
    container - receptacle
    cabinet drawer fridge microwave safe - container
    armchair bathtub-basin bed cart coffee-machine coffee-table countertop desk dining-table dresser
    garbage-can hand-towel-holder laundry-hamper ottoman shelf side-table sink-basin sofa stove-burner
    toaster toilet toilet-paper-hanger towel-holder tv-stand - receptacle
    portable lamp - item
    desk-lamp - lamp
    alarm-clock apple baseball-bat basketball book boots bowl box bread butter-knife candle cd cell-phone
    cloth credit-card cup dish-sponge egg fork glass-bottle hand-towel kettle key-chain knife ladle laptop
    lettuce mug newspaper pan paper-towel-roll pen pencil pepper-shaker pillow plate plunger pot potato
    remote-control salt-shaker scrub-brush soap-bar soap-bottle spatula spoon spray-bottle statue
    teddy-bear tennis-racket tissue-box toilet-paper tomato towel vase watch watering-can
    wine-bottle - portable)
  (:predicates
    (at ?s - spot)
    (open ?r - receptacle)  ; no door is in the way
    (in ?i - item ?r - receptacle)
    (holding ?i - portable)
    (hand-empty)
    (clean ?i - portable)
    (hot ?i - portable)
    (cool ?i - portable)
    (examined ?i - portable ?l - lamp))

  (:action go
    :parameters (?from - spot ?to - receptacle)
    :precondition (at ?from)
    :effect (and (not (at ?from)) (at ?to)))

  (:action open-up
    :parameters (?r - receptacle)
    :precondition (and (at ?r) (not (open ?r)))
    :effect (open ?r))

  (:action take
    :parameters (?i - portable ?r - receptacle)
    :precondition (and (at ?r) (open ?r) (in ?i ?r) (hand-empty))
    :effect (and (holding ?i) (not (in ?i ?r)) (not (hand-empty))))

  (:action put
    :parameters (?i - portable ?r - receptacle)
    :precondition (and (at ?r) (open ?r) (holding ?i))
    :effect (and (in ?i ?r) (hand-empty) (not (holding ?i))))

  (:action wash
    :parameters (?i - portable ?r - sink-basin)
    :precondition (and (at ?r) (holding ?i))
    :effect (clean ?i))

  (:action heat
    :parameters (?i - portable ?r - microwave)
    :precondition (and (at ?r) (holding ?i))
    :effect (and (hot ?i) (not (cool ?i))))

  (:action chill
    :parameters (?i - portable ?r - fridge)
    :precondition (and (at ?r) (holding ?i))
    :effect (and (cool ?i) (not (hot ?i))))

  (:action examine
    :parameters (?i - portable ?l - lamp ?r - receptacle)
    :precondition (and (at ?r) (in ?l ?r) (holding ?i))
    :effect (examined ?i ?l)))
