"""Keeps what is computed from a domain for exactly as long as the domain lives."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Generic, TypeVar, cast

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


class Recent(Generic[T]):
    """The values that were last put or got. Any thread may use it."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: dict[Hashable, T] = {}

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
