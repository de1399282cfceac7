"""How much more memory this process can take. Only Linux tells, and only Linux kills a process for it."""

from __future__ import annotations

import math
import mmap
import re
import time
from collections.abc import Iterator
from pathlib import Path

MEGABYTE = 1 << 20
_PROC, _CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# Most calls are over before the first look.
_SECONDS_BETWEEN_LOOKS = 0.025
_GROWTH_BETWEEN_LOOKS = 8 * MEGABYTE
# Enough to unwind, and to report.
_LEAST_RESERVE = 48 * MEGABYTE
# A table that doubles takes up to this share of a search's memory at one stroke.
_RESERVE_SHARE = 0.25
# More than this between two looks is no search's growth, but a model that was loaded, say.
_LARGEST_STEP = 128 * MEGABYTE


class MemoryWatch:
    """Tells work that keeps growing to end while it still can."""

    def __init__(self) -> None:
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        self._size: int | None = None
        self._grown = 0

    def is_short(self) -> bool:
        """Whether the process has grown again, and too little is left. Cheap enough for a hot loop."""
        if (now := time.monotonic()) < self._next_look:
            return False
        self._next_look = now + _SECONDS_BETWEEN_LOOKS
        _, size = _sizes()
        if self._size is None:
            self._size = size
        step = size - self._size
        if abs(step) < _GROWTH_BETWEEN_LOOKS:
            return False
        self._size, self._grown = size, max(0, self._grown + min(step, _LARGEST_STEP))
        return step > 0 and room() < _LEAST_RESERVE + self._grown * _RESERVE_SHARE


def room() -> float:
    """The bytes that this process can still take; infinite where that is unknown."""
    limit = _number(_text(_PROC / "self/limits"), "Max address space")
    return min(shared_room(), math.inf if limit is None else limit - _sizes()[0])


def shared_room() -> float:
    """The bytes that this process and its children can still take between them."""
    free = _number(_text(_PROC / "meminfo"), "MemAvailable:")
    return min([math.inf if free is None else free * 1024, *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    for controllers, group in re.findall(r"^\d+:([^:]*):/(.*)", _text(_PROC / "self/cgroup"), re.M):
        if not controllers:
            root, limit_file, usage_file, total = _CGROUPS, "memory.max", "memory.current", ""
        elif "memory" in controllers.split(","):
            root, total = _CGROUPS / "memory", "total_"
            limit_file, usage_file = "memory.limit_in_bytes", "memory.usage_in_bytes"
        else:
            continue
        # A limit may be on any group above. A container sees its own group as the root.
        for folder in (root / part for part in (Path(group), *Path(group).parents)):
            if limit := _number(_text(folder / limit_file)):
                stats = _text(folder / "memory.stat")
                cache = sum(_number(stats, f"{total}{age}_file") or 0 for age in ("active", "inactive"))
                yield limit - (_number(_text(folder / usage_file)) or 0) + cache


def _sizes() -> tuple[int, int]:
    """This process's address space and resident memory."""
    mapped, resident = _text(_PROC / "self/statm").split()[:2] or ("0", "0")
    return int(mapped) * mmap.PAGESIZE, int(resident) * mmap.PAGESIZE


def _number(text: str, label: str = "") -> int | None:
    match = re.search(rf"^{label}[ \t]*(\d+)", text, re.M)
    return int(match[1]) if match else None


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace")
    except OSError:
        return ""
