"""How long to wait before asking a busy server again."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

LONGEST_PAUSE = 60.0
_FIRST_PAUSE, _LONGEST_BACKOFF = 0.3, 8.0
# Rate limits are mostly counted by the minute, so quick retries would all fall in the same window.
_RATE_LIMIT_PAUSES = (5.0, 30.0, LONGEST_PAUSE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|s|m(?!illi)|h)"
_IN_WORDS = re.compile(rf"""(?:(?:try again|retry) (?:in|after) |retryDelay": ?")((?:{_AMOUNT})+)""", re.I)


def asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds that the server asks for, in a header or else in its error."""
    for header, unit in (("retry-after-ms", "ms"), ("retry-after", "s")):
        value = headers.get(header, "").strip()
        if value.replace(".", "", 1).isdecimal():
            return float(value) * _SECONDS_IN[unit]
    if date := parsedate_tz(headers.get("retry-after", "")):
        try:
            return max(0.0, mktime_tz(date) - time.time())
        except (ValueError, OverflowError):
            return None
    if words := _IN_WORDS.search(body):
        return sum(float(n) * _SECONDS_IN[unit] for n, unit in re.findall(_AMOUNT, words[1].lower()))
    return None


def backoff(status: int | None, attempt: int, seconds_left: float) -> float:
    """The pause when the server names none. Jitter keeps parallel callers apart."""
    if status == 429:
        pause = min(_RATE_LIMIT_PAUSES[min(attempt, len(_RATE_LIMIT_PAUSES) - 1)], seconds_left / 2)
    else:
        pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_BACKOFF)
    return max(0.0, pause) * random.uniform(0.75, 1)
