"""Sorting fruit from bottles, where some things stand behind others."""

from __future__ import annotations

from random import Random

from nsplan.domains import open_domain
from nsplan.pddl import parse
from nsplan.worlds.symbolic import SymbolicWorld

_FRUIT = ("apple", "lemon", "pear")
_BOTTLES = ("ketchup", "milk", "vinegar")
_GOAL = "(forall (?i - fruit) (on-plate ?i plate1)) (forall (?i - bottle) (on-plate ?i plate2))"


class Sorting(SymbolicWorld):
    """Six things, of which two are not known to exist until what stands before them is moved."""

    request = "Put all the fruit on plate1 and all the bottles on plate2."

    def __init__(self, seed: int = 0, *, slip: float = 0.0, interference: float = 0.0) -> None:
        items = Random(seed).sample([*_FRUIT, *_BOTTLES], 6)
        objects = f"{' '.join(_FRUIT)} - fruit {' '.join(_BOTTLES)} - bottle plate1 plate2 - plate"
        facts = " ".join(f"(on-table {item})" for item in items)
        text = f"(:objects {objects}) (:init (arm-empty) {facts}) (:goal (and {_GOAL}))"
        problem = parse(open_domain("sorting").domain, f"(define (problem sorting) (:domain sorting) {text})")
        hidden = {
            behind: f"(not (and (on-table {front}) (on-table {behind})))"
            for behind, front in zip(items[:2], items[2:4], strict=True)
        }
        super().__init__(problem, seed, slip=slip, interference=interference, hidden=hidden)
