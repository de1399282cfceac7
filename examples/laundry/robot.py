"""From a paragraph of English and a Python class to an executed task, with no PDDL written by hand."""

import os
from pathlib import Path

import nsplan
from nsplan.models import Recorded

DESCRIPTION = """
Our laundry robot has one arm, and can roll straight from any spot to any other. It carries one garment at a
time. Some spots have a washer, and some a dryer. Washing makes a garment clean, but leaves it wet. Only a
clean, dry garment can be folded.
"""


class Laundress:
    """Stands in for a real robot."""

    def __init__(self):
        self.spot, self.held = "shelf", None
        self.places = {"shirt": "basket", "towel": "basket"}
        self.states = {"shirt": set(), "towel": {"clean"}}

    def roll(self, start, end):
        """Roll from one spot to another."""
        self.spot = end

    def pick_up(self, garment, spot):
        """Pick a garment up from the spot where the robot is."""
        self.held = garment
        del self.places[garment]

    def put_down(self, garment, spot):
        """Put the garment that is held down where the robot is."""
        self.places[garment], self.held = spot, None

    def wash(self, garment, spot):
        """Wash the garment that is held, at a washer. The robot keeps hold of it."""
        self.states[garment] |= {"clean", "wet"}

    def dry(self, garment, spot):
        """Dry the garment that is held, at a dryer. The robot keeps hold of it."""
        self.states[garment] -= {"wet"}

    def fold(self, garment):
        """Fold the garment that is held."""
        self.states[garment].add("folded")

    def observe(self):
        facts = [f"(robot-at {self.spot})", "(has-washer corner)", "(has-dryer window)"]
        facts += [f"(holding {self.held})" if self.held else "(hand-empty)"]
        facts += [f"(lies {garment} {spot})" for garment, spot in self.places.items()]
        return facts + [
            f"({state} {name})" for name, states in self.states.items() for state in sorted(states)
        ]


def model():
    """Your own if NSPLAN_EXAMPLE_MODEL names one, else replies recorded from a frontier model, Claude."""
    recorded = Recorded("frontier:claude", Path(__file__).with_name("replies"))
    return os.environ.get("NSPLAN_EXAMPLE_MODEL") or recorded


if __name__ == "__main__":
    robot = Laundress()
    draft = nsplan.draft_domain(DESCRIPTION, actions=robot, model=model())
    print(draft)  # Each action in English, to be confirmed.
    request = "Could you get my shirt washed and folded, and leave it on the shelf?"
    episode = nsplan.run(request, nsplan.Skills(robot), domain=draft.folder, model=model())
    print(episode)
