"""A schedule drawn in PyBullet. Nothing is simulated: bodies are put where the steps leave them."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Mapping
from typing import Any

from nsplan.analysis.schedules.scheduling import Schedule
from nsplan.errors import InputError
from nsplan.execution.record.frames import Frame, save_gif
from nsplan.files import PathLike
from nsplan.worlds.warehouse.loading import load
from nsplan.worlds.warehouse.site import NO_DOCK, Warehouse

_FRAMES_PER_UNIT = 4
_MAX_FRAMES = 240
_MAX_LABELS = 24
_SIZE = 560, 420

Place = tuple[float, float]


def draw(
    warehouse: Warehouse | PathLike,
    schedule: Schedule,
    path: PathLike | None = None,
    *,
    overwrite: bool = False,
) -> list[Frame]:
    """The frames of a schedule, which are saved as a GIF if there is a path, as in `Episode.save_gif`."""
    from nsplan.worlds.bullet import Bullet

    if not isinstance(schedule, Schedule):
        raise InputError("give the schedule of a solved warehouse: solve(warehouse).schedule")
    sim = Bullet()
    try:
        floor = _Floor(sim, load(warehouse))
        count = max(1, min(_MAX_FRAMES, round(schedule.makespan * _FRAMES_PER_UNIT)))
        frames = [floor.frame(schedule, schedule.makespan * n / count) for n in range(count + 1)]
    finally:
        sim.close()
    if path is not None:
        save_gif(frames, path, 150, overwrite)
    return frames


class _Floor:
    """The docks stand in a ring, each with its slots behind it."""

    def __init__(self, sim: Any, site: Warehouse) -> None:
        from PIL import ImageColor

        self.sim, self.site, self.radius = sim, site, max(2.2, 0.3 * len(site.docks))
        self.angles = {dock: 2 * math.pi * (n + 0.5) / len(site.docks) for n, dock in enumerate(site.docks)}
        self.slots: dict[str, Place] = {}
        for dock in site.docks:
            for n, slot in enumerate(slot for slot in site.reach if site.reach[slot] == dock):
                self.slots[slot] = self._near(dock, 1 + 0.7 * (n // 2), 0.7 * (n % 2 - 0.5))
                sim.box(
                    (0.55, 0.55, 0.2),
                    (*self.slots[slot], 0.1),
                    (1, 0.85, 0.3) if slot in site.shared else [0.6] * 3,
                )
        self.extent = max(math.hypot(*place) for place in self.slots.values()) + 0.8
        sim.box((6 * self.extent, 6 * self.extent, 0.1), (0, 0, -0.05), (0.95, 0.95, 0.95))
        self.bodies = {
            robot: sim.box((0.42, 0.42, 0.3), (0, 0, 0), (0.25, 0.3, 0.35)) for robot in site.robots
        }
        for n, box in enumerate(site.routes):
            word = box.lower().removesuffix("box")
            named = (
                [value / 255 for value in ImageColor.getrgb(word)] if word in ImageColor.colormap else None
            )
            self.bodies[box] = sim.box(
                [0.32] * 3, (0, 0, 0), named or colorsys.hsv_to_rgb(n * 0.382 % 1, 0.7, 0.9)
            )

    def frame(self, schedule: Schedule, time: float) -> Frame:
        site = self.site
        places = {robot: (*self._parking(robot, NO_DOCK), 0.15) for robot in site.robots}
        places |= {box: (*self.slots[route.slots[0]], 0.36) for box, route in site.routes.items()}
        held: dict[str, str] = {}
        for _, (name, args), start, end in (booking for booking in schedule.bookings if booking.start < time):
            done = min(1, (time - start) / (end - start)) if end > start else 1
            if name == "goto":
                places[args[0]] = _between(places[args[0]], (*self._parking(args[0], args[2]), 0.15), done)
            elif name in ("pick", "place"):
                ends = (*self.slots[args[2]], 0.36), (*places[args[0]][:2], 0.46)
                places[args[1]] = _between(*ends, done if name == "pick" else 1 - done)
                held[args[0]] = args[1] if name == "pick" and done == 1 else ""
            if held.get(args[0]):
                places[held[args[0]]] = (*places[args[0]][:2], 0.46)
        for name, place in places.items():
            self.sim.resetBasePositionAndOrientation(self.bodies[name], place, (0, 0, 0, 1))
        labels = {robot: places[robot] for robot in site.robots}
        labels |= {dock: (*self._near(dock, 2.2, 0), 0) for dock in site.docks}
        under_way = [f"{b.step.args[0]} {b.step.name}" for b in schedule.bookings if b.start < time <= b.end]
        return Frame(self._picture(labels), f"{math.ceil(time)}: {', '.join(under_way[:4]) or 'start'}")

    def _picture(self, labels: Mapping[str, tuple[float, ...]]) -> Any:
        import numpy as np
        from PIL import Image, ImageDraw

        view = self.sim.photograph(
            (0, -1.5 * self.extent, 2 * self.extent), (0, -0.1 * self.extent, 0), _SIZE, 38
        )
        picture = Image.fromarray(view.colour)
        for name, place in labels.items() if len(labels) <= _MAX_LABELS else ():
            x, y, depth = view.intrinsics @ (np.linalg.inv(view.pose) @ (*place, 1))[:3]
            ImageDraw.Draw(picture).text(
                (x / depth, y / depth),
                name,
                "black",
                anchor="mm",
                font_size=12,
                stroke_width=2,
                stroke_fill="white",
            )
        return picture

    def _parking(self, robot: str, dock: str) -> Place:
        """Each robot has its own spot at each dock."""
        row, column = divmod(self.site.robots.index(robot), 2 if dock != NO_DOCK else 4)
        if dock == NO_DOCK:
            return 0.9 * (column - (min(len(self.site.robots), 4) - 1) / 2), -0.6 * row
        return self._near(dock, 0.2 - 0.6 * row, 0.8 * (column - 0.5))

    def _near(self, dock: str, outwards: float, sideways: float) -> Place:
        cos, sin, radius = math.cos(self.angles[dock]), math.sin(self.angles[dock]), self.radius + outwards
        return radius * cos - sideways * sin, radius * sin + sideways * cos


def _between(start: Any, end: Any, share: float) -> Any:
    return tuple(a + share * (b - a) for a, b in zip(start, end, strict=True))
