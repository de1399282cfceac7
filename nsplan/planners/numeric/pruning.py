"""Drops steps that a plan can spare: alone, with those that then fail, or with those that undo them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from nsplan.budget import checkpoint
from nsplan.planners.numeric.space import Space, can_make
from nsplan.planners.numeric.task import Move, State

# A try is given up once this many later steps have failed.
_MOST_FAILURES = 60


def pruned(space: Space, moves: list[Move], effort: float) -> Iterator[list[Move]]:
    """Ever shorter plans, none of which has a worse score."""
    index, state, end = 0, space.start, space.effort + effort
    best = space.task.score_of([state, *space.along(state, moves)][-1])
    while index < len(moves):
        repeats = len(list(next(groupby(moves[index:]))[1]))
        for shorter in _without(space, moves[index:], repeats):
            checkpoint()
            if space.effort > end:
                return
            rest, last = _made(space, state, shorter)
            if space.is_goal(last[0]) and (score := space.task.score_of(last)) <= best:
                moves, best = moves[:index] + rest, score
                yield moves
                break
        else:
            state = space.along(state, moves[index : index + repeats])[-1]
            index += repeats


def _without(space: Space, moves: list[Move], repeats: int) -> Iterator[list[Move]]:
    """The moves without all the repeats of the first, or half of them, and so on."""
    undone = {index: -shift for index, shift in _read_shifts(space, moves[0]).items()}
    opposites = {move for move in set(moves) if undone and _read_shifts(space, move) == undone}
    places = [place for place, move in enumerate(moves) if move in opposites]
    space.effort += len(moves) // 4
    while repeats:
        if dropped := set(places[:repeats]):
            yield [move for place, move in enumerate(moves) if place >= len(dropped) and place not in dropped]
        yield moves[repeats:]
        repeats //= 2


def _read_shifts(space: Space, move: Move) -> dict[int, float]:
    return {index: shift for index, shift in (move.shifts or {}).items() if space.task.readers[index]}


def _made(space: Space, state: State, moves: list[Move]) -> tuple[list[Move], State]:
    """Those of the moves that can be made, and where they lead."""
    made: list[Move] = []
    for tried, move in enumerate(moves):
        if can_make(move, state) and (following := space.after(state, move)):
            made.append(move)
            state = following
        elif tried - len(made) > _MOST_FAILURES:
            break
    space.effort += len(moves) // 8
    return made, state
