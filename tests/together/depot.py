"""One task with any choice of features, and a world that judges for itself. It shares no code with nsplan.

Each feature sets a trap on the shortest way to the goal, so a feature that is ignored shows as a breach.
"""

import threading
import time
from dataclasses import dataclass, field

import nsplan
from nsplan.models import Reply, Sample

FEATURES = (
    "rule",
    "count",
    "number",
    "duration",
    "derived",
    "feasible",
    "robots",
    "words",
    "new goal",
    "resume",
    "unseen",
    "order",
    "preference",
    "usage",
)
WAYS = [
    ("dock", "icu"),
    ("icu", "ward"),
    ("dock", "hall"),
    ("hall", "lift"),
    ("lift", "ward"),
    ("ward", "stairs"),
    ("stairs", "lab"),
    ("ward", "yard"),
    ("yard", "lawn"),
    ("lawn", "lab"),
]
# Each robot may go only one of these ways, and only once.
SHORTCUT = WAYS[:2]
ROOMS = sorted({room for way in WAYS for room in way})
PHRASES = {"at": "?r is in ?x"}
MINUTES = {"go": 2, "fold": 1, "charge": 3, "unlock": 1}
DEADLINE = 90
PATIENCE = 10
LOOKOUT = "(at r1 hall)"


class Adviser:
    """A model that keeps its own account of the calls."""

    name = "adviser"

    def __init__(self):
        self.calls = []

    def complete(self, request):
        self.calls.append(request)
        return Reply((Sample("yes"),), prompt_tokens=7, output_tokens=2)

    def consult(self):
        nsplan.common_sense(self)("robot", "ward")


@dataclass(frozen=True)
class Task:
    """With "usage", each step and each check of one consults the `adviser`, which nsplan is never given."""

    features: frozenset
    adviser: Adviser = field(default_factory=Adviser)

    def __contains__(self, feature):
        return feature in self.features

    @property
    def robots(self):
        return ["r1", "r2"] if "robots" in self else ["r1"]

    def action(self, name, parameters, needs, deletes, adds):
        if "duration" not in self:
            effects = " ".join([*(f"(not {fact})" for fact in deletes), *adds])
            return f"""(:action {name} :parameters ({parameters})
                :precondition (and {" ".join(needs)}) :effect (and {effects}))"""
        effects = [*(f"(at start (not {fact}))" for fact in deletes), *(f"(at end {add})" for add in adds)]
        return f"""(:durative-action {name} :parameters ({parameters}) :duration (= ?duration {MINUTES[name]})
            :condition (and {" ".join(f"(at start {need})" for need in needs)})
            :effect (and {" ".join(effects)}))"""

    @property
    def domain(self):
        needs, adds = ["(at ?r ?a)", "(way ?a ?b)"], ["(at ?r ?b)"]
        parts = [self.action("fold", "?r - robot", ["(arm-out ?r)"], ["(arm-out ?r)"], ["(folded ?r)"])]
        derived = functions = wishes = ""
        if "number" in self:
            functions = "(:functions (battery ?r - robot))"
            needs, adds = [*needs, "(>= (battery ?r) 1)"], [*adds, "(decrease (battery ?r) 1)"]
            parts.append(
                self.action("charge", "?r - robot", ["(at ?r dock)"], [], ["(assign (battery ?r) 20)"])
            )
        if "derived" in self:
            derived = "(may-move ?r - robot)"
            needs.append("(may-move ?r)")
            parts.append("(:derived (may-move ?r - robot) (not (locked ?r)))")
            parts.append(
                self.action("unlock", "?r - robot", ["(locked ?r)"], ["(locked ?r)"], ["(freed ?r)"])
            )
        if "preference" in self:
            wishes = """(:constraints (forall (?r - robot) (and (preference rounds (sometime (at ?r yard)))
                (preference rest (always (at ?r dock))))))"""
        parts.append(self.action("go", "?r - robot ?a ?b - room", needs, ["(at ?r ?a)"], adds))
        return f"""(define (domain depot) (:types robot room) (:constants dock {"yard" * bool(wishes)} - room)
          (:predicates (at ?r - robot ?x - room) (way ?a ?b - room) (arm-out ?r - robot) (folded ?r - robot)
            (locked ?r - robot) (freed ?r - robot) {derived}) {functions} {wishes} {" ".join(parts)})"""

    @property
    def facts(self):
        world = Depot(self)
        return [*sorted(world.facts - world.unseen()), *world.readings()]

    def goal(self, room="ward"):
        return f"(and {' '.join(f'(at {robot} {room})' for robot in self.robots)})"

    def request(self, room="ward", banned="icu"):
        """In words, the rule is a part of the request."""
        if "words" not in self:
            return self.goal(room)
        wishes = [f"{robot} should be in {room}." for robot in self.robots]
        bans = [f"Never put {robot} in {banned}." for robot in self.robots if "rule" in self]
        return " ".join([*wishes, *bans])

    def rules(self, with_ban=True):
        steps = " ".join(f"(go ?r {a} {b})" for a, b in SHORTCUT)
        counts = [f"(forall (?r - robot) (at-most-steps 1 {steps}))"] * ("count" in self)
        if "rule" not in self:
            return counts
        bans = ["(forall (?r - robot) (always (not (at ?r icu))))"] * with_ban
        return counts + bans + [f"(within {DEADLINE} (not (at r1 dock)))"] * ("duration" in self)

    def problem(self, domain=None):
        rooms = " ".join(room for room in ROOMS if room not in ("dock", "yard" * ("preference" in self)))
        return nsplan.parse(
            domain or self.domain,
            f"""(define (problem p) (:domain depot) (:objects {" ".join(self.robots)} - robot {rooms} - room)
              (:init {" ".join(self.facts)}) (:goal {self.goal()}))""",
        )

    def feasible(self, step, state):
        """No robot fits into the ward while any arm is out, or is being folded."""
        if "usage" in self:
            self.adviser.consult()
        if "feasible" not in self or step.name != "go" or step.args[2] != "ward":
            return True
        if arms := sorted(fact for fact in state if fact.predicate == "arm-out"):
            return nsplan.Infeasible("an arm is in the way", facts=arms[:1])
        return all(nsplan.Atom("folded", (robot,)) in state for robot in self.robots) or "an arm is moving"


class Depot:
    """`breaches` lists all that should never have happened. The first `go` of each robot slips."""

    def __init__(self, task, is_live=False):
        self.task, self.is_live = task, is_live
        self.facts = {f"(way {a} {b})" for a, b in WAYS} | {f"(way {b} {a})" for a, b in WAYS}
        for robot in task.robots:
            self.facts |= {f"(at {robot} dock)", f"(arm-out {robot})"}
            self.facts |= {f"(locked {robot})"} if "derived" in task else set()
        self.battery = dict.fromkeys(task.robots, 1)
        self.banned = {"icu"} if "rule" in task else set()
        self.destination, self.inbox = "ward", None
        self.breaches, self.steps, self.slipped = [], [], set()
        self.took_shortcut, self.choices = set(), 0
        self.moving, self.most_at_once = set(), 0
        self.stop, self.lock, self.company = threading.Event(), threading.Lock(), threading.Event()
        self.expects_company = self.has_looked_out = False
        if "feasible" in task:
            self.feasible = task.feasible

    def readings(self):
        return [f"(= (battery {r}) {level})" for r, level in self.battery.items()] * ("number" in self.task)

    def observe(self):
        with self.lock:
            news, self.inbox = self.inbox, None
            unseen = self.unseen()
            view = (
                {"unexplored": [LOOKOUT] * bool(unseen), "covers": self.task.robots}
                if "unseen" in self.task
                else {}
            )
            return nsplan.Observation([*self.facts - unseen, *self.readings()], goal=news, **view)

    def unseen(self):
        """The ways into the ward show once r1 has been in the hall."""
        self.has_looked_out |= LOOKOUT in self.facts or "unseen" not in self.task
        return (
            set()
            if self.has_looked_out
            else {fact for fact in self.facts if fact.endswith(" ward)") and "way" in fact}
        )

    def step(self, step):
        name, (robot, *way) = step
        if "usage" in self.task and self.is_live:
            self.task.adviser.consult()
        with self.lock:
            self.breaches += [f"{step}: {fault}" for fault in self._faults(name, robot, way)]
            self.moving.add(robot)
            self.most_at_once = max(self.most_at_once, len(self.moving))
            if len(self.moving) > 1:
                self.company.set()
        if self.expects_company:
            self.company.wait(PATIENCE)
            self.company.set()
            time.sleep(0.002)  # Long enough for a step that starts too early to be caught at it.
        with self.lock:
            self.moving.remove(robot)
            self.steps.append(step)
            self._interrupt()
            if self.is_live and name == "go" and robot not in self.slipped:
                self.slipped.add(robot)
                return False
            self._apply(name, robot, way)
        return True

    def _faults(self, name, robot, way):
        needs = {"fold": f"(arm-out {robot})", "charge": f"(at {robot} dock)", "unlock": f"(locked {robot})"}
        if robot in self.moving:
            yield "the robot is busy"
        if name != "go":
            yield from ["its precondition is false"] * (needs[name] not in self.facts)
            return
        if not {f"(at {robot} {way[0]})", f"(way {way[0]} {way[1]})"} <= self.facts:
            yield "there is no such way from where it is"
        if f"(locked {robot})" in self.facts:
            yield "it is locked"
        if "number" in self.task and self.battery[robot] < 1:
            yield "its battery is empty"
        if way[1] in self.banned:
            yield "it breaks a rule"
        if "count" in self.task and tuple(way) in SHORTCUT and robot in self.took_shortcut:
            yield "it is a step too many"
        is_clear = all(f"(folded {other})" in self.facts for other in self.task.robots)
        if "feasible" in self.task and way[1] == "ward" and not is_clear:
            yield "it crashes"

    def _apply(self, name, robot, way):
        if name == "go":
            self.facts = self.facts - {f"(at {robot} {way[0]})"} | {f"(at {robot} {way[1]})"}
            self.battery[robot] -= 1
            self.took_shortcut |= {robot} if tuple(way) in SHORTCUT else set()
        elif name == "charge":
            self.battery[robot] = 20
        else:
            old, new = ("arm-out", "folded") if name == "fold" else ("locked", "freed")
            self.facts = self.facts - {f"({old} {robot})"} | {f"({new} {robot})"}

    def _interrupt(self):
        """During the second step the user changes the goal, with a new rule, and presses stop.

        During the next comes a further order.
        """
        if "order" in self.task and len(self.steps) == 3:
            self.order = self.talk.submit("(folded r1)", priority=1)
        if not self.is_live or len(self.steps) != 2:
            return
        if "new goal" in self.task:
            self.destination, self.inbox = "lab", self.task.request("lab", "stairs")
            self.banned |= {"stairs"} if "rule" in self.task and "words" in self.task else set()
        if "resume" in self.task:
            self.stop.set()

    def follow(self, plan):
        """A timed plan's steps are taken in the order of their start."""
        for step in plan:
            self.step(step)
        return self

    @property
    def verdict(self):
        arrived = all(f"(at {robot} {self.destination})" in self.facts for robot in self.task.robots)
        arrived &= "order" not in self.task or ("(folded r1)" in self.facts and self.order.done())
        visits = {(step.args[0], step.args[2]) for step in self.steps if step.name == "go"}
        if "preference" in self.task and any((robot, "yard") not in visits for robot in self.task.robots):
            return "a preference was given up for nothing"
        return self.breaches or ("fine" if arrived else "the goal does not hold")
