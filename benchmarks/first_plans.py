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
        "My desk has a mess of blocks: amber lies on the table with jade on top of it, and coral is on the "
        "table by itself. Could you get amber onto coral?",
        "amber jade coral - block",
        "(on-table amber) (on jade amber) (on-table coral) (clear jade) (clear coral) (arm-empty)",
        "(on amber coral)",
    ),
    (
        "blocksworld",
        "K is on top of M. M and P are resting on the table. In the end P has to be above K and M above P.",
        "k m p - block",
        "(on k m) (on-table m) (on-table p) (clear k) (clear p) (arm-empty)",
        "(on p k) (on m p)",
    ),
    (
        "gripper-new",
        "Robot1 is parked in room3, and both of its grippers, left1 and right1, are free. Somebody left "
        "ball1 in room1 and ball2 in room2. Gather ball1 and ball2 in room3.",
        "robot1 - robot left1 right1 - gripper room1 room2 room3 - room ball1 ball2 - ball",
        "(at-robby robot1 room3) (free robot1 left1) (free robot1 right1) (at ball1 room1) (at ball2 room2)",
        "(at ball1 room3) (at ball2 room3)",
    ),
    (
        "gripper-new",
        "The green ball is in the garage, and so is robot1. We need the green ball in the attic.",
        "robot1 - robot left1 right1 - gripper garage attic - room green - ball",
        "(at-robby robot1 garage) (free robot1 left1) (free robot1 right1) (at green garage)",
        "(at green attic)",
    ),
    (
        "blocksworld-new",
        "The table has positions t1, t2 and t3. Block b1 occupies t1 and carries b2. Shift b1 to t2, "
        "with b2 back on top of it.",
        "b1 b2 - block t1 t2 t3 - position",
        "(on-table b1 t1) (on b2 b1) (clear b2) (clear-table t2) (clear-table t3) (arm-empty)",
        "(on-table b1 t2) (on b2 b1)",
    ),
    (
        "blocksworld",
        "There's a yellow block sitting on a purple one, which is on the table. A white block lies next to "
        "them on the table. I'd like the purple block to end up on the white block.",
        "yellow purple white - block",
        "(on yellow purple) (on-table purple) (on-table white) (clear yellow) (clear white) (arm-empty)",
        "(on purple white)",
    ),
    (
        "blocksworld",
        "Blocks X, Y and Z all start on the table. Build a tower with Z at the bottom, then X, then Y.",
        "x y z - block",
        "(on-table x) (on-table y) (on-table z) (clear x) (clear y) (clear z) (arm-empty)",
        "(on x z) (on y x)",
    ),
    (
        "gripper-new",
        "Right now robot1 waits in the lobby. Ball1 has rolled into the office and ball2 is in the lobby. "
        "Please carry ball1 to the lobby and ball2 to the office.",
        "robot1 - robot left1 right1 - gripper lobby office - room ball1 ball2 - ball",
        "(at-robby robot1 lobby) (free robot1 left1) (free robot1 right1) (at ball1 office) (at ball2 lobby)",
        "(at ball1 lobby) (at ball2 office)",
    ),
    (
        "gripper-new",
        "Room1 holds three balls: ball1, ball2 and ball3. Robot1 starts out in room2. Every ball belongs in "
        "room2, so take them all there.",
        "robot1 - robot left1 right1 - gripper room1 room2 - room ball1 ball2 ball3 - ball",
        "(at-robby robot1 room2) (free robot1 left1) (free robot1 right1) (at ball1 room1) (at ball2 room1) "
        "(at ball3 room1)",
        "(at ball1 room2) (at ball2 room2) (at ball3 room2)",
    ),
    (
        "blocksworld-new",
        "We have three positions, t1, t2 and t3. b1 stands at t1, b2 stands at t2, and b3 sits on b2. "
        "Afterwards b2 should be on b1, and b3 should be at t3.",
        "b1 b2 b3 - block t1 t2 t3 - position",
        "(on-table b1 t1) (on-table b2 t2) (on b3 b2) (clear b1) (clear b3) (clear-table t3) (arm-empty)",
        "(on b2 b1) (on-table b3 t3)",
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
