"""A simulated lab works through four plates, and a rush order comes in. Usage: lab.py [CHART.svg]

The orders follow the domain's phrases, so no model is loaded.
"""

import sys
from pathlib import Path

import nsplan


class Lab:
    """One method for each action of the domain. Several run at once, and each sleeps for its minutes."""

    def __init__(self) -> None:
        self.clock = nsplan.SimulatedClock()
        self.plates = dict.fromkeys(["plate1", "plate2", "plate3", "plate4", "biopsy"], "fresh")
        self.free = {"arm", "reader"}
        self.tips = 6
        self.incubating: set[str] = set()
        self.will_drip = {"plate2"}

    def dose(self, plate: str) -> bool:
        self.free.remove("arm")
        self.tips -= 1
        self.clock.sleep(1)
        self.free.add("arm")
        if plate in self.will_drip:  # The tip is wasted, and the plate needs another.
            self.will_drip.remove(plate)
            return False
        self.plates[plate] = "dosed"
        return True

    def incubate(self, plate: str) -> None:
        self.incubating.add(plate)
        self.clock.sleep(6 if plate == "plate3" else 5)  # This one is slow to grow.
        self.incubating.remove(plate)
        self.plates[plate] = "grown"

    def read(self, plate: str) -> None:
        self.free.remove("reader")
        self.clock.sleep(2)
        self.free.add("reader")
        self.plates[plate] = "measured"

    def observe(self) -> nsplan.Observation:
        facts = [f"({stage} {plate})" for plate, stage in self.plates.items()]
        facts += [f"({machine}-free)" for machine in sorted(self.free)]
        facts += [f"(= (tips) {self.tips})", f"(= (free-shelves) {2 - len(self.incubating)})"]
        return nsplan.Observation(facts, time=self.clock.now)


lab = Lab()
talk = nsplan.Conversation(nsplan.Skills(lab), domain=Path(__file__).parent, concurrent=True)


def ask_for_the_biopsy() -> None:
    print(f"minute {lab.clock.now:g}: a rush order")
    rush = talk.submit("Measure the biopsy within ten minutes.", priority=1)
    rush.add_done_callback(lambda _: print(f"minute {lab.clock.now:g}: the rush order is over"))


lab.clock.call_at(4.5, ask_for_the_biopsy)
episode = talk.say("Measure plate1, plate2, plate3 and plate4.")

print(f"minute {lab.clock.now:g}: all is over, with {lab.tips} tips left")
for order in episode.orders:
    print(f"{order.status}: {order.words}")
episode.gantt(sys.argv[1] if len(sys.argv) > 1 else "lab.svg")
