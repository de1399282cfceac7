robots: [ada, ben, cleo]
reach:  # Each slot, and the dock from which a robot reaches it.
  rack.1: racks
  rack.2: racks
  rack.3: racks
  scale: weighing
  van.1: yard
  van.2: yard
  van.3: yard
shared: [scale]
routes:  # Each box, and its slots from start to goal.
  books: [rack.1, scale, van.1]
  lamps: [rack.2, van.2]
  paint: {slots: [rack.3, scale, van.3], robots: [ben, cleo]}
