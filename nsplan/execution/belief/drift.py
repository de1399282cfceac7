"""How much faster than the domain says numbers are used up."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque
from functools import lru_cache, partial

from nsplan.pddl import And, Atom, Domain, Problem
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.rewriting.margins import Margin, uses, with_margin

# One bad step is forgotten after this many others.
_REMEMBERED_STEPS = 10
_DECIMALS = 3
_KEPT_DOMAINS = 4


class Drift:
    def __init__(self, domain: Domain) -> None:
        self._uses = uses(domain)
        self._scaled = lru_cache(_KEPT_DOMAINS)(partial(_scaled, domain))
        self._ratios: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_STEPS))

    def learn(self, term: Atom, before: float, expected: float, seen: float) -> None:
        if self.is_use(term, before, expected):
            self._ratios[term.predicate].append((seen - before) / (expected - before))

    def is_use(self, term: Atom, before: float, after: float) -> bool:
        direction = "increase" if after > before else "decrease"
        return self._uses.get(term.predicate) == direction and abs(after - before) > TOLERANCE

    def has_seen(self, function: str) -> bool:
        return function in self._ratios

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
        return self.domain_at(self.worst())

    def domain_at(self, margin: Margin) -> Domain | None:
        return self._scaled(frozenset(margin.items())) if margin else None


def _scaled(domain: Domain, factors: frozenset[tuple[str, float]]) -> Domain:
    blank = Problem("drift", domain, domain.constants, frozenset(), And())
    return with_margin(blank, dict(factors)).problem.domain


def _rounded_up(ratio: float) -> float:
    scale: int = 10**_DECIMALS
    return math.ceil((ratio - TOLERANCE) * scale) / scale
