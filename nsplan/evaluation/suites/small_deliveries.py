"""Small generated deliveries with capacities or costs: the default planner against optimal search."""

from __future__ import annotations

import math
import random
import statistics
import time
from collections.abc import Iterator
from functools import partial
from itertools import combinations

from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.tables import table
from nsplan.pddl import Problem, parse, validate
from nsplan.planners import FastDownward
from nsplan.solving import solve

PART = "small-deliveries"
_TASKS = 30
_SECONDS = 60
_DOMAIN = """(define (domain courier) (:requirements :typing :negative-preconditions :action-costs)
  (:types place parcel bin)
  (:predicates (courier-at ?p - place) (lies ?x - parcel ?p - place) (in ?x - parcel ?b - bin)
    (empty ?b - bin) (way ?from ?to - place) (shut ?p - place))
  (:functions (length ?from ?to - place) (total-cost))
  (:action go :parameters (?from ?to - place)
    :precondition (and (courier-at ?from) (way ?from ?to) (not (shut ?to)))
    :effect (and (not (courier-at ?from)) (courier-at ?to) (increase (total-cost) (length ?from ?to))))
  (:action open :parameters (?from ?to - place)
    :precondition (and (courier-at ?from) (way ?from ?to) (shut ?to))
    :effect (and (not (shut ?to)) (increase (total-cost) 1)))
  (:action take :parameters (?x - parcel ?b - bin ?p - place)
    :precondition (and (courier-at ?p) (lies ?x ?p) (empty ?b))
    :effect (and (in ?x ?b) (not (lies ?x ?p)) (not (empty ?b)) (increase (total-cost) 1)))
  (:action leave :parameters (?x - parcel ?b - bin ?p - place) :precondition (and (courier-at ?p) (in ?x ?b))
    :effect (and (lies ?x ?p) (empty ?b) (not (in ?x ?b)) (increase (total-cost) 1))))"""


def delivery(seed: int) -> Problem:
    """One courier with 1 to 3 bins and 2 to 4 goals, among idle parcels. Odd seeds count costs."""
    draw = random.Random(seed)
    places = [f"place{i}" for i in range(draw.randint(6, 12))]
    bins = [f"bin{i}" for i in range(draw.randint(1, 3))]
    goal_count = draw.randint(2, 4)
    parcels = [f"parcel{i}" for i in range(goal_count + draw.randint(0, 3))]
    ways = [(draw.choice(places[:i]), places[i]) for i in range(1, len(places))]
    ways += draw.sample([pair for pair in combinations(places, 2) if pair not in ways], len(places) // 3)
    facts = [f"(courier-at {places[0]})", "(= (total-cost) 0)", *(f"(empty {name})" for name in bins)]
    facts += [f"(shut {place})" for place in draw.sample(places[1:], draw.randint(0, 2))]
    for one, other in ways:
        length = draw.randint(1, 20)
        facts += [f"(way {a} {b}) (= (length {a} {b}) {length})" for a, b in ((one, other), (other, one))]
    journeys = {parcel: draw.sample(places, 2) for parcel in parcels}
    facts += [f"(lies {parcel} {origin})" for parcel, (origin, _) in journeys.items()]
    goals = [f"(lies {parcel} {journeys[parcel][1]})" for parcel in parcels[:goal_count]]
    return parse(
        _DOMAIN,
        f"""(define (problem round-{seed}) (:domain courier)
        (:objects {" ".join(places)} - place {" ".join(parcels)} - parcel {" ".join(bins)} - bin)
        (:init {" ".join(facts)}) (:goal (and {" ".join(goals)}))
        {"(:metric minimize (total-cost))" if seed % 2 else ""})""",
    )


def cases(settings: Settings) -> Iterator[Case]:
    for seed in range(settings.seed, settings.seed + (settings.episodes or _TASKS)):
        key = {"part": PART, "task": f"round-{seed}", "method": "nsplan"}
        yield Case(key, partial(_run, seed, settings.timeout or _SECONDS))


def _run(seed: int, limit: float) -> Row:
    problem, started = delivery(seed), time.monotonic()
    ours = solve(problem, timeout=limit).plan
    seconds = time.monotonic() - started
    best = solve(problem, FastDownward(optimal=True), timeout=limit).plan
    cost, least = (None if plan is None else validate(problem, plan).cost for plan in (ours, best))
    return {"success": ours is not None, "cost": cost, "least": least, "seconds": seconds}


def report(rows: list[Row]) -> str:
    ratios = [row["cost"] / row["least"] for row in rows if row.get("cost") and row.get("least")]
    if not ratios:
        return "No task was solved by both planners."
    optimal = sum(math.isclose(ratio, 1) for ratio in ratios)
    seconds = statistics.median(row["seconds"] for row in rows if "seconds" in row)
    header = ["tasks", "solved by both", "optimal", "worst cost ratio", "median s"]
    return table(header, [[len(rows), len(ratios), optimal, max(ratios), seconds]])
