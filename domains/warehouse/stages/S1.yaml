# One robot takes a box to its bin by way of the worktable.
format: 1
robots: [robot]
reach:
  Shelf.red.slot: Shelf.front.dock
  Worktable.slot: Worktable.dock
  RedBin.slot: RedBin.dock
routes:
  redbox: [Shelf.red.slot, Worktable.slot, RedBin.slot]
