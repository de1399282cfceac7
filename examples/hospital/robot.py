"""A hospital robot with a deadline, a forbidden room, and a battery that drains faster than it should."""

from pathlib import Path

import nsplan
from nsplan.worlds import SymbolicWorld

here = Path(__file__).parent
problem = nsplan.load(here / "domain.pddl", here / "problem.pddl")

# On paper the battery lasts. After the first drive the robot knows better, and plans a stop at the charger.
world = SymbolicWorld(problem, drain=1.5)
episode = nsplan.execute(problem, world)
print(episode)
print(f"{episode.elapsed:g} minutes, battery at {episode.values['(battery)']:g}")
