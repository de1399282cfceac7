"""The limits on time and memory that Fast Downward is given."""

from __future__ import annotations

import math
import os
import sys

from nsplan.memory import MEGABYTE, shared_room

# With less, its translator could not even start.
_LEAST_MEGABYTES = 200
# A longer time would overflow the system's limit, and is as good as none.
_MAX_SECONDS = 1e8
# Portfolios divide a time limit among their parts, so they need one even when the caller has none.
_PORTFOLIO_SECONDS = 1800


def limit_arguments(alias: str | None, seconds: float, memory_mb: int | None) -> list[str]:
    """The driver's options."""
    is_portfolio = alias and ("fdss" in alias or "merge-and-shrink" in alias)
    limits = ulimits(_PORTFOLIO_SECONDS if is_portfolio and seconds >= _MAX_SECONDS else seconds, memory_mb)
    options = {"v": "--overall-memory-limit={}K", "t": "--overall-time-limit={}s"}
    return [options[letter].format(most) for letter, most in limits.items()]


def ulimits(seconds: float, memory_mb: int | None) -> dict[str, int]:
    """Kilobytes as `v`, and seconds as `t`. They stay within this process's own limits."""
    limits = {}
    if sys.platform != "darwin":  # A limit on memory is refused there.
        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / MEGABYTE / 2
        free = max(shared_room() / MEGABYTE, _LEAST_MEGABYTES)
        limits["v"] = int(min(memory_mb or half, free, _inherited("RLIMIT_AS") / MEGABYTE)) * 1024
    if seconds < _MAX_SECONDS:
        # The driver rounds down, and counts CPU time; the wall clock is watched by the caller.
        seconds = math.ceil(seconds) + 1
    # A second is left for the planner to stop by itself before the system kills it.
    seconds = min(seconds, max(1, _inherited("RLIMIT_CPU") - 1))
    if seconds < _MAX_SECONDS:
        limits["t"] = int(seconds)
    return limits


def _inherited(name: str) -> float:
    import resource  # Windows has no such module.

    soft, _ = resource.getrlimit(getattr(resource, name))
    return math.inf if soft == resource.RLIM_INFINITY else soft
