(define (problem parcel)
  (:domain warehouse)
  (:objects
    robot1 robot2 - robot parcel1 - box intake_slot scale_slot van_slot - slot intake_dock scale_dock van_dock - dock)
  (:init
    (at robot1 no-dock) (at robot2 no-dock) (hand-empty robot1) (hand-empty robot2)
    (reach intake_slot intake_dock) (reach scale_slot scale_dock) (reach van_slot van_dock) (shared scale_slot)
    (in parcel1 intake_slot) (free scale_slot) (free van_slot)
    (fetches robot1 parcel1) (delivers robot2 parcel1) (leads robot1))
  (:goal (and (passed parcel1 scale_slot) (in parcel1 van_slot))))
