"""The map that the agent draws from its views and its own moves. It starts at (0, 0)."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Cell = tuple[int, int]

# As minigrid numbers them.
_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_UNSEEN, _FLOOR = 0, 1
_KINDS = {4: "door", 5: "key", 6: "ball", 7: "box"}
_COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
_DOOR_STATES = ("is-open", "closed", "locked")


class Pose(NamedTuple):
    cell: Cell
    heading: int

    @property
    def ahead(self) -> Cell:
        (x, y), (dx, dy) = self.cell, _HEADINGS[self.heading]
        return x + dx, y + dy

    def after(self, move: str) -> Pose:
        if move == "forward":
            return Pose(self.ahead, self.heading)
        return Pose(self.cell, (self.heading + {"left": -1, "right": 1}.get(move, 0)) % 4)


@dataclass
class Thing:
    """Only a door has a `state`."""

    name: str
    kind: str
    colour: str
    origin: Cell
    state: str = ""


def around(cell: Cell) -> tuple[Cell, ...]:
    x, y = cell
    return (x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)


def flood(start: Cell, cells: Collection[Cell]) -> dict[Cell, int]:
    """The distance of each cell that is reached through `cells`, or that borders one that is."""
    distances, queue = {start: 0}, deque([start])
    while queue:
        here = queue.popleft()
        for cell in around(here):
            if cell not in distances:
                distances[cell] = distances[here] + 1
                if cell in cells:
                    queue.append(cell)
    return distances


class Chart:
    """`free` has the cells that can be walked on, open doors among them."""

    def __init__(self, heading: int) -> None:
        self.pose = self._start = Pose((0, 0), heading)
        self.seen, self.free = {self.pose.cell}, {self.pose.cell}
        self.things: dict[Cell, Thing] = {}
        self.held: Thing | None = None

    def record(self, move: str, view: Sequence[Sequence[Sequence[int]]]) -> None:
        """Take in a move that has worked, and the view after it: columns of (kind, colour, state)."""
        self.pose = self.pose.after(move)
        if move == "pickup":
            self.held = self.things.pop(self.pose.ahead)
        elif move == "drop" and self.held:
            self.things[self.pose.ahead], self.held = self.held, None
        (x, y), (dx, dy), size = self.pose.cell, _HEADINGS[self.pose.heading], len(view)
        for right, column in enumerate(view, -(size // 2)):
            for forward, (kind, colour, state) in enumerate(reversed(column)):
                cell = x + forward * dx - right * dy, y + forward * dy + right * dx
                if cell == self.pose.cell:
                    # The agent's own cell shows what it carries.
                    if kind in _KINDS and not self.held:
                        self.held = self._new_thing(cell, kind, colour)
                elif kind != _UNSEEN:
                    self._mark(cell, kind, colour, state)

    def _mark(self, cell: Cell, kind: int, colour: int, state: int) -> None:
        self.seen.add(cell)
        if kind in _KINDS and cell not in self.things:
            self.things[cell] = self._new_thing(cell, kind, colour)
        if is_door := _KINDS.get(kind) == "door":
            self.things[cell].state = _DOOR_STATES[state]
        if kind == _FLOOR or (is_door and self.things[cell].state == "is-open"):
            self.free.add(cell)
        else:
            self.free.discard(cell)

    def _new_thing(self, cell: Cell, kind: int, colour: int) -> Thing:
        number = len(self.things) + bool(self.held) + 1
        return Thing(f"{_COLOURS[colour]}-{_KINDS[kind]}-{number}", _KINDS[kind], _COLOURS[colour], cell)

    def cell_of(self, name: str) -> Cell:
        return next(cell for cell, thing in self.things.items() if thing.name == name)

    def sides(self) -> Iterator[tuple[Thing, str]]:
        """On which sides of the agent the things of its first room were at the start."""
        doors = {cell for cell, thing in self.things.items() if thing.kind == "door"}
        room = flood(self._start.cell, (self.free | self.things.keys()) - doors)
        dx, dy = _HEADINGS[self._start.heading]
        for thing in (*self.things.values(), *filter(None, [self.held])):
            if thing.origin in room:
                x, y = thing.origin
                if forward := x * dx + y * dy:
                    yield thing, "front" if forward > 0 else "back"
                if right := y * dx - x * dy:
                    yield thing, "right" if right > 0 else "left"

    def frontier(self) -> set[Cell]:
        """The unseen cells beside a free one or an item."""
        items = (cell for cell, thing in self.things.items() if thing.kind != "door")
        return {cell for known in (*self.free, *items) for cell in around(known)} - self.seen

    def _routes(self) -> Iterator[tuple[Pose, tuple[str, ...]]]:
        """Each pose that the agent can walk to, nearest first, with the moves."""
        moves: dict[Pose, tuple[str, ...]] = {self.pose: ()}
        queue = deque([self.pose])
        while queue:
            pose = queue.popleft()
            yield pose, moves[pose]
            for move in ("forward", "left", "right"):
                if (then := pose.after(move)) not in moves and then.cell in self.free:
                    moves[then] = (*moves[pose], move)
                    queue.append(then)

    def route_to(self, cell: Cell) -> tuple[str, ...] | None:
        """The fewest moves to face it."""
        return next((moves for pose, moves in self._routes() if pose.ahead == cell), None)

    def is_floor(self, cell: Cell) -> bool:
        return cell in self.free and cell not in self.things

    def route_to_drop(self, cells: Collection[Cell]) -> tuple[str, ...] | None:
        """To face the nearest of these where an item is in nothing's way, or else the nearest."""
        wanted = self.free | self.things.keys() | self.frontier()
        wanted.intersection_update(flood(self.pose.cell, self.free))
        nearest = None
        for pose, moves in self._routes():
            if pose.ahead in cells and self.is_floor(pose.ahead):
                if wanted.issubset(flood(pose.cell, self.free - {pose.ahead})):
                    return moves
                nearest = moves if nearest is None else nearest
        return nearest
