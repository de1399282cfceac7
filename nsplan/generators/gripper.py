"""Four robots with two grippers each, four rooms, and balls that must all change room."""

from __future__ import annotations

from random import Random

from nsplan.generators.instance import Instance, fact, numbered


def deliveries(size: int, random: Random) -> Instance:
    robots, rooms, balls = numbered("robot", 4), numbered("room", 4), numbered("ball", size)
    grippers = list(zip(numbered("left", 4), numbered("right", 4), strict=True))
    scene = [
        [fact("at-robby", robot, random.choice(rooms)), *(fact("free", robot, gripper) for gripper in pair)]
        for robot, pair in zip(robots, grippers, strict=True)
    ]
    trips = {ball: random.sample(rooms, 2) for ball in balls}
    return Instance(
        {"robot": robots, "gripper": [g for pair in grippers for g in pair], "room": rooms, "ball": balls},
        [*scene, [fact("at", ball, start) for ball, (start, _) in trips.items()]],
        "move the balls",
        [fact("at", ball, end) for ball, (_, end) in trips.items()],
    )
