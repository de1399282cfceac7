"""Small tasks in varied words, each planned by a fresh process and checked against its true problem.

Run from the repository root: python benchmarks/first_plans.py
"""

import json
import subprocess
import sys
import time

import nsplan
from nsplan.domains import open_domain

# The domain, the words, and the true objects, facts and goal.
TASKS = [
    (
        "blocksworld",
        "Red is on green, green is on blue, and blue is on the table. Unstack everything.",
        "red green blue - block",
        "(on red green) (on green blue) (on-table blue) (clear red) (arm-empty)",
        "(on-table red) (on-table green) (on-table blue)",
    ),
    (
        "blocksworld",
        "You can see a navy block and a lime block on the table, plus a rose block on top of the navy one. "
        "Arrange things so that navy is on lime.",
        "navy lime rose - block",
        "(on-table navy) (on-table lime) (on rose navy) (clear rose) (clear lime) (arm-empty)",
        "(on navy lime)",
    ),
    (
        "blocksworld",
        "Block G is resting on block H. H and J are directly on the table. "
        "At the end I want J on G and H on J.",
        "g h j - block",
        "(on g h) (on-table h) (on-table j) (clear g) (clear j) (arm-empty)",
        "(on j g) (on h j)",
    ),
    (
        "gripper-new",
        "Ball1 sits in room2 and ball2 sits in room3; robot1 is waiting in room1. "
        "Collect both balls in room1.",
        "robot1 - robot left1 right1 - gripper room1 room2 room3 - room ball1 ball2 - ball",
        "(at-robby robot1 room1) (free robot1 left1) (free robot1 right1) (at ball1 room2) (at ball2 room3)",
        "(at ball1 room1) (at ball2 room1)",
    ),
    (
        "gripper-new",
        "Our robot is currently in the lab, where the white ball is too. "
        "Please relocate the white ball to the store.",
        "robot1 - robot left1 right1 - gripper lab store - room white - ball",
        "(at-robby robot1 lab) (free robot1 left1) (free robot1 right1) (at white lab)",
        "(at white store)",
    ),
    (
        "blocksworld-new",
        "Positions t1, t2 and t3 are available. b2 stands at t2 with b1 on it, and b3 stands at t3. "
        "Get b3 onto b2 and b1 to t1.",
        "b1 b2 b3 - block t1 t2 t3 - position",
        "(on-table b2 t2) (on b1 b2) (on-table b3 t3) (clear b1) (clear b3) (clear-table t1) (arm-empty)",
        "(on b3 b2) (on-table b1 t1)",
    ),
]

for domain, text, objects, facts, goal in TASKS:
    body = f"(:objects {objects}) (:init {facts}) (:goal (and {goal}))"
    truth = nsplan.parse(open_domain(domain).domain, f"(define (problem p) (:domain {domain}) {body})")
    started = time.monotonic()
    command = [sys.executable, "-m", "nsplan", "plan", domain, "--text", text, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    row = {
        "task": text,
        "success": result["solved"] and nsplan.validate(truth, result["plan"]).valid,
        "asked_the_model": any(event["prompt_tokens"] for event in result["events"]),
        "seconds": round(time.monotonic() - started, 1),
    }
    print(json.dumps(row), flush=True)
