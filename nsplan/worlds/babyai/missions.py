"""The domain, and the goal and rules that a mission stands for. No model reads the words."""

from __future__ import annotations

import re
from functools import cache

from nsplan.errors import InputError
from nsplan.pddl import Domain, Problem, parse, parse_domain

# A mission asks for deeds, not for a state. Each step counts towards a part of the mission, so that a door
# which is opened on the way through the first part still has to be opened for the second.
# `put-next` fetches its item too. If it freed the hands, plans would use it for `drop`, and block doors.
_DOMAIN = """
(define (domain babyai)
  (:requirements :typing :equality :negative-preconditions :conditional-effects)
  (:types target colour side part - object  spot thing - target  door item - thing  ball box key - item)
  (:constants red green blue purple yellow grey - colour  left right front back - side)
  (:predicates
    (coloured ?t - thing ?c - colour) (began ?t - thing ?s - side)
    (in-reach ?t - target) (behind ?t - target ?obstacle - thing) (cramped ?t - thing)
    (is-open ?d - door) (closed ?d - door) (locked ?d - door) (holding ?i - item) (hands-free) (won)
    (seen ?s - spot) (visited ?t - thing ?p - part) (picked ?i - item ?p - part)
    (opened ?d - door ?p - part) (placed ?i - item ?t - thing ?p - part))
  (:action look-at
    :parameters (?s - spot)
    :precondition (in-reach ?s)
    :effect (seen ?s))
  (:action go-to
    :parameters (?t - thing ?p - part)
    :precondition (in-reach ?t)
    :effect (visited ?t ?p))
  (:action pick-up
    :parameters (?i - item ?p - part)
    :precondition (and (in-reach ?i) (hands-free))
    :effect (and (holding ?i) (picked ?i ?p) (not (hands-free)) (not (in-reach ?i)) (not (cramped ?i))
                 (forall (?t - target) (when (behind ?t ?i) (in-reach ?t)))))
  (:action drop
    :parameters (?i - item)
    :precondition (holding ?i)
    :effect (and (hands-free) (in-reach ?i) (not (holding ?i))))
  (:action put-next
    :parameters (?i - item ?t - thing ?p - part)
    :precondition (and (hands-free) (in-reach ?i) (in-reach ?t) (not (cramped ?t)) (not (= ?i ?t)))
    :effect (placed ?i ?t ?p))
  (:action open
    :parameters (?d - door ?p - part)
    :precondition (and (in-reach ?d) (closed ?d))
    :effect (and (is-open ?d) (opened ?d ?p) (not (closed ?d))
                 (forall (?t - target) (when (behind ?t ?d) (in-reach ?t)))))
  (:action unlock
    :parameters (?d - door ?k - key ?c - colour ?p - part)
    :precondition (and (in-reach ?d) (locked ?d) (holding ?k) (coloured ?d ?c) (coloured ?k ?c))
    :effect (and (is-open ?d) (opened ?d ?p) (not (locked ?d))
                 (forall (?t - target) (when (behind ?t ?d) (in-reach ?t)))))
  (:action reopen
    :parameters (?d - door ?p - part)
    :precondition (and (in-reach ?d) (is-open ?d))
    :effect (opened ?d ?p)))
"""

_SIDES = {"on your left": "left", "on your right": "right", "in front of you": "front", "behind you": "back"}
_COLOUR = "red|green|blue|purple|yellow|grey"
_THING = re.compile(rf"(?:a|the) (?:({_COLOUR}) )?(ball|box|key|door|object)(?: ({'|'.join(_SIDES)}))?")
_DEEDS = {
    "go to (.+)": "visited",
    "pick up (.+)": "picked",
    "open (.+)": "opened",
    "put (.+) next to (.+)": "placed",
}


@cache
def babyai_domain() -> Domain:
    return parse_domain(_DOMAIN)


def read_mission(mission: str) -> Problem:
    """A problem with the mission's goal and rules. It knows of no thing yet."""
    halves = mission.split(", then ", 1) if ", then " in mission else mission.split(" after you ", 1)[::-1]
    parts = {
        part: [_condition(clause, part) for clause in half.split(" and ")]
        for part, half in zip(("first", "second"), halves, strict=False)
    }
    goal = " ".join(condition for conditions in parts.values() for condition in conditions)
    rules = " ".join(f"(sometime-before {b} {a})" for b in parts.get("second", ()) for a in parts["first"])
    return parse(
        babyai_domain(),
        f"(define (problem mission) (:domain babyai) (:objects {' '.join(parts)} - part) (:init)"
        f" (:goal (and {goal})) {rules and f'(:constraints (and {rules}))'})",
    )


def _condition(clause: str, part: str) -> str:
    for pattern, deed in _DEEDS.items():
        if match := re.fullmatch(pattern, clause):
            names, variables, traits = ("?x", "?y")[: len(match.groups())], [], []
            for name, words in zip(names, match.groups(), strict=True):
                if not (thing := _THING.fullmatch(words)):
                    raise InputError(f"BabyAI's missions have no such thing as {words!r}")
                colour, kind, side = thing.groups()
                if kind == "object":
                    kind = "item" if name == "?x" and deed in ("picked", "placed") else "thing"
                variables.append(f"{name} - {kind}")
                traits += [f"(coloured {name} {colour})"] if colour else []
                traits += [f"(began {name} {_SIDES[side]})"] if side else []
            return (
                f"(exists ({' '.join(variables)}) (and {' '.join(traits)} ({deed} {' '.join(names)} {part})))"
            )
    raise InputError(f"BabyAI's missions have no such clause as {clause!r}")
