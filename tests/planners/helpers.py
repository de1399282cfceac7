"""Small tasks and stand-in planners."""

import time

import nsplan
from nsplan.domains import open_domain
from nsplan.result import Result

BLOCKS = str(open_domain("blocksworld").domain)
GRIPPER = str(open_domain("gripper-new").domain)


def task(domain, objects, init, goal, rest=""):
    problem = f"(define (problem p) (:domain d) (:objects {objects}) (:init {init}) (:goal {goal}) {rest})"
    return nsplan.parse(f"(define (domain d) {domain})", problem)


def blocks(towers, goal):
    """Each tower is a string of one-letter blocks, top first."""
    init = " ".join(f"(clear {t[0]}) (on-table {t[-1]}) {tower(t)}" for t in towers)
    return nsplan.parse(
        BLOCKS,
        f"""(define (problem p) (:domain blocksworld) (:objects {" ".join("".join(towers))} - block)
            (:init (arm-empty) {init}) (:goal (and {goal})))""",
    )


def tower(letters):
    return " ".join(f"(on {upper} {letters[i + 1]})" for i, upper in enumerate(letters[:-1]))


def deliveries(count):
    balls = [f"b{i}" for i in range(count)]
    return nsplan.parse(
        GRIPPER,
        f"""(define (problem p) (:domain gripper-new)
            (:objects r - robot left right - gripper here there - room {" ".join(balls)} - ball)
            (:init (at-robby r here) (free r left) (free r right) {" ".join(f"(at {b} here)" for b in balls)})
            (:goal (and {" ".join(f"(at {b} there)" for b in balls)})))""",
    )


def notes(result, stage):
    return [event.detail for event in result.events if event.stage == stage]


class Spy:
    """Keeps the problems that it passes on."""

    def __init__(self, planner):
        self.planner, self.problems = planner, []

    def solve(self, problem, budget):
        self.problems.append(problem)
        return self.planner.solve(problem, budget)


class Says:
    """Gives one status, or raises one exception, whatever it is asked."""

    def __init__(self, answer, plan=None):
        self.answer, self.plan, self.calls = answer, plan, 0

    def solve(self, problem, budget):
        self.calls += 1
        if isinstance(self.answer, BaseException):
            raise self.answer
        return Result(self.answer, self.plan)


class Endless:
    """Works until its budget ends."""

    def solve(self, problem, budget):
        while True:
            budget.check()
            time.sleep(0.001)
