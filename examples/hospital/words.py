"""The hospital robot takes its orders in words: once, under asyncio, and in a conversation.

The requests follow the domain's phrases, so no model is loaded.
"""

import asyncio
import threading
from pathlib import Path

import nsplan
from nsplan.events import Event
from nsplan.worlds import SymbolicWorld

here = Path(__file__).parent
floor = nsplan.load(here / "domain.pddl", here / "floor.pddl")
REQUEST = "Bring the insulin to the ward. Never enter the icu."


def new_robot() -> SymbolicWorld:
    """It reports where things are and what its battery holds. One step in five slips."""
    return SymbolicWorld(floor, seed=1, slip=0.2)


delivery = nsplan.run(REQUEST, new_robot(), domain=here)
print(delivery.formulation)  # Every fact and number, and where it came from.
print(delivery)

awaited = asyncio.run(nsplan.run_async(REQUEST, new_robot(), domain=here))
print(f"\nunder asyncio: {awaited.status}, battery at {awaited.values['(battery)']:g}\n")

robot, nurse = new_robot(), threading.Event()


def step_in_the_way(event: Event) -> None:
    if event.stage == "step" and "(load linen" in str(event):
        nurse.set()


talk = nsplan.Conversation(robot, domain=here)
talk.say(REQUEST)
stopped = talk.say("Bring the linen to the ward.", stop=nurse, on_event=step_in_the_way)
print(f"a nurse is in the way: {stopped.status} after {len(stopped.steps)} steps")
talk.resume()
talk.say("Go to the pharmacy.")  # The ICU is the short way, and the rule of the first turn still stands.
for request, episode in talk.turns:
    print(f"{request} -> {episode.status}, battery at {episode.values['(battery)']:g}")
    print("   ", *episode.steps)
