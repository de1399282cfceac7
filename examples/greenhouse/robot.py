"""Your own domain and your own robot, from English to a recovered execution."""

from pathlib import Path

import nsplan


class Gardener:
    """Stands in for a real robot. Its first grasp slips, and it later drops a plant on the wrong bench."""

    def __init__(self):
        self.places, self.held, self.watered = {"fern": "bench1", "basil": "bench2"}, None, set()
        self.mishaps = ["drop", "slip"]

    def lift(self, plant, bench):
        if self.mishaps[-1:] == ["slip"]:
            raise RuntimeError(f"the grasp had a {self.mishaps.pop()}")
        self.held = plant
        del self.places[plant]

    def set_down(self, plant, bench):
        self.places[plant], self.held = "bench1" if self.mishaps and self.mishaps.pop() else bench, None

    def water(self, plant):
        self.watered.add(plant)

    def observe(self):
        hand = f"(holding {self.held})" if self.held else "(hand-empty)"
        placed = [f"(on {plant} {bench})" for plant, bench in self.places.items()]
        return [hand, *placed, *(f"(watered {plant})" for plant in self.watered)]


world = nsplan.Skills(Gardener())
request = "Water the fern and put it on bench2."
episode = nsplan.run(request, world, domain=Path(__file__).with_name("domain.pddl"))
print(episode)
