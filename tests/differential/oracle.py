"""A plain simulator and a brute-force search, written from the definitions. Nothing here comes from nsplan.

A plan is a list of `(start, name, arguments)`. Rules are judged on the whole trace, and not step by step.
"""

import operator
from itertools import combinations, groupby, product
from typing import NamedTuple

from tests.differential.tasks import OBJECTS, TRUE

COMPARE = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
ASSIGN = ("increase", "decrease", "assign")
GAP = 0.01


class State(NamedTuple):
    time: float
    facts: frozenset
    numbers: dict


class Point(NamedTuple):
    time: float
    owner: object
    needs: tuple
    effects: tuple


def bound(form, variable, value):
    if isinstance(form, tuple):
        return tuple(bound(part, variable, value) for part in form)
    return value if form == variable else form


def expanded(task, form):
    """Without quantifiers and derived predicates."""
    if form[0] in ("exists", "forall"):
        cases = (expanded(task, bound(form[2], form[1], name)) for name in OBJECTS)
        return ("or" if form[0] == "exists" else "and", *cases)
    if form[0] in ("and", "or", "not"):
        return (form[0], *(expanded(task, part) for part in form[1:]))
    return expanded(task, bound(task.derived, "?x", form[1])) if form[0] == "d" else form


def holds(task, state, condition):
    def truth(form):
        head, *parts = form
        if head in ("and", "or"):
            return (all if head == "and" else any)(map(truth, parts))
        if head == "not":
            return not truth(parts[0])
        if head in COMPARE:
            return COMPARE[head](*(state.numbers[p] if isinstance(p, tuple) else p for p in parts))
        return form in state.facts

    return truth(expanded(task, condition))


def mentioned(task, condition):
    head, *parts = expanded(task, condition)
    if head in ("and", "or", "not"):
        return {atom for part in parts for atom in mentioned(task, part)}
    return {part for part in parts if isinstance(part, tuple)} if head in COMPARE else {(head, *parts)}


def reads(task, point):
    conditions = [point.needs, *(effect[1] for effect in point.effects if effect[0] == "when")]
    return mentioned(task, ("and", *conditions))


def writes(task, state, effects):
    """Each is a way, a fact or a term, and an amount."""
    for effect in effects:
        if effect[0] == "when":
            yield from writes(task, state, [effect[2]] * holds(task, state, effect[1]))
        elif effect[0] == "forall":
            yield from writes(task, state, [bound(effect[2], effect[1], name) for name in OBJECTS])
        elif effect[0] in ASSIGN:
            way, term, amount = effect
            yield (
                ("assign", term, amount)
                if way == "assign"
                else ("sum", term, amount if way == "increase" else -amount)
            )
        else:
            yield ("delete", effect[1], 0) if effect[0] == "not" else ("add", effect, 0)


def after(task, state, points):
    """The state after these points happen together, or None if they cannot."""
    if not all(holds(task, state, point.needs) for point in points):
        return None
    written = [list(writes(task, state, point.effects)) for point in points]
    for (one, its), (other, others) in combinations(zip(points, written, strict=True), 2):
        if one.owner == other.owner:
            continue
        if {w[1] for w in its} & reads(task, other) or {w[1] for w in others} & reads(task, one):
            return None
        if any(a[1] == b[1] and (a[0] != b[0] or a[0] == "assign") for a, b in product(its, others)):
            return None
    everything, numbers = [write for own in written for write in own], dict(state.numbers)
    for way, term, amount in everything:
        if way in ("assign", "sum"):
            numbers[term] = amount + (numbers[term] if way == "sum" else 0)
    deletes, adds = ({atom for way, atom, _ in everything if way == wanted} for wanted in ("delete", "add"))
    return State(points[0].time, state.facts - deletes | adds, numbers)


def ground(task, name, arguments):
    action = task.actions[name]
    parts = action.needs, action.effects, action.throughout, action.end_needs, action.end_effects
    return action.duration, *(bound(parts, "?x", arguments[0]) if arguments else parts)


def steps_of(task):
    return [
        (name, args)
        for name, a in task.actions.items()
        for args in product(OBJECTS, repeat=len(a.parameters))
    ]


def trace_of(task, plan):
    """The initial state and that after each happening, or None if the plan cannot be carried out."""
    points, spans = [], []
    for number, (start, name, arguments) in enumerate(plan):
        duration, needs, effects, throughout, end_needs, end_effects = ground(task, name, arguments)
        points.append(Point(round(start, 6), number, needs, effects))
        if duration:
            points.append(Point(round(start + duration, 6), number, end_needs, end_effects))
            spans.append((points[-2].time, points[-1].time, throughout))
    last = max((point.time for point in points), default=-1)
    points += [Point(time, "clock", TRUE, (change,)) for time, change in task.timed_literals if time <= last]
    trace = [State(0, task.facts, task.numbers)]
    for time, together in groupby(sorted(points, key=lambda point: point.time), lambda point: point.time):
        state = after(task, trace[-1], list(together))
        if state is None or not all(holds(task, state, needs) for a, b, needs in spans if a <= time < b):
            return None
        trace.append(state)
    return trace


def keeps(task, trace, rule, is_over=True):
    """Unless the run `is_over`, what can still be put right does not count."""
    kind, times, conditions = rule
    first, last = ([holds(task, state, c) for state in trace] for c in (conditions[0], conditions[-1]))
    clock, moments = [state.time for state in trace], range(len(trace))
    until = [*clock[1:], float("inf") if is_over else clock[-1]]

    def is_answered(start, deadline):
        is_open = not is_over and clock[-1] <= deadline
        return is_open or any(last[j] and clock[j] <= deadline for j in moments[start:])

    match kind:
        case "always":
            return all(first)
        case "at end":
            return first[-1] or not is_over
        case "at-most-once":
            return sum(truth for truth, _ in groupby(first)) <= 1
        case "sometime-before":
            return all(any(last[:i]) for i in moments if first[i])
        case "sometime" | "within":
            return is_answered(0, (*times, float("inf"))[0])
        case "sometime-after" | "always-within":
            return all(is_answered(i, clock[i] + (*times, float("inf"))[0]) for i in moments if first[i])
    opens, closes = (*times, float("inf"))[:2]
    return all(first[i] for i in moments if clock[i] < closes and (clock[i] >= opens or until[i] > opens))


def is_achieved(task, trace):
    return holds(task, trace[-1], task.goal) and all(keeps(task, trace, rule) for rule in task.rules)


def is_valid(task, plan):
    return (trace := trace_of(task, plan)) is not None and is_achieved(task, trace)


def is_feasible(task, plan):
    """For a plan that can be carried out."""
    if task.refusal is None:
        return True
    action, fact = task.refusal
    trace = trace_of(task, plan)
    starts = [round(start, 6) for start, name, _ in plan if name == action]
    return not any(
        fact in [trace[0], *(s for s in trace[1:] if s.time < start)][-1].facts for start in starts
    )


def search(task, depth):
    """A valid and feasible plan of at most this many steps, which do not overlap; or None."""
    plans = [[]]
    for length in range(depth + 1):
        longer = []
        for plan in plans:
            trace = trace_of(task, plan)
            if (
                not trace
                or not is_feasible(task, plan)
                or not all(keeps(task, trace, r, False) for r in task.rules)
            ):
                continue
            if is_achieved(task, trace):
                return plan
            end = max((start + (task.actions[name].duration or 0) for start, name, _ in plan), default=-GAP)
            longer += [[*plan, (end + GAP, *step)] for step in steps_of(task) if length < depth]
        plans = longer
    return None
