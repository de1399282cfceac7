"""Whether a problem is the true one, up to names that do not matter."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise, product

import networkx as nx

from nsplan.pddl import Problem, Step, validate
from nsplan.pddl.model.formulas import conjuncts, literals
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.solving import solve

_PLAN_SECONDS = 20


def statements(problem: Problem) -> set[tuple[str, ...]]:
    """Types, facts and goal literals in lower case, each as a label followed by objects."""
    found = {(f"type {kind}", name) for name, kind in problem.objects.items()}
    rows = {*found, *((f"init {atom.predicate}", *atom.args) for atom in problem.init)}
    for part in conjuncts(problem.goal):
        if len(found_literals := list(literals(part))) == 1:
            ((atom, sign),) = found_literals
            rows.add((f"goal {'' if sign else 'not '}{atom.predicate}", *atom.args))
        else:
            rows.add((f"goal {part}",))
    return {tuple(word.lower() for word in row) for row in rows}


def is_same(problem: Problem, truth: Problem) -> bool:
    return statements(problem) == statements(truth)


def has_same_goal(problem: Problem, truth: Problem) -> bool:
    """Whether the goals are the same, and the problem has no object of its own."""
    mine, theirs = ({row for row in statements(p) if row[0].startswith("goal ")} for p in (problem, truth))
    return mine == theirs and set(map(str.lower, problem.objects)) <= set(map(str.lower, truth.objects))


def is_equivalent(problem: Problem, truth: Problem, text: str) -> bool:
    """Whether they are the same, up to the names of objects that the text leaves unnamed."""
    mine, theirs = statements(problem), statements(truth)
    if mine == theirs or len(mine) != len(theirs):
        return mine == theirs
    words = re.findall(r"[\w-]+", text.lower())
    in_text = {*words, *(a + join + b for a, b in pairwise(words) for join in ("", "_"))}
    named = in_text & {name.lower() for name in truth.objects}
    return bool(nx.vf2pp_is_isomorphic(_graph(mine, named), _graph(theirs, named), node_label="label"))


def _graph(rows: set[tuple[str, ...]], named: set[str]) -> nx.Graph[object]:
    graph: nx.Graph[object] = nx.Graph()
    for row in rows:
        graph.add_node(row, label=row[0])
        for position, name in enumerate(row[1:]):
            graph.add_node(name, label=f"object {name if name in named else ''}")
            graph.add_node((row, position), label=f"argument {position}")
            graph.add_edges_from([(row, (row, position)), ((row, position), name)])
    return graph


def is_loosely_equivalent(problem: Problem, truth: Problem) -> bool:
    """Whether they are the same once each object in a fact or goal takes a compatible name."""
    (my_names, mine), (their_names, theirs) = _in_use(problem), _in_use(truth)
    if len(mine) != len(theirs) or len(my_names) != len(their_names):
        return False
    for chosen in product(*(_counterparts(name, their_names) for name in my_names)):
        # With as many names on each side, a renaming that gives all of theirs is one to one.
        renamed = dict(zip(my_names, chosen, strict=True))
        if {(label, *(renamed[name] for name in names)) for label, *names in mine} == theirs:
            return True
    return False


def leads_to_a_valid_plan(problem: Problem, truth: Problem) -> bool:
    """Whether the problem's plan is valid in the true one, constraints included, under compatible names."""
    if (plan := solve(problem, timeout=_PLAN_SECONDS).plan) is None:
        return False
    names = list(dict.fromkeys(arg for step in plan for arg in step.args))
    for chosen in product(*(_counterparts(name, set(truth.objects)) for name in names)):
        renamed = dict(zip(names, chosen, strict=True))
        steps = [Step(step.name, tuple(map(renamed.__getitem__, step.args))) for step in plan]
        if validate(
            truth, TimedPlan(zip(steps, plan.timings, strict=True)) if isinstance(plan, TimedPlan) else steps
        ):
            return True
    return False


def _in_use(problem: Problem) -> tuple[set[str], set[tuple[str, ...]]]:
    """The objects that are in a fact or goal, and the statements about them."""
    rows = statements(problem)
    used = {name for label, *names in rows if not label.startswith("type ") for name in names}
    return used, {row for row in rows if used.issuperset(row[1:])}


def _counterparts(name: str, others: set[str]) -> list[str]:
    """The same name in another spelling, or else those with a word more or less.

    The same name comes first so that `cup` and `big-cup` cannot change places.
    """
    same = [other for other in others if _spelling(other) == _spelling(name)]
    return same or [
        other
        for other in others
        if _spelling(name) in _shortened(other) or _spelling(other) in _shortened(name)
    ]


def _spelling(name: str) -> str:
    return _joined(_words(name))


def _shortened(name: str) -> set[str]:
    words = _words(name)
    return {_joined(words[:index] + words[index + 1 :]) for index in range(len(words))}


def _joined(words: list[str]) -> str:
    """Without separators, except between numbers: bay 1-2 is not bay 12."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _words(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"\d+|[^\W\d_]+", plain)
    # In `ward-a` and `a-1`, the letter is a label.
    return [
        word
        for word, following in pairwise([*words, ""])
        if not (word in ("a", "an", "the") and following.isalpha())
    ]
