"""Whether a problem is the true one, up to the names of objects that the text leaves unnamed."""

from __future__ import annotations

import re
from itertools import pairwise

import networkx as nx

from nsplan.pddl import Problem
from nsplan.pddl.formulas import conjuncts, literals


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


def is_equivalent(problem: Problem, truth: Problem, text: str) -> bool:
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
