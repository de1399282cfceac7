# Two relays, each handing its box over at the inspection slot.
format: 1
robots: [robotA, robotB, robotC, robotD]
reach:
  Shelf.red.slot: Shelf.front.dock
  Shelf.blue.slot: Shelf.front.dock
  RedBin.slot: RedBin.dock
  BlueBin.slot: BlueBin.dock
  Inspection.slot: Inspection.dock
shared: [Inspection.slot]
routes:
  redbox: {slots: [Shelf.red.slot, Inspection.slot, RedBin.slot], robots: [robotA, robotC]}
  bluebox: {slots: [Shelf.blue.slot, Inspection.slot, BlueBin.slot], robots: [robotB, robotD]}
rules: [overlap, named-agents]
