"""A number that steps only add to and compare with limits is a capacity, or a stock that is used up."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from nsplan.analysis.schedules.accesses import number
from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Not
from nsplan.pddl.model.formulas import Comparison, Operation, terms_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.planners.scheduling.network import Holding, Point, Resource, task_of
from nsplan.planners.scheduling.trace import Access, Test, Trace

# Amounts are whole numbers of this part of 1.
_GRAIN = 10**6
_NOISE = 1e-9
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Count(NamedTuple):
    """At a point, the level must be within limits, and then moves by `delta`. It starts at 0."""

    point: Point
    delta: int
    least: float = -math.inf
    most: float = math.inf

    def mirrored(self) -> Count:
        return Count(self.point, -self.delta, -self.most, -self.least)


def share_number(trace: Trace, variable: Atom, history: Sequence[Access], rules: Sequence[Test]) -> bool:
    """Add the variable as a resource, if it is a counter. `rules` hold of it in every state."""
    deltas = [access.delta for access in history if access.writes]
    if None in deltas or any(access.is_used for access in history):
        return False
    if not (unit := math.gcd(*(round((delta or 0) * _GRAIN) for delta in deltas)) / _GRAIN):
        return False
    counts = []
    for access in [*history, Access(-1, -1, list(rules))]:
        limits = [_limits(trace, variable, test, unit) for test in access.tests]
        if None in limits:
            return False
        least = max((limit[0] for limit in limits if limit), default=-math.inf)
        most = min((limit[1] for limit in limits if limit), default=math.inf)
        delta = round((access.delta or 0) / unit)
        counts += [Count(point, delta, least, most) for point in dict.fromkeys((access.first, access.last))]
    if not share_counter(trace, counts):
        return False
    if any(access.reads for access in history):
        trace.network.keep_apart(access.first for access in history if access.first == access.last)
    return True


def _limits(trace: Trace, variable: Atom, test: Test, unit: float) -> tuple[float, float] | None:
    """The levels at which a condition holds, if it is linear in the variable and reads no other."""
    condition, binding = test
    if isinstance(condition, Not) and isinstance(part := condition.part, Comparison):
        if part.operator not in _OPPOSITES:
            return None
        condition = Comparison(_OPPOSITES[part.operator], part.left, part.right)
    if not isinstance(condition, Comparison) or set(trace.reader.of(condition, binding)) != {variable}:
        return None
    term = next(term for term in (t.bind(binding) for t in terms_in(condition)) if number(term) == variable)
    values, difference = trace.replayed.values, Operation("-", (condition.left, condition.right))
    at_0, at_1, at_2 = (
        evaluate(difference, ChainMap({term: values[term] + level * unit}, values), binding)  # type: ignore[arg-type]
        for level in range(3)
    )
    if at_0 is None or at_1 is None or at_2 is None or at_0 == at_1:
        return None
    if not math.isclose(at_2 - at_1, at_1 - at_0, rel_tol=1e-6):
        return None
    root, margin = at_0 / (at_0 - at_1), -_NOISE if "=" in condition.operator else _NOISE
    least, most = math.ceil(root + margin), math.floor(root - margin)
    if condition.operator == "=":
        return least, most
    return (least, math.inf) if condition.operator.startswith(">") == (at_1 > at_0) else (-math.inf, most)


def share_counter(trace: Trace, counts: list[Count]) -> bool:
    """Add what keeps the level within its limits. False if the plan needs more than one limit each way."""
    mirror = [count.mirrored() for count in counts]
    if not (_can_run_out(counts) or _can_run_out(mirror)):
        return True
    ways = [(way, other, _paired(trace, way)) for way, other in ((counts, mirror), (mirror, counts))]
    counts, mirror, holdings = max(ways, key=lambda way: _kinship(trace, way[2]))
    resources = [_resource(counts, holdings)]
    orderings = _implying(trace, counts, holdings) if _can_run_out(mirror) else []
    if orderings is None:
        moves = [(point, delta) for point, delta, _, _ in mirror if delta]
        resources.append(
            _resource(mirror, [Holding(p, None, -d) if d < 0 else Holding(None, p, d) for p, d in moves])
        )
    if not all(map(trace.network.is_feasible, resources)):
        return False
    for resource in resources:
        trace.network.share(resource)
    for earlier, later in orderings or ():
        trace.network.order(earlier, later)
    return True


def _floor(counts: list[Count]) -> float:
    """If the level never falls below this, every lower limit is kept."""
    return max(count.least + min(count.delta, 0) for count in counts)


def _can_run_out(counts: list[Count]) -> bool:
    return sum(min(count.delta, 0) for count in counts) < _floor(counts)


def _resource(counts: list[Count], holdings: list[Holding]) -> Resource:
    floor = max(_floor(counts), sum(min(count.delta, 0) for count in counts))
    return Resource(sum(amount for take, _, amount in holdings if take is None) - int(floor), holdings)


def _paired(trace: Trace, counts: list[Count]) -> list[Holding]:
    """Each rise gives back an earlier fall of its size: that of the most closely related step."""
    holdings, taken = [], list[Count]()
    for count in counts:
        checkpoint()
        if count.delta < 0:
            taken.append(count)
        elif count.delta > 0:
            fitting = [take for take in taken if take.delta == -count.delta]
            take = max(fitting, key=lambda take: trace.kinship(take.point, count.point), default=None)
            if take and trace.kinship(take.point, count.point):
                taken.remove(take)
                holdings.append(Holding(take.point, count.point, count.delta))
            else:
                holdings.append(Holding(None, count.point, count.delta))
    return holdings + [Holding(take.point, None, -take.delta) for take in taken]


def _kinship(trace: Trace, holdings: list[Holding]) -> float:
    return fmean([0 if a is None or b is None else trace.kinship(a, b) for a, b, _ in holdings] or [0])


def _implying(trace: Trace, counts: list[Count], holdings: list[Holding]) -> list[tuple[Point, Point]] | None:
    """Orderings with which the upper limits hold anyway, as nothing is given back that was not held."""
    top, ranks = sum(amount for take, _, amount in holdings if take is None), trace.network.ranks
    given_back = {task_of(holding.release): holding for holding in holdings if holding.release is not None}
    orderings = []
    for point, _, _, most in (count for count in counts if count.most < top):
        take, release, amount = given_back.get(task_of(point), Holding(None, None))
        if release is None or release < point or top - amount > most:
            return None
        if take is not None:
            if ranks[take] >= ranks[point]:
                return None
            orderings.append((take, point))
    return orderings
