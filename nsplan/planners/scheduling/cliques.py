"""Finds one lock where a condition or a rule has said, for each pair of its users, that they may not meet."""

from __future__ import annotations

from collections import defaultdict

import networkx as nx

from nsplan.budget import checkpoint
from nsplan.planners.scheduling.network import Holding, Point, Resource


def with_cliques_merged(resources: list[Resource]) -> list[Resource]:
    """Equivalent resources, fewer and larger, from which a scheduler can infer more."""
    guards = defaultdict[frozenset[Point | None], list[Resource]](list)
    pairs: nx.Graph[Holding] = nx.Graph()
    for resource in resources:
        checkpoint()
        if _is_guard(resource):
            guards[frozenset(holding.take for holding in resource.holdings)].append(resource)
        elif resource.capacity == 1 and len(resource.holdings) == 2 and not resource.is_brief:
            pairs.add_edge(*resource.holdings, resource=resource)
    merged, locks = set[Resource](), []
    for takes, group in guards.items():
        # If none begins while another is held, no two are held at once.
        holdings = [resource.holdings[0]._replace(amount=1) for resource in group]
        if {holding.take for holding in holdings} == takes and len(holdings) == len(takes):
            merged.update(group)
            locks.append(Resource(1, holdings))
    for members in nx.connected_components(pairs):
        if all(len(pairs[holding]) == len(members) - 1 for holding in members):
            merged.update(edge["resource"] for holding in members for edge in pairs[holding].values())
            locks.append(Resource(1, sorted(members, key=str)))
    return [resource for resource in resources if resource not in merged] + locks


def _is_guard(resource: Resource) -> bool:
    """Whether one holding needs all of it, and the others only look at it for an instant."""
    first, *others = resource.holdings
    are_looks = all(take == release and amount == 1 for take, release, amount in others)
    return not resource.is_brief and first.amount == resource.capacity == len(others) and are_looks
