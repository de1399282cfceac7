"""A sprayer among rows of vines, which sees only the row that it is in."""

import nsplan
from nsplan.domains import open_domain
from nsplan.models import Scripted

DOMAIN = """(define (domain vineyard) (:requirements :typing :fluents) (:types row crate)
  (:predicates (at ?r - row) (track ?a ?b - row) (socket ?r - row) (muddy ?r - row) (sprayed ?r - row)
    (tagged ?r - row) (lies ?c - crate ?r - row) (loaded ?c - crate))
  (:functions (charge) (slope ?r - row))
  (:action drive :parameters (?a ?b - row) :precondition (and (at ?a) (track ?a ?b))
    :effect (and (not (at ?a)) (at ?b) (decrease (charge) 2)))
  (:action spray :parameters (?r - row) :precondition (at ?r)
    :effect (and (sprayed ?r) (decrease (charge) 1)))
  (:action drain :parameters (?r - row) :precondition (and (at ?r) (muddy ?r)) :effect (not (muddy ?r)))
  (:action load :parameters (?c - crate ?r - row) :precondition (and (at ?r) (lies ?c ?r))
    :effect (and (not (lies ?c ?r)) (loaded ?c)))
  (:action plug :parameters (?r - row) :precondition (and (at ?r) (socket ?r))
    :effect (assign (charge) 100)))"""
PHRASES = """[predicates]
at = ["the sprayer is at ?r", "go to ?r", "enter ?r"]
muddy = "?r is muddy"
sprayed = ["?r is sprayed", "spray ?r"]
lies = "?c lies in ?r"
loaded = ["?c is loaded", "load ?c"]
"""
ROWS = ["shed", "east", "west", "ridge", "top"]
# The short way to the top is by the east.
_TRACKS = [("shed", "east"), ("east", "top"), ("shed", "west"), ("west", "ridge"), ("ridge", "top")]
MAP = ["(socket shed)", *(f"(track {x} {y})" for a, b in _TRACKS for x, y in ((a, b), (b, a)))]


def options(folder, **more):
    (folder / "domain.pddl").write_text(DOMAIN)
    (folder / "phrases.toml").write_text(PHRASES)
    return {"domain": open_domain(folder), "model": Scripted([]), "facts": MAP, **more}


class Sprayer:
    """`view` is how it says that its look is partial."""

    def __init__(self, *facts, view="covers", charge=80):
        self.facts, self.view, self.charge, self.row, self.visited = set(facts), view, charge, "shed", []

    def observe(self):
        here = [fact for fact in self.facts if self.row in fact or "loaded" in fact]
        view = {
            "covers": {"covers": [self.row]},
            "hidden": {"hidden": [row for row in ROWS if row != self.row]},
            "sensed": {"sensed": ["at"]},
            "all": {"covers": [self.row], "sensed": ["at", "muddy", "lies"], "hidden": ["box"]},
        }[self.view]
        facts = [f"(at {self.row})", f"(= (charge) {self.charge})", *here]
        return nsplan.Observation(facts, objects={"box": "crate", **dict.fromkeys(ROWS, "row")}, **view)

    def step(self, step):
        match step.name, *step.args:
            case "drive", _, row:
                self.row, self.charge = row, self.charge - 2
                self.visited.append(row)
            case "spray", row:
                self.facts.add(f"(sprayed {row})")
                self.charge -= 1
            case "drain", row:
                self.facts.remove(f"(muddy {row})")
            case "load", crate, row:
                self.facts = self.facts - {f"(lies {crate} {row})"} | {f"(loaded {crate})"}
            case "plug", _:
                self.charge = 100
        return True
