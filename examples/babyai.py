"""An agent that sees seven cells by seven carries out a mission of BabyAI's hardest level, with no model."""

import nsplan
from nsplan.planners import Search
from nsplan.worlds import BabyAI

world = BabyAI("BabyAI-BossLevel-v0", seed=4)
episode = nsplan.execute(world.problem, world, planner=Search())
print(world.mission)
print(*episode.steps, sep="\n")
print(f"won: {world.won}, in {world.moves} moves")
