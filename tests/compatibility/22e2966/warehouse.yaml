format: 1
name: Every key
robots: [ada, bo]
docks: [west, middle, east]
slots: [rack, hatch, truck, corner]
reach: {rack: west, hatch: middle, truck: east, corner: west}
shared: [hatch]
routes:
  crate: {slots: [rack, hatch, truck], robots: [bo, ada]}
  keg: [corner]
rules: [named-agents]
first: bo
