"""How the time for each step grows from a plan of 1,000 steps to one of 10,000."""

import sys
import time

import nsplan
from nsplan.worlds import SymbolicWorld

SIZES = 1_000, 10_000
PLAIN = """(:action pack :parameters (?b - box ?r - robot) :precondition (and (open ?b) (>= (tape) 1))
  :effect (and (not (open ?b)) (packed ?b) (decrease (tape) 1)))"""
TIMED = """(:durative-action pack :parameters (?b - box ?r - robot) :duration (= ?duration 2)
  :condition (and (at start (open ?b)) (at start (>= (tape) 1)))
  :effect (and (at start (not (open ?b))) (at end (packed ?b)) (at end (decrease (tape) 1))))"""


def packing(size, action=PLAIN, rules=""):
    """A box for each step, with a number and a rule on every box. Its plan comes with it."""
    boxes = [f"b{number}" for number in range(size)]
    problem = nsplan.parse(
        f"""(define (domain packing) (:types box robot) (:functions (tape))
          (:predicates (open ?b - box) (packed ?b - box) (torn ?b - box)) {action})""",
        f"""(define (problem p) (:domain packing) (:objects {" ".join(boxes)} - box r1 r2 - robot)
          (:init {" ".join(f"(open {box})" for box in boxes)} (= (tape) {5 * size}))
          (:goal (and {" ".join(f"(packed {box})" for box in boxes)}))
          (:constraints (and (always (>= (tape) 1)) {rules}
            (forall (?b - box) (always (not (and (torn ?b) (packed ?b))))))))""",
    )
    return problem, [nsplan.Step("pack", (box, "r1")) for box in boxes]


def executing(problem, plan, drain=1, **controls):
    world = SymbolicWorld(problem, slip=0.1, drain=drain, reports="changes")

    def run():
        episode = nsplan.execute(problem, world, plan, retries=9, **controls)
        assert episode.success, episode.reason
        return len(episode.steps)

    return run


def solving(size, refuses):
    problem, _ = packing(size)

    def check(step, state):
        is_awkward = refuses and step.args[0].endswith("00") and step.args[1] == "r1"
        return not is_awkward or nsplan.Infeasible("out of reach", facts=[])

    return lambda: len(nsplan.solve(problem, feasible=check).plan)


CASES = {
    "execute: a rule, a number and slips": lambda size: executing(*packing(size)),
    "and a number that drains too fast": lambda size: executing(*packing(size), drain=1.5),
    "and durations with a deadline": lambda size: executing(
        *packing(size, TIMED, f"(within {5 * size} (packed b{size - 1}))")
    ),
    "and feasible=": lambda size: executing(*packing(size), feasible=lambda step, state: True),
    "solve with feasible=, which accepts all": lambda size: solving(size, refuses=False),
    "which refuses one step in a hundred": lambda size: solving(size, refuses=True),
}


def microseconds_a_step(prepare, size):
    run, began = prepare(size), time.perf_counter()
    steps = run()
    return (time.perf_counter() - began) / steps * 1e6


if __name__ == "__main__":
    print("| Case | µs a step at 1,000 | at 10,000 | Ratio |\n|---|---|---|---|")
    for name, prepare in CASES.items():
        if all(word in name for word in sys.argv[1:]):
            small, large = (microseconds_a_step(prepare, size) for size in SIZES)
            print(f"| {name} | {small:.0f} | {large:.0f} | {large / small:.2f} |", flush=True)
