"""Three workplaces. Each says in PDDL what nsplan is told, and in Python what really happens."""

from __future__ import annotations

from collections.abc import Iterator

from nsplan.evaluation.suites.concurrent.workplace import Effects, Job, Workplace


class Lab(Workplace):
    """One arm, tips that run out, and an incubator with two slots, whose door may spring open."""

    finished, item_type = "measured", "plate"
    pddl = """(define (domain assays) (:types plate)
      (:predicates (fresh ?p - plate) (dosed ?p - plate) (grown ?p - plate) (measured ?p - plate)
        (arm-free) (door-shut))
      (:functions (tips) (slots))
      (:durative-action dose :parameters (?p - plate) :duration (= ?duration 2)
        :condition (and (at start (fresh ?p)) (at start (arm-free)) (at start (>= (tips) 1)))
        :effect (and (at start (not (arm-free))) (at start (decrease (tips) 1))
          (at end (arm-free)) (at end (dosed ?p))))
      (:durative-action incubate :parameters (?p - plate) :duration (= ?duration 7)
        :condition (and (at start (dosed ?p)) (at start (>= (slots) 1)) (over all (door-shut)))
        :effect (and (at start (decrease (slots) 1)) (at end (increase (slots) 1)) (at end (grown ?p))))
      (:durative-action measure :parameters (?p - plate) :duration (= ?duration 1)
        :condition (and (at start (grown ?p)) (at start (arm-free)))
        :effect (and (at start (not (arm-free))) (at end (arm-free)) (at end (measured ?p))))
      (:action shut-door :effect (door-shut)))"""

    def furnish(self) -> None:
        self.facts = {"arm-free", "door-shut", *(f"fresh {plate}" for plate in self.items)}
        self.numbers = {"tips": 12, "slots": self.random.randint(2, 3)}

    def job(self, action: str, *args: str) -> Job:
        take, free = {"arm-free": False}, {"arm-free": True}
        match action, *args:
            case "dose", plate:
                is_ready = self.has(f"fresh {plate}", "arm-free") and self.numbers["tips"] > 0
                return Job(2, is_ready, {**take, "tips": -1}, {**free, f"dosed {plate}": True}, free)
            case "incubate", plate:
                is_ready, leave = self.has(f"dosed {plate}") and self.numbers["slots"] > 0, {"slots": 1}
                return Job(7, is_ready, {"slots": -1}, {**leave, f"grown {plate}": True}, leave, "door-shut")
            case "measure", plate:
                is_ready = self.has(f"grown {plate}", "arm-free")
                return Job(1, is_ready, take, {**free, f"measured {plate}": True}, free)
        return Job(0, True, {}, {"door-shut": True})

    def mishap(self) -> Effects:
        return {"door-shut": False}


class Corridors(Workplace):
    """Two robots, which only rules keep out of one corridor, off wet floors and above their reserve.

    A drive that breaks off leaves its robot in the corridor.
    """

    finished, item_type = "inspected", "meter"
    robots, rooms = ("ada", "bob"), ("north", "east", "south")
    rules = (
        "(forall (?c - corridor) (always (not (and (inside ada ?c) (inside bob ?c)))))",
        "(forall (?r - robot ?a - room) (always (not (and (in ?r ?a) (wet ?a)))))",
        "(forall (?r - robot) (always (>= (battery ?r) 10)))",
    )
    pddl = """(define (domain corridors) (:types robot room corridor meter)
      (:predicates (in ?r - robot ?a - room) (inside ?r - robot ?c - corridor) (wet ?a - room)
        (joins ?c - corridor ?a ?b - room) (hangs ?m - meter ?a - room) (inspected ?m - meter))
      (:functions (battery ?r - robot))
      (:durative-action drive :parameters (?r - robot ?a ?b - room ?c - corridor) :duration (= ?duration 4)
        :condition (and (at start (in ?r ?a)) (at start (joins ?c ?a ?b)))
        :effect (and (at start (not (in ?r ?a))) (at start (inside ?r ?c))
          (at start (decrease (battery ?r) 20)) (at end (not (inside ?r ?c))) (at end (in ?r ?b))))
      (:durative-action inspect :parameters (?r - robot ?m - meter ?a - room) :duration (= ?duration 3)
        :condition (and (at start (hangs ?m ?a)) (over all (in ?r ?a))) :effect (at end (inspected ?m)))
      (:durative-action charge :parameters (?r - robot ?a - room) :duration (= ?duration 5)
        :condition (and (at start (<= (battery ?r) 40)) (over all (in ?r ?a)))
        :effect (at end (increase (battery ?r) 60)))
      (:durative-action dry :parameters (?a - room) :duration (= ?duration 3)
        :condition (at start (wet ?a)) :effect (at end (not (wet ?a)))))"""

    def furnish(self) -> None:
        self.corridors = {"lane": ("north", "east"), "ramp": ("east", "south")}
        for kind, names in (("robot", self.robots), ("room", self.rooms), ("corridor", self.corridors)):
            self.objects |= dict.fromkeys(names, kind)
        for corridor, (a, b) in self.corridors.items():
            self.facts |= {f"joins {corridor} {a} {b}", f"joins {corridor} {b} {a}"}
        self.facts |= {f"in {robot} north" for robot in self.robots}
        self.facts |= {f"hangs {meter} {self.random.choice(self.rooms)}" for meter in self.items}
        self.numbers = {f"battery {robot}": self.random.choice((25, 45, 70)) for robot in self.robots}

    def job(self, action: str, *args: str) -> Job:
        match action, *args:
            case "drive", robot, here, there, way:
                start = {f"in {robot} {here}": False, f"inside {robot} {way}": True, f"battery {robot}": -20}
                end = {f"inside {robot} {way}": False, f"in {robot} {there}": True}
                return Job(4, self.has(f"in {robot} {here}", f"joins {way} {here} {there}"), start, end, None)
            case "inspect", robot, meter, room:
                end = {f"inspected {meter}": True}
                return Job(3, self.has(f"hangs {meter} {room}"), {}, end, over_all=f"in {robot} {room}")
            case "charge", robot, room:
                battery = f"battery {robot}"
                return Job(5, self.numbers[battery] <= 40, {}, {battery: 60}, over_all=f"in {robot} {room}")
        return Job(3, self.has(f"wet {args[0]}"), {}, {f"wet {args[0]}": False})

    def mishap(self) -> Effects:
        empty = [room for room in self.rooms if not any(self.has(f"in {r} {room}") for r in self.robots)]
        return {f"wet {self.random.choice(empty)}": True}

    def broken_rules(self) -> Iterator[str]:
        for corridor in self.corridors:
            if self.has(*(f"inside {robot} {corridor}" for robot in self.robots)):
                yield f"two robots are in the {corridor}"
        for robot in self.robots:
            if any(self.has(f"in {robot} {room}", f"wet {room}") for room in self.rooms):
                yield f"{robot} is on a wet floor"
            if self.numbers[f"battery {robot}"] < 10:
                yield f"{robot} is below its reserve"


class Shop(Workplace):
    """Painting must overlap a run of the fan, which may trip. Parts ship only while the gate is open."""

    finished, item_type = "shipped", "part"
    timetable = tuple((time, "gate-open", number % 2 == 0) for number, time in enumerate((9, 16, 22, 30, 36)))
    pddl = """(define (domain paint-shop) (:types part)
      (:predicates (blank ?p - part) (sawn ?p - part) (painted ?p - part) (shipped ?p - part)
        (saw-free) (fan-idle) (fan-on) (gate-open))
      (:durative-action saw :parameters (?p - part) :duration (= ?duration 2)
        :condition (and (at start (blank ?p)) (at start (saw-free)))
        :effect (and (at start (not (saw-free))) (at end (saw-free)) (at end (sawn ?p))))
      (:durative-action ventilate :parameters () :duration (= ?duration 8)
        :condition (at start (fan-idle))
        :effect (and (at start (not (fan-idle))) (at start (fan-on))
          (at end (not (fan-on))) (at end (fan-idle))))
      (:durative-action paint :parameters (?p - part) :duration (= ?duration 3)
        :condition (and (at start (sawn ?p)) (over all (fan-on))) :effect (at end (painted ?p)))
      (:durative-action ship :parameters (?p - part) :duration (= ?duration 2)
        :condition (and (at start (painted ?p)) (over all (gate-open))) :effect (at end (shipped ?p))))"""

    def furnish(self) -> None:
        self.facts = {"saw-free", "fan-idle", *(f"blank {part}" for part in self.items)}

    def job(self, action: str, *args: str) -> Job:
        match action, *args:
            case "saw", part:
                is_ready, free = self.has(f"blank {part}", "saw-free"), {"saw-free": True}
                return Job(2, is_ready, {"saw-free": False}, {**free, f"sawn {part}": True}, free)
            case "paint", part:
                return Job(3, self.has(f"sawn {part}"), {}, {f"painted {part}": True}, over_all="fan-on")
            case "ship", part:
                end = {f"shipped {part}": True}
                return Job(2, self.has(f"painted {part}"), {}, end, over_all="gate-open")
        off = {"fan-on": False, "fan-idle": True}
        return Job(8, self.has("fan-idle"), {"fan-on": True, "fan-idle": False}, off, off)

    def mishap(self) -> Effects:
        return {"fan-on": False}


PLACES: dict[str, type[Workplace]] = {"lab": Lab, "corridors": Corridors, "shop": Shop}
