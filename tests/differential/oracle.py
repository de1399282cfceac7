"""A plain simulator and a brute-force search, written from the definitions. Nothing here comes from nsplan.

A plan is a list of `(start, name, arguments)`. Rules are judged on the whole trace, and not step by step.
"""

import operator
from dataclasses import astuple
from itertools import combinations, groupby, pairwise, product
from typing import NamedTuple

from tests.differential.tasks import OBJECTS, TRUE, Action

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
    if form[0] in ("and", "or", "not", "derived"):
        return (form[0], *(expanded(task, part) for part in form[1:]))
    return ("derived", expanded(task, bound(task.derived, "?x", form[1]))) if form[0] == "d" else form


def holds(task, state, condition):
    """A comparison of a number with no value is neither true nor false: it counts as a half."""

    def truth(form):
        head, *parts = form
        if head == "and":
            return min(map(truth, parts), default=1)
        if head == "or":
            return max(map(truth, parts), default=0)
        if head == "not":
            return 1 - truth(parts[0])
        if head == "derived":
            return truth(parts[0]) == 1
        if head in COMPARE:
            sides = [state.numbers.get(p) if isinstance(p, tuple) else p for p in parts]
            return 0.5 if None in sides else COMPARE[head](*(round(side, 7) for side in sides))
        return form in state.facts

    return truth(expanded(task, condition)) == 1


def mentioned(task, condition):
    head, *parts = expanded(task, condition)
    if head in ("and", "or", "not", "derived"):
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
    for own in written:
        for a, b in combinations([write for write in own if write[0] in ("assign", "sum")], 2):
            if a[1] == b[1] and a != b and "assign" in (a[0], b[0]):
                return None
    everything, numbers = [write for own in written for write in own], dict(state.numbers)
    for way, term, amount in everything:
        if way == "sum" and term not in numbers:
            return None
        if way in ("assign", "sum"):
            numbers[term] = amount + (numbers[term] if way == "sum" else 0)
    deletes, adds = ({atom for way, atom, _ in everything if way == wanted} for wanted in ("delete", "add"))
    return State(points[0].time, state.facts - deletes | adds, numbers)


def ground(task, name, arguments):
    action = task.actions[name]
    return Action(*bound(astuple(action), "?x", arguments[0])) if arguments else action


def end_effects(task, action, before):
    """`before` is the state in which it started."""
    test, change = action.late_effect or (("or",), None)
    return action.end_effects + (change,) * holds(task, before, test)


def flowed(state, flows, until):
    """The state at each time up to this one at which two numbers meet or one is whole, and between those."""
    speeds = {term: sum(speed for other, speed in flows if other == term) for term in state.numbers}
    lines = [(state.numbers[term], speed) for term, speed in speeds.items()] + [(n, 0) for n in range(4)]
    meetings = {state.time + (b - a) / (u - v) for (a, u), (b, v) in combinations(lines, 2) if u != v}
    cuts = sorted({round(time, 7) for time in meetings if state.time + 1e-6 < time < until - 1e-6})

    def at(time, seen):
        numbers = {term: value + speeds[term] * (time - state.time) for term, value in state.numbers.items()}
        return State(seen, state.facts, numbers)

    for begin, end in pairwise([state.time, *cuts, until]):
        yield at((begin + end) / 2, begin + 1e-5)
        yield at(end, min(end, until - 1e-5))


def steps_of(task):
    return [
        (name, args)
        for name, a in task.actions.items()
        for args in product(OBJECTS, repeat=len(a.parameters))
    ]


def trace_of(task, plan):
    """The initial state and that after each happening, or None if the plan cannot be carried out."""
    steps = [(round(start, 6), ground(task, name, arguments)) for start, name, arguments in plan]
    spans = [(start, round(start + (a.duration or 0), 6), a) for start, a in steps]
    times = {time for span in spans for time in span[:2]} | {time for time, _ in task.timed_literals}
    trace, started_in = [State(0, task.facts, task.numbers)], {}
    for time in sorted(times):
        running = [action for start, end, action in spans if start < time <= end]
        if flows := [action.flow for action in running if action.flow]:
            if any(term not in trace[-1].numbers for term, _ in flows):
                return None
            between = list(flowed(trace[-1], flows, time))
        else:
            between = []
        # `over all` holds in the open interval: at each instant inside it, and between instants.
        inside = between[:-1] or trace[-1:]
        if not all(holds(task, state, action.throughout) for state in inside for action in running):
            return None
        trace += between
        points = [Point(time, "clock", TRUE, (change,)) for due, change in task.timed_literals if due == time]
        for number, (start, end, action) in enumerate(spans):
            if start == time:
                started_in[number] = trace[-1]
                late = [("when", action.late_effect[0], ("unread",))] if action.late_effect else []
                points.append(Point(time, number, action.needs, (*action.effects, *late)))
            elif end == time:
                effects = end_effects(task, action, started_in[number])
                points.append(Point(time, number, action.end_needs, effects))
        if (state := after(task, trace[-1], points)) is None:
            return None
        trace.append(state := state._replace(facts=state.facts - {("unread",)}))
        if not all(holds(task, state, a.throughout) for start, end, a in spans if start < time < end):
            return None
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
            start = end + GAP if task.is_timed else len(plan) + 1
            longer += [[*plan, (start, *step)] for step in steps_of(task) if length < depth]
        plans = longer
    return None
