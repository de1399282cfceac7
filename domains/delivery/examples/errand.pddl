(define (problem errand)
  (:domain delivery)
  (:objects robot1 - robot dock office - place parcel1 - parcel)
  (:init
    (robot-at robot1 dock) (empty robot1) (charger dock) (parcel-at parcel1 dock)
    (= (speed robot1) 2) (= (capacity robot1) 40) (= (battery robot1) 5)
    (= (distance dock office) 12) (= (distance office dock) 12))
  (:goal (and (parcel-at parcel1 office))))
