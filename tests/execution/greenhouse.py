"""Beds to water, and a world that keeps every call, so that a step taken twice shows."""

import threading

import nsplan
from nsplan.planners import Search

PATIENCE = 20
DOMAIN = """(define (domain greenhouse) (:types robot bed)
  (:predicates (tends ?r - robot ?b - bed) (dry ?b - bed) (wet ?b - bed))
  (:action water :parameters (?r - robot ?b - bed) :precondition (and (tends ?r ?b) (dry ?b))
    :effect (and (not (dry ?b)) (wet ?b))))"""
FIXED = ["(tends ann kale)", "(tends bob leek)", "(tends ann mint)"]
START = ["(dry kale)", "(dry leek)", "(dry mint)"]


def beds(*wanted, domain=DOMAIN):
    return nsplan.parse(
        domain,
        f"""(define (problem p) (:domain greenhouse) (:objects ann bob - robot kale leek mint - bed)
          (:init {" ".join(FIXED + START)}) (:goal (and {" ".join(f"(wet {bed})" for bed in wanted)})))""",
    )


def execute(problem, world, **controls):
    return nsplan.execute(problem, world, **{"planner": Search(), "timeout": PATIENCE, **controls})


class Greenhouse:
    """`during` gets the bed in the middle of each step. Each goal in `inbox` is passed on once."""

    def __init__(self, during=lambda bed: None):
        self.during, self.facts, self.watered, self.inbox = during, {*FIXED, *START}, [], []
        self._lock = threading.Lock()

    def observe(self):
        return nsplan.Observation(self.facts, goal=self.inbox.pop(0) if self.inbox else None)

    def step(self, step):
        self.watered.append(bed := step.args[1])
        self.during(bed)
        with self._lock:
            self.facts = self.facts - {f"(dry {bed})"} | {f"(wet {bed})"}
        return True
