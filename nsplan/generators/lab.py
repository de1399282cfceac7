"""Plates that one arm takes through a row of stations, with each station's room spelled in several ways."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from nsplan.pddl import Problem, parse


class Station(NamedTuple):
    room: int
    minutes: int


STATIONS = (Station(1, 2), Station(1, 5), Station(4, 30), Station(1, 3))


class Spelling(NamedTuple):
    """What a step needs and does as it enters `?to` and as it leaves `?from`."""

    needs: str = ""
    takes: str = ""
    gives: str = ""
    init: Callable[[str, int], str] = lambda station, room: ""
    entering: str = ""
    leaving: str = ""
    needs_to_leave: str = ""
    objects: Callable[[str, int], str] = lambda station, room: ""
    rule: str = ""


def _each(text: str) -> Callable[[str, int], str]:
    return lambda station, room: " ".join(text.format(s=station, n=n, m=n + 1) for n in range(room))


def _levels(station: str, room: int) -> str:
    return f"(level {station} {station}-0) " + _each("(above {s}-{n} {s}-{m})")(station, room)


SPELLINGS: Mapping[str, Spelling] = {
    "counting-down": Spelling(
        "(at start (>= (count ?to) 1))",
        "(at start (decrease (count ?to) 1))",
        "(at end (increase (count ?from) 1))",
        lambda station, room: f"(= (count {station}) {room})",
    ),
    "counting-up": Spelling(
        "(at start (< (count ?to) (room ?to)))",
        "(at start (increase (count ?to) 1))",
        "(at end (decrease (count ?from) 1))",
        lambda station, room: f"(= (count {station}) 0) (= (room {station}) {room})",
        needs_to_leave="(at start (> (count ?from) 0))",
    ),
    "rule": Spelling(
        takes="(at start (increase (count ?to) 1))",
        gives="(at end (decrease (count ?from) 1))",
        init=lambda station, room: f"(= (count {station}) 0) (= (room {station}) {room})",
        rule="(forall (?s - station) (always (<= (count ?s) (room ?s))))",
    ),
    "levels": Spelling(
        "(at start (level ?to ?a)) (at start (above ?a ?b))",
        "(at start (not (level ?to ?a))) (at start (level ?to ?b))",
        "(at end (not (level ?from ?c))) (at end (level ?from ?d))",
        _levels,
        "?a ?b - unit",
        "?c ?d - unit",
        "(at end (level ?from ?c)) (at start (above ?d ?c))",
        lambda station, room: _each("{s}-{n}")(station, room + 1),
    ),
    "free-slots": Spelling(
        "(at start (part ?a ?to)) (at start (free ?a))",
        "(at start (not (free ?a))) (at end (in ?p ?a))",
        "(at start (not (in ?p ?c))) (at end (free ?c))",
        _each("(part {s}-{n} {s}) (free {s}-{n})"),
        "?a - unit",
        "?c - unit",
        "(at start (part ?c ?from)) (at start (in ?p ?c))",
        _each("{s}-{n}"),
    ),
    "busy-slots": Spelling(
        "(at start (part ?a ?to)) (at start (not (busy ?a)))",
        "(at start (busy ?a)) (at end (in ?p ?a))",
        "(at start (not (in ?p ?c))) (at end (not (busy ?c)))",
        _each("(part {s}-{n} {s})"),
        "?a - unit",
        "?c - unit",
        "(at start (part ?c ?from)) (at start (in ?p ?c))",
        _each("{s}-{n}"),
    ),
}


def lab(plates: int, spelling: str = "counting-down", stations: Sequence[Station] = STATIONS) -> Problem:
    """Each plate is brought in, treated at every station in turn, and put away. A move takes a minute."""
    way, names = SPELLINGS[spelling], [f"s{number}" for number in range(len(stations))]
    rooms = [(name, station.room) for name, station in zip(names, stations, strict=True)]
    units, plate_names = " ".join(way.objects(*room) for room in rooms).strip(), _each("p{n}")("", plates)
    init = [
        f"(arm-free) (first {names[0]}) (last {names[-1]}) {_each('(waiting p{n})')('', plates)}",
        *(f"(next {one} {other})" for one, other in pairwise(names)),
        *(f"(= (minutes {name}) {station.minutes})" for name, station in zip(names, stations, strict=True)),
        *(way.init(*room) for room in rooms),
    ]
    return parse(
        _domain(way),
        f"""(define (problem day) (:domain lab)
          (:objects {plate_names} - plate {" ".join(names)} - station {units and f"{units} - unit"})
          (:init {" ".join(init)}) (:goal (and {_each("(stored p{n})")("", plates)}))
          {way.rule and f"(:constraints {way.rule})"})""",
    )


def lab_bound(plates: int, stations: Sequence[Station] = STATIONS) -> int:
    """No schedule is shorter: one plate's way through, and the others' turns at the bottleneck."""
    alone = sum(station.minutes + 1 for station in stations) + 1
    waits = [(plates - 1) // station.room * (station.minutes + 2) for station in stations]
    return max(alone + max(waits), plates * (len(stations) + 1))


def _domain(way: Spelling) -> str:
    enters = f"{way.takes} (at end (at ?p ?to))"
    may_leave = f"(at start (at ?p ?from)) (at start (treated ?p ?from)) {way.needs_to_leave}"
    leaves = f"(at start (not (at ?p ?from))) {way.gives}"
    moves = {
        "bring": (
            f"?to - station {way.entering}",
            f"(at start (waiting ?p)) (at start (first ?to)) {way.needs}",
            f"(at start (not (waiting ?p))) {enters}",
        ),
        "move": (
            f"?from ?to - station {way.entering} {way.leaving}",
            f"(at start (next ?from ?to)) {may_leave} {way.needs}",
            f"{leaves} {enters}",
        ),
        "store": (
            f"?from - station {way.leaving}",
            f"(at start (last ?from)) {may_leave}",
            f"{leaves} (at end (stored ?p))",
        ),
    }
    actions = [
        f"""(:durative-action {name} :parameters (?p - plate {parameters}) :duration (= ?duration 1)
          :condition (and (at start (arm-free)) {condition})
          :effect (and (at start (not (arm-free))) (at end (arm-free)) {effect}))"""
        for name, (parameters, condition, effect) in moves.items()
    ]
    return f"""(define (domain lab) (:types plate station unit)
      (:predicates (arm-free) (waiting ?p - plate) (stored ?p - plate) (at ?p - plate ?s - station)
        (treated ?p - plate ?s - station) (first ?s - station) (last ?s - station) (next ?s ?t - station)
        (level ?s - station ?u - unit) (above ?u ?v - unit) (part ?u - unit ?s - station)
        (free ?u - unit) (busy ?u - unit) (in ?p - plate ?u - unit))
      (:functions (minutes ?s - station) (count ?s - station) (room ?s - station))
      (:durative-action treat :parameters (?p - plate ?s - station) :duration (= ?duration (minutes ?s))
        :condition (and (at start (at ?p ?s)) (over all (at ?p ?s))) :effect (at end (treated ?p ?s)))
      {" ".join(actions)})"""
