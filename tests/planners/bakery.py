"""Timed tasks for deadlines and for sharing work: a bakery, in several encodings, and couriers."""

import nsplan

# How room on a bench is tested, taken and freed.
ROOM = {
    "counter": ("(>= (room ?to) 1)", "(decrease (room ?to) 1)", "(increase (room ?from) 1)"),
    "load": ("(< (load ?to) (room ?to))", "(increase (load ?to) 1)", "(decrease (load ?from) 1)"),
    "free": ("(free ?to)", "(when (small ?to) (not (free ?to)))", "(free ?from)"),
    "taken": ("(not (taken ?to))", "(when (small ?to) (taken ?to))", "(not (taken ?from))"),
}


def _work(name, before, after, minutes):
    return f"""(:durative-action {name} :parameters (?t - tray ?b - bench) :duration (= ?duration {minutes})
      :condition (and (at start {before}) (at start (can-{name} ?b)) (over all (on ?t ?b)))
      :effect (at end ({after} ?t)))"""


def bakery_domain(encoding="counter", more_predicates="", more_actions="", gate="(and)"):
    has_room, take, free = ROOM[encoding]
    return f"""(define (domain bakery) (:requirements :adl :durative-actions :numeric-fluents)
    (:types tray bench)
    (:predicates (on ?t - tray ?b - bench) (hands-free) (kneaded ?t - tray) (baked ?t - tray) (iced ?t - tray)
      (can-knead ?b - bench) (can-bake ?b - bench) (can-ice ?b - bench) (fresh ?t - tray) (stale ?t - tray)
      (free ?b - bench) (taken ?b - bench) (small ?b - bench) {more_predicates})
    (:functions (room ?b - bench) (load ?b - bench))
    (:durative-action carry :parameters (?t - tray ?from ?to - bench) :duration (= ?duration 1)
      :condition (and (at start (on ?t ?from)) (at start (hands-free)) (at start {has_room})
        (at start (not (= ?from ?to))) (at start {gate}))
      :effect (and (at start (not (on ?t ?from))) (at start (not (hands-free))) (at start {take})
        (at end {free}) (at end (on ?t ?to)) (at end (hands-free))))
    {_work("knead", gate, "kneaded", 3)}
    {_work("bake", f"(and (kneaded ?t) {gate})", "baked", 20)}
    {_work("ice", f"(and (baked ?t) (fresh ?t) (not (stale ?t)) {gate})", "iced", 2)} {more_actions})"""


def bakery(trays, ovens=1, encoding="counter", init="", goal="", placed=None, domain=None, shelves=1):
    """Alone, a tray is iced after 28 minutes: three carries, and 3, 20 and 2 of work."""
    names, placed = [f"t{n}" for n in range(1, trays + 1)], placed or {}
    rooms = {"rack": 999, "table": 1, "counter": 1, **{f"oven{n}": shelves for n in range(ovens)}}
    facts = [f"(on {name} {placed.get(name, 'rack')}) (fresh {name})" for name in names]
    for bench, room in rooms.items():
        load = list(placed.values()).count(bench)
        left = room - load if encoding == "counter" else room
        facts.append(f"(= (room {bench}) {left}) (= (load {bench}) {load})")
        facts.append(f"(small {bench})" if bench != "rack" else "")
        facts.append(f"(taken {bench})" if load and bench != "rack" else f"(free {bench})")
    facts += [f"(can-bake oven{n})" for n in range(ovens)]
    return nsplan.parse(
        domain or bakery_domain(encoding),
        f"""(define (problem day) (:domain bakery)
        (:objects {" ".join(names)} - tray {" ".join(rooms)} - bench)
        (:init (hands-free) (can-knead table) (can-ice counter) {" ".join(facts)} {init})
        (:goal (and {" ".join(f"(iced {name})" for name in names)} {goal})))""",
    )


COURIERS = """(define (domain couriers) (:requirements :typing :durative-actions :numeric-fluents)
  (:types letter courier door)
  (:predicates (stands ?c - courier ?d - door) (lies ?l - letter ?d - door) (bears ?c - courier ?l - letter)
    (idle ?c - courier) (open ?d - door) (sorted ?l - letter) (stamped ?l - letter))
  (:functions (way ?a ?b - door))
  (:durative-action sort :parameters (?l - letter) :duration (= ?duration 1)
    :condition (and) :effect (at end (sorted ?l)))
  (:durative-action stamp :parameters (?l - letter) :duration (= ?duration 1)
    :condition (at start (sorted ?l)) :effect (at end (stamped ?l)))
  (:durative-action walk :parameters (?c - courier ?a ?b - door) :duration (= ?duration (way ?a ?b))
    :condition (at start (stands ?c ?a))
    :effect (and (at start (not (stands ?c ?a))) (at end (stands ?c ?b))))
  (:durative-action take :parameters (?c - courier ?l - letter ?d - door) :duration (= ?duration 1)
    :condition (and (over all (stands ?c ?d)) (at start (lies ?l ?d)) (at start (idle ?c)))
    :effect (and (at start (not (lies ?l ?d))) (at start (not (idle ?c))) (at end (bears ?c ?l))))
  (:durative-action post :parameters (?c - courier ?l - letter ?d - door) :duration (= ?duration 1)
    :condition (and (over all (stands ?c ?d)) (over all (open ?d)) (at start (bears ?c ?l))
      (at start (stamped ?l)))
    :effect (and (at start (not (bears ?c ?l))) (at end (lies ?l ?d)) (at end (idle ?c)))))"""


def couriers(letters, starts=(0,), init="", closed=()):
    """Doors lie along a street, two minutes apart. Letter n goes from door 0 to door n."""
    doors, numbers = range(letters + 1), range(1, letters + 1)
    facts = [f"(= (way d{a} d{b}) {2 * abs(a - b)})" for a in doors for b in doors if a != b]
    facts += [f"(stands c{n} d{door}) (idle c{n})" for n, door in enumerate(starts)]
    facts += [f"(lies l{n} d0)" for n in numbers] + [f"(open d{n})" for n in numbers if n not in closed]
    objects = [f"d{n} - door" for n in doors] + [f"l{n} - letter" for n in numbers]
    objects += [f"c{n} - courier" for n in range(len(starts))]
    return nsplan.parse(
        COURIERS,
        f"""(define (problem round) (:domain couriers) (:objects {" ".join(objects)})
        (:init {" ".join(facts)} {init}) (:goal (and {" ".join(f"(lies l{n} d{n})" for n in numbers)})))""",
    )


PRESSES = """(define (domain presses) (:requirements :typing :durative-actions :numeric-fluents)
  (:types sheet press) (:predicates (free ?p - press) (cut ?s - sheet) (bent ?s - sheet))
  (:functions (pace ?p - press))
  (:durative-action cut :parameters (?s - sheet ?p - press) :duration (= ?duration (pace ?p))
    :condition (at start (free ?p))
    :effect (and (at start (not (free ?p))) (at end (free ?p)) (at end (cut ?s))))
  (:durative-action bend :parameters (?s - sheet ?p - press) :duration (= ?duration (pace ?p))
    :condition (and (at start (free ?p)) (at start (cut ?s)))
    :effect (and (at start (not (free ?p))) (at end (free ?p)) (at end (bent ?s)))))"""


def presses(sheets, paces):
    names = [f"s{n}" for n in range(1, sheets + 1)]
    return nsplan.parse(
        PRESSES,
        f"""(define (problem shift) (:domain presses)
        (:objects {" ".join(names)} - sheet {" ".join(f"p{n}" for n in range(len(paces)))} - press)
        (:init {" ".join(f"(free p{n}) (= (pace p{n}) {pace})" for n, pace in enumerate(paces))})
        (:goal (forall (?s - sheet) (bent ?s))))""",
    )
