"""How long the default planner may take over a cheaper plan, once it has a first."""

from __future__ import annotations

import math
import time

from nsplan.pddl import Plan

# At most this share of the timeout, and at most these seconds.
_SHARE, _SECONDS = 0.1, 1.0
# Whoever has waited this long for a plan may be about to give up, so improving then gets far less.
_LATE_SECONDS, _HURRIED_SECONDS = 6, 0.15
# The part that may go into waiting for a rival. No rival is about to finish a task with a longer plan.
_WAITING_SHARE, _LONGEST_RIVALLED = 0.4, 400


class ImprovingTime:
    """It begins when it is first asked for."""

    def __init__(self, timeout: float) -> None:
        self._started, self._timeout, self._end = time.monotonic(), timeout, math.inf

    def left(self) -> float:
        now = time.monotonic()
        most = _SECONDS if now - self._started < _LATE_SECONDS else _HURRIED_SECONDS
        self._end = min(self._end, now + min(most, self._timeout * _SHARE))
        return max(self._end - now, 0)

    def for_a_rival(self, plan: Plan) -> float:
        return self.left() * _WAITING_SHARE if len(plan) <= _LONGEST_RIVALLED else 0
