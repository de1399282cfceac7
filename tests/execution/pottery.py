"""A pottery whose steps take time: one trolley, a kiln with two shelves, and a fan that glazing needs."""

import nsplan
from nsplan.worlds import SymbolicWorld

DOMAIN = """(define (domain pottery) (:types pot)
  (:predicates (raw ?p - pot) (loaded ?p - pot) (fired ?p - pot) (glazed ?p - pot) (cracked ?p - pot)
    (trolley-free) (door-shut) (fan-on) (mains))
  (:functions (shelves) (gas))
  (:durative-action load :parameters (?p - pot) :duration (= ?duration 1)
    :condition (and (at start (raw ?p)) (at start (trolley-free)))
    :effect (and (at start (not (raw ?p))) (at start (not (trolley-free)))
      (at end (loaded ?p)) (at end (trolley-free))))
  (:durative-action fire :parameters (?p - pot) :duration (= ?duration 10)
    :condition (and (at start (loaded ?p)) (at start (>= (shelves) 1)) (at start (>= (gas) 5))
      (over all (door-shut)))
    :effect (and (at start (decrease (shelves) 1)) (at end (increase (shelves) 1))
      (at end (decrease (gas) 5)) (at end (fired ?p))))
  (:durative-action ventilate :parameters () :duration (= ?duration 6)
    :condition (and (at start (mains)) (at start (not (fan-on))))
    :effect (and (at start (fan-on)) (at end (not (fan-on)))))
  (:durative-action glaze :parameters (?p - pot) :duration (= ?duration 4)
    :condition (and (at start (fired ?p)) (over all (fan-on))) :effect (at end (glazed ?p)))
  (:action shut :precondition (not (door-shut)) :effect (door-shut))
  (:action peek :precondition (door-shut) :effect (not (door-shut))))"""

POTS = "jug", "mug", "urn", "vase"


def task(goal="(and)", init="", gas=100, rules=""):
    raw = " ".join(f"(raw {pot})" for pot in POTS)
    return nsplan.parse(
        DOMAIN,
        f"""(define (problem day) (:domain pottery) (:objects {" ".join(POTS)} - pot)
          (:init {raw} (trolley-free) (door-shut) (mains) (= (shelves) 2) (= (gas) {gas}) {init})
          (:goal {goal}) {rules and f"(:constraints {rules})"})""",
    )


def fired(*pots):
    return f"(and {' '.join(f'(fired {pot})' for pot in pots)})"


class Pottery(SymbolicWorld):
    """`late` gives steps some more time before they begin, and `ran` has each step's start and end."""

    def __init__(self, problem, late=(), **options):
        super().__init__(problem, **options)
        self.late, self.ran = dict(late), []

    def step(self, step):
        began = self.clock.now
        try:
            if delay := self.late.pop(str(step), 0):
                self.clock.sleep(delay)
            return super().step(step)
        finally:
            self.ran.append((str(step), began, self.clock.now))

    def span(self, step):
        """Of its last run."""
        return next((began, ended) for text, began, ended in reversed(self.ran) if text == step)

    def has(self, fact):
        return fact in map(str, self.truth.init)


def details(episode, stage):
    return [event.detail for event in episode.events if event.stage == stage]
