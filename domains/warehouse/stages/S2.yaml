# Two robots, each with its own box, one after the other.
format: 1
robots: [robotA, robotB]
reach:
  Shelf.red.slot: Shelf.front.dock
  Shelf.blue.slot: Shelf.front.dock
  RedBin.slot: RedBin.dock
  BlueBin.slot: BlueBin.dock
routes:
  redbox: {slots: [Shelf.red.slot, RedBin.slot], robots: [robotA]}
  bluebox: {slots: [Shelf.blue.slot, BlueBin.slot], robots: [robotB]}
rules: [in-turn]
