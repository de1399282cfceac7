"""A robot arm sorts blocks from an English request, despite dropped grasps. Saves a GIF."""

import sys

import nsplan
from nsplan.worlds import Tabletop

with Tabletop(["red", "green", "blue"], 3, seed=1, drops=0.3, film=True) as world:
    episode = nsplan.run("Put the blocks in their matching bowls.", world)
print(episode)
episode.save_gif(sys.argv[1] if len(sys.argv) > 1 else "tabletop.gif", milliseconds=160)
