"""Random small tasks, as nested tuples and as PDDL. Nothing here comes from nsplan."""

from dataclasses import dataclass
from random import Random

OBJECTS = ("a", "b")
FLAGS, PROPERTIES = ("f", "g", "h"), ("p", "q")
UNTIMED_RULES = {
    "always": 1,
    "sometime": 1,
    "at-most-once": 1,
    "at end": 1,
    "sometime-before": 2,
    "sometime-after": 2,
}
TIMED_RULES = {"within": (1, 1), "always-within": (1, 2), "hold-during": (2, 1), "hold-after": (1, 1)}
TRUE = ("and",)


@dataclass(frozen=True)
class Action:
    """An effect is a literal, an assignment, or a `when` or a `forall` around one."""

    name: str
    parameters: tuple
    needs: tuple
    effects: tuple
    duration: int | None = None
    throughout: tuple = TRUE
    end_needs: tuple = TRUE
    end_effects: tuple = ()
    late_effect: tuple | None = None
    """A condition that is tested at the start, and what then changes at the end."""
    flow: tuple | None = None
    """A term, and its change in each unit of time."""


@dataclass(frozen=True)
class Task:
    actions: dict
    facts: frozenset
    numbers: dict
    goal: tuple
    rules: tuple
    """Each is a kind, its times and its conditions."""
    derived: tuple | None
    """The condition for `(d ?x)`."""
    timed_literals: tuple
    refusal: tuple | None
    """An action's name, and a fact in whose presence it is infeasible."""

    @property
    def is_timed(self):
        return any(action.duration for action in self.actions.values())

    @property
    def counts_steps(self):
        return not self.is_timed and any(times for _, times, _ in self.rules)

    @property
    def has_flow(self):
        return any(action.flow for action in self.actions.values())


class _Maker:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.is_timed = seed % 3 == 0
        self.has_numbers, self.has_derived = random.random() < 0.5, False
        self.has_flow = self.is_timed and self.has_numbers and self.chance(0.4)

    def chance(self, probability):
        return self.random.random() < probability

    def fact(self, terms):
        pick = self.random.choice
        return (pick(PROPERTIES), pick(terms)) if self.chance(0.6) else (pick(FLAGS),)

    def term(self, terms):
        return ("m", self.random.choice(terms)) if self.chance(0.5) else ("n",)

    def literal(self, terms):
        pick = self.random.choice
        if self.has_numbers and self.chance(0.25):
            other = self.term(terms) if self.chance(0.2) else pick([0, 1, 2, 3])
            atom = (pick(["<", "<=", "=", ">=", ">"]), self.term(terms), other)
        else:
            atom = ("d", pick(terms)) if self.has_derived and self.chance(0.3) else self.fact(terms)
        return ("not", atom) if self.chance(0.35) else atom

    def condition(self, terms, depth=1):
        form = self.random.choice(["and", "or", "exists", "forall"]) if depth and self.chance(0.35) else ""
        if form in ("exists", "forall"):
            variable = f"?v{len(terms)}"
            return form, variable, self.condition([variable, variable, *terms], depth - 1)
        return (form, *(self.condition(terms, depth - 1) for _ in range(2))) if form else self.literal(terms)

    def needs(self, terms, probability):
        return self.condition(terms) if self.chance(probability) else TRUE

    def change(self, terms):
        return ("not", self.fact(terms)) if self.chance(0.35) else self.fact(terms)

    def effects(self, terms, count):
        found = [self.change(terms) for _ in range(count)]
        if self.chance(0.2):
            found.append(("when", self.literal(terms), self.change(terms)))
        if self.chance(0.1):
            found.append(("forall", "?w", self.change(["?w"])))
        for _ in range(self.random.choice([0, 0, 1, 1, 1, 1, 2]) * self.has_numbers):
            operator = self.random.choice(["increase", "decrease", "decrease", "assign"])
            found.append((operator, self.term(terms), self.random.choice([1, 1, 2])))
        return tuple(found)

    def action(self, name):
        parameters = ("?x",) if self.chance(0.6) else ()
        terms = [*parameters, *parameters, *OBJECTS[: 1 if parameters else 2]]
        needs = self.needs(terms, 0.7)
        if not self.is_timed or (name != "one" and self.chance(0.2)):
            return Action(name, parameters, needs, self.effects(terms, self.random.choice([1, 2])))
        start, end = self.effects(terms, self.random.choice([0, 1])), self.effects(terms, 1)
        duration = self.random.choice([1, 2, 3])
        conditions = self.needs(terms, 0.3), self.needs(terms, 0.15)
        late = (self.literal(terms), self.change(terms)) if self.chance(0.25) else None
        flow = (self.term(terms), self.random.choice([1, -1])) if self.has_flow and self.chance(0.6) else None
        return Action(name, parameters, needs, start, duration, *conditions, end, late, flow)

    def rule(self):
        if self.chance(0.4 if self.is_timed else 0.1):
            kind, (times, conditions) = self.random.choice(list(TIMED_RULES.items()))
        else:
            (kind, conditions), times = self.random.choice(list(UNTIMED_RULES.items())), 0
        bounds = sorted(self.random.sample([0.5, 1.5, 2.5, 4.5, 6.5], times))
        return kind, tuple(bounds), tuple(self.condition(OBJECTS) for _ in range(conditions))

    def task(self):
        random = self.random
        derived = self.condition(["?x", "?x", "a"]) if self.chance(0.3) else None
        self.has_derived = derived is not None
        actions = {name: self.action(name) for name in ("one", "two", "three")}
        terms = [("n",), *(("m", name) for name in OBJECTS)] * self.has_numbers
        literals = [(random.choice([1.5, 3.5]), self.change(OBJECTS))] * (self.is_timed and self.chance(0.3))
        return Task(
            actions,
            frozenset(self.fact(OBJECTS) for _ in range(3)),
            {term: random.randrange(4) for term in terms if term == ("n",) or self.chance(0.85)},
            ("and", *(self.condition(OBJECTS) for _ in range(random.choice([1, 2, 2])))),
            tuple(self.rule() for _ in range(random.choice([0, 1, 1, 2]))),
            derived,
            tuple(literals),
            (random.choice(list(actions)), self.fact(OBJECTS)) if self.chance(0.3) else None,
        )


def random_task(seed):
    """Every third is timed."""
    return _Maker(seed).task()


def text(form):
    if not isinstance(form, tuple):
        return str(form)
    if form[0] in ("exists", "forall"):
        return f"({form[0]} ({form[1]} - thing) {text(form[2])})"
    return f"({' '.join(map(text, form))})"


def _action(action):
    head = f"{action.name} :parameters ({' '.join(f'{name} - thing' for name in action.parameters)})"
    if action.duration is None:
        return f"(:action {head} :precondition {text(action.needs)} :effect {text(('and', *action.effects))})"
    needs = ("and", ("at start", action.needs), ("over all", action.throughout), ("at end", action.end_needs))
    effects = (
        "and",
        *(("at start", e) for e in action.effects),
        *(("at end", e) for e in action.end_effects),
    )
    if late := action.late_effect:
        effects += (("when", ("at start", late[0]), ("at end", late[1])),)
    if flow := action.flow:
        effects += (("increase" if flow[1] > 0 else "decrease", flow[0], ("*", "#t", 1)),)
    return f"""(:durative-action {head} :duration (= ?duration {action.duration})
        :condition {text(needs)} :effect {text(effects)})"""


def pddl(task):
    """The domain's text and the problem's."""
    derived = f"(:derived (d ?x - thing) {text(task.derived)})" if task.derived else ""
    functions = "(:functions (n) (m ?x - thing))" if task.numbers else ""
    actions = "\n".join(map(_action, task.actions.values()))
    init = [*sorted(task.facts), *(("=", *item) for item in task.numbers.items())]
    init += [("at", *literal) for literal in task.timed_literals]
    rules = ("and", *((kind, *times, *conditions) for kind, times, conditions in task.rules))
    return (
        f"""(define (domain random) (:types thing) (:constants a b - thing)
        (:predicates (f) (g) (h) (p ?x - thing) (q ?x - thing) {"(d ?x - thing)" * bool(derived)})
        {functions} {derived}\n{actions})""",
        f"""(define (problem random) (:domain random) (:init {" ".join(map(text, init))})
        (:goal {text(task.goal)}) (:constraints {text(rules)}))""",
    )
