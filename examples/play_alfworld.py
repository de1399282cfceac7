"""Plays a game of ALFWorld, and looks first where a model expects things. Pass the path of a game.tw-pddl."""

import sys

import nsplan
from nsplan.worlds import ALFWorld

world = ALFWorld(sys.argv[1])
episode = nsplan.run(world.goal, world, likely=nsplan.common_sense(), max_steps=50)
print(world.task)
for command, reply in world.transcript:
    print(f"> {command}\n{reply}")
print("Won." if world.won else f"Lost: {episode.reason}")
