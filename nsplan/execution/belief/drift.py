"""How much faster than the domain says numbers are used up."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque

from nsplan.pddl import And, Atom, Domain, Problem
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.rewriting.margins import Margin, uses, with_margin

# One bad step is forgotten after this many others.
_REMEMBERED_STEPS = 10
_DECIMALS = 3


class Drift:
    def __init__(self, domain: Domain) -> None:
        self._domain, self._uses = domain, uses(domain)
        self._cautious: tuple[Margin, Domain] = {}, domain
        self._ratios: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_STEPS))

    def learn(self, term: Atom, before: float, expected: float, seen: float) -> None:
        direction = "increase" if expected > before else "decrease"
        if self._uses.get(term.predicate) == direction and abs(expected - before) > TOLERANCE:
            self._ratios[term.predicate].append((seen - before) / (expected - before))

    def margins(self) -> list[Margin]:
        """The worst recent drift, then the usual one; without repeats, and none if there is no drift."""
        found: list[Margin] = []
        for summary in (max, statistics.median_low):
            factors = {name: _rounded_up(summary(ratios)) for name, ratios in self._ratios.items()}
            margin = {name: factor for name, factor in factors.items() if factor > 1}
            if margin and margin not in found:
                found.append(margin)
        return found

    def worst(self) -> Margin:
        return next(iter(self.margins()), {})

    def cautious_domain(self) -> Domain | None:
        """The domain at the worst recent drift, if there is any."""
        if not (worst := self.worst()):
            return None
        if worst != self._cautious[0]:
            blank = Problem("drift", self._domain, self._domain.constants, frozenset(), And())
            self._cautious = worst, with_margin(blank, worst).problem.domain
        return self._cautious[1]


def _rounded_up(ratio: float) -> float:
    scale: int = 10**_DECIMALS
    return math.ceil((ratio - TOLERANCE) * scale) / scale
