"""Keeps what is computed from a domain for exactly as long as the domain lives."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

from nsplan.pddl.model.domain import Domain

T = TypeVar("T")


def per_domain(compute: Callable[[Domain], T]) -> Callable[[Domain], T]:
    """Like `functools.cache`, which would hash the whole domain at each call and never let it go."""

    @wraps(compute)
    def cached(domain: Domain) -> T:
        # Beside the cached properties, which copies and pickles leave behind too.
        memo = vars(domain).setdefault("_memo", {})
        if cached not in memo:
            memo[cached] = compute(domain)
        return cast(T, memo[cached])

    return cached
