"""A yard with two ways from the dock to the shed."""

from nsplan.domains import open_domain
from nsplan.pddl import parse_domain

YARD = open_domain(
    parse_domain("""(define (domain yard) (:types bay crate)
      (:predicates (truck-at ?b - bay) (lane ?a ?b - bay) (stored ?c - crate ?b - bay) (aboard ?c - crate))
      (:action drive :parameters (?a ?b - bay) :precondition (and (truck-at ?a) (lane ?a ?b))
       :effect (and (not (truck-at ?a)) (truck-at ?b)))
      (:action lift :parameters (?c - crate ?b - bay) :precondition (and (truck-at ?b) (stored ?c ?b))
       :effect (and (not (stored ?c ?b)) (aboard ?c)))
      (:action lower :parameters (?c - crate ?b - bay) :precondition (and (truck-at ?b) (aboard ?c))
       :effect (and (not (aboard ?c)) (stored ?c ?b))))"""),
    phrases={
        "truck-at": ["the truck is in ?b", "drive to ?b"],
        "stored": "?c is in ?b",
        "lane": "?a adjoins ?b",
    },
)
# From the dock to the shed, the short way leads through the forge.
LANES = [("dock", "forge"), ("forge", "shed"), ("dock", "gate"), ("gate", "ramp"), ("ramp", "shed")]
FACTS = ["(truck-at dock)", "(stored fuel dock)", "(stored sand gate)"]
FACTS += [f"(lane {a} {b})" for lane in LANES for a, b in (lane, lane[::-1])]
