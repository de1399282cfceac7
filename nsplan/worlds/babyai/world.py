"""A BabyAI level as a world. A step walks over cells that have been seen, and then does one thing."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from itertools import takewhile

from nsplan.errors import InputError, Stop
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.extras import needing
from nsplan.pddl import Step
from nsplan.pddl.model.names import Names
from nsplan.worlds.babyai.chart import Cell, Chart, around, flood
from nsplan.worlds.babyai.missions import babyai_domain, read_mission

# In minigrid's order.
_MOVES = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
_LAST_MOVES = {
    "go-to": (),
    "pick-up": ("pickup",),
    "put-next": ("pickup",),
    "open": ("toggle",),
    "unlock": ("toggle",),
    "reopen": ("toggle", "toggle"),
}
# The deeds cannot be seen afterwards, so they follow the steps' effects.
_SENSED = ("in-reach", "behind", "cramped", "is-open", "closed", "locked", "holding", "hands-free", "won")
# A door counts as this many cells further, so that a room is seen whole before it is left.
_DOOR_DISTANCE = 6


class BabyAI:
    """A level of BabyAI, known only through the agent's view, its compass and its own moves.

    The steps are `look-at`, `go-to`, `pick-up`, `drop`, `put-next`, `open`, `unlock` and `reopen`. A step's
    `first` or `second` is the part of the mission that it counts towards. Boxes are never opened, so
    `BabyAI-KeyInBox-v0` ends as `not-found`. A mission that is fulfilled in passing fails the step under
    way, and is a success. A level that runs out of moves ends as `stopped`.

    Args:
        level: Its name in minigrid, such as `BabyAI-BossLevel-v0`.
        seed: Chooses the rooms and the mission.

    Attributes:
        mission: The level's instruction, in its own words.
        problem: That mission as a goal and rules, for `execute`.
        won: Whether the level has given its reward.
        moves: How many of the level's own actions have been taken.

    Raises:
        InputError: If there is no such level.
        MissingExtraError: Without the `babyai` extra.
    """

    is_simulation = True

    def __init__(self, level: str = "BabyAI-BossLevel-v0", seed: int = 0) -> None:
        # pygame prints a greeting, and minigrid each layout that it rejects.
        with redirect_stdout(io.StringIO()):
            with needing("babyai", "BabyAI"):
                import gymnasium
                import minigrid  # noqa: F401  It registers the levels.
            levels = [name for name in gymnasium.registry if name.startswith("BabyAI-")]
            if level not in levels:
                raise InputError(Names("level", levels).unknown(str(level)))
            if not isinstance(seed, int) or seed < 0:
                raise InputError(f"seed is a whole number from 0 up, not {seed!r}")
            self._env = gymnasium.make(level, disable_env_checker=True)
            seen, _ = self._env.reset(seed=seed)
        self.mission: str = seen["mission"]
        self.domain, self.problem = babyai_domain(), read_mission(self.mission)
        self.won, self.moves = False, 0
        self._is_over = self._has_won_early = False
        self._spots: dict[str, Cell] = {}
        self._chart = Chart(int(seen["direction"]))
        self._chart.record("done", seen["image"].tolist())

    def observe(self) -> Observation:
        """All that has been seen so far. What is unexplored is listed nearest first."""
        chart = self._chart
        distances = flood(chart.pose.cell, chart.free | chart.things.keys())
        spots = {cell: f"spot_{cell[0]}_{cell[1]}" for cell in self._edges(distances)}
        self._spots |= {name: cell for cell, name in spots.items()}
        unexplored = [(distances[cell], f"(seen {name})") for cell, name in spots.items()] + [
            (distances[cell] + _DOOR_DISTANCE, f"(is-open {thing.name})")
            for cell, thing in chart.things.items()
            if thing.state in ("closed", "locked") and cell in distances
            if not chart.seen.issuperset(around(cell))
        ]
        things = [*chart.things.values(), *filter(None, [chart.held])]
        facts = [
            f"(holding {chart.held.name})" if chart.held else "(hands-free)",
            *(f"(coloured {thing.name} {thing.colour})" for thing in things),
            *(f"({thing.state} {thing.name})" for thing in things if thing.state),
            *(f"(began {thing.name} {side})" for thing, side in chart.sides()),
            *self._reach({cell: thing.name for cell, thing in chart.things.items()} | spots),
            *["(won)"] * self.won,
        ]
        return Observation(
            facts,
            sensed=_SENSED,
            objects={thing.name: thing.kind for thing in things} | dict.fromkeys(spots.values(), "spot"),
            unexplored=[condition for _, condition in sorted(unexplored)],
            # The mission can be fulfilled in passing, and the level then takes no more moves.
            goal="(won)" if self._has_won_early else None,
        )

    def _edges(self, distances: Mapping[Cell, int]) -> Iterator[Cell]:
        """The nearest cell of each stretch of the frontier."""
        left = self._chart.frontier().intersection(distances)
        for cell in sorted(left, key=lambda cell: (distances[cell], cell)):
            if cell in left:
                yield cell
                left.difference_update(flood(cell, left))

    def _reach(self, targets: Mapping[Cell, str]) -> Iterator[str]:
        """What can be walked up to, and what could be once a door is open or an item is taken away."""
        chart = self._chart
        near = flood(chart.pose.cell, chart.free)
        for cell, name in targets.items():
            if cell in near:
                yield f"(in-reach {name})"
                if cell in chart.things and not any(c in near and chart.is_floor(c) for c in around(cell)):
                    yield f"(cramped {name})"
        far = chart.free.difference(near)
        for obstacle in (cell for cell in chart.things if cell not in chart.free):
            for cell in flood(obstacle, far):
                if cell in targets and cell not in near and cell != obstacle:
                    yield f"(behind {targets[cell]} {targets[obstacle]})"

    def step(self, step: Step) -> Outcome:
        """Walk to face the step's object, and act on it."""
        for move in self._moves_of(step):
            if move is None:
                return Outcome(False, "no way there has been seen")
            if self.won:
                self._has_won_early = True
                return Outcome(False, "the level is already won", retry=False)
            self._make(move)
        return Outcome()

    def _moves_of(self, step: Step) -> Iterator[str | None]:
        """Each is made before the next is chosen. None says that there is no way."""
        chart = self._chart
        if step.name == "look-at":
            spot = self._spots[step.args[0]]
            yield from takewhile(lambda _: spot not in chart.seen, _then(chart.route_to(spot)))
        elif step.name == "drop":
            yield from _then(chart.route_to_drop(chart.free), "drop")
        else:
            yield from _then(chart.route_to(chart.cell_of(step.args[0])), *_LAST_MOVES[step.name])
        if step.name == "put-next":
            yield from _then(chart.route_to_drop(around(chart.cell_of(step.args[1]))), "drop")

    def _make(self, move: str) -> None:
        if self._is_over:
            raise Stop(f"the level has ended without a reward, after {self.moves} moves")
        seen, reward, has_ended, is_out_of_moves, _ = self._env.step(_MOVES.index(move))
        self.moves += 1
        self.won, self._is_over = float(reward) > 0, has_ended or is_out_of_moves
        self._chart.record(move, seen["image"].tolist())


def _then(route: tuple[str, ...] | None, *last: str) -> tuple[str | None, ...]:
    """The level judges only after a move, so one is made even if the agent is already there."""
    return (None,) if route is None else (*route, *last) or ("done",)
