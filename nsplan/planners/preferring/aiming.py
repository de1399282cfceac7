"""A local search over sets of soft goals: it cuts the plan, and plans on for a set near the plan's own."""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from nsplan.planners.numeric.space import Space, can_make
from nsplan.planners.numeric.task import Move, State
from nsplan.planners.preferring.estimates import Estimates
from nsplan.planners.search.space import bits_of

# A search ends after this many states that bring it no nearer.
_PATIENCE = 60
_DECIMALS = 9
# How often a round starts from the best plan again, and the loss that is borne on average, in mean prices.
_RETURN, _TEMPERATURE = 0.1, 0.3


class _Node(NamedTuple):
    state: State
    parent: _Node | None = None
    move: Move | None = None

    def moves(self) -> list[Move]:
        moves, node = [], self
        while node.parent and node.move:
            moves.append(node.move)
            node = node.parent
        return moves[::-1]


class _Aim(NamedTuple):
    targets: int
    step_weight: float
    """What one step fewer to go is worth. The more, the greedier the search."""
    cost_weight: float


class Aiming:
    """`moves` is the plan in hand, without its last move. The random choices are the same in every run."""

    def __init__(self, space: Space, estimates: Estimates, last: Move) -> None:
        self._space, self._estimates, self._last = space, estimates, last
        self._random = random.Random(0)
        self._root = self._best = self._end = _Node(space.start)
        self.score = self._end_score = self._final_score(space.start)
        everything = sum(1 << index for index in estimates.prices)
        at_start = estimates.of(space.start[0], everything)
        self._targets = everything & ~at_start.out_of_reach if at_start else 0
        steps = len(at_start.moves) if at_start else 0
        self._price_of_a_step = (estimates.price_of(self._targets) or 1) / (steps or 1)
        self._temperature = (
            _TEMPERATURE * estimates.price_of(self._targets) / (self._targets.bit_count() or 1)
        )
        self._has_costs = any(cost for move, cost in estimates.costs.items() if move is not last)
        self._seen = 0
        self._rounds = self._all_rounds()
        self.has_tried_each = False
        """Whether each soft goal that the plan misses has had a search of its own."""

    @property
    def moves(self) -> list[Move]:
        return self._best.moves()

    @property
    def has_seen_each(self) -> bool:
        """Whether each soft goal in reach has held in some state."""
        return not self._targets & ~self._seen

    def take(self, moves: list[Move]) -> None:
        """Go on from this plan, unless it is worse."""
        node = self._root
        for move, state in zip(moves, self._space.along(node.state, moves), strict=False):
            node = _Node(state, node, move)
        self._consider(node)

    def run(self, effort: float, enough: float) -> None:
        """Spend about this effort, or less if the score comes down to `enough`."""
        end = self._space.effort + effort
        while self._space.effort < end and self.score > enough:
            next(self._rounds)

    def _all_rounds(self) -> Iterator[None]:
        prices = self._estimates.prices
        for index in sorted(bits_of(self._targets), key=lambda index: -prices[index]):
            if not (met := self._met()) >> index & 1:
                yield from self._search(self._end, _Aim(met | 1 << index, self._price_of_a_step, 2))
        self.has_tried_each = True
        while True:
            if self._random.random() < _RETURN:
                self._end, self._end_score = self._best, self.score
            greed = self._price_of_a_step * 2 ** self._random.uniform(-5, 1)
            yield from self._search(self._cut(), _Aim(self._nearby(), greed, self._random.uniform(1, 2.5)))

    def _met(self) -> int:
        return self._targets & self._estimates.held(self._end.state[0])

    def _cut(self) -> _Node:
        node, length = self._end, len(self._end.moves())
        self._space.effort += length
        for _ in range(self._random.randint(0, length + length // 3)):
            node = node.parent or node
        return node

    def _nearby(self) -> int:
        """All the soft goals; or those that are met, with a few more and perhaps a few less."""
        draw, met = self._random, self._met()
        if draw.random() < 1 / 3:
            return self._targets
        for group, counts in ((self._targets & ~met, (0, 1, 1, 1, 2, 3)), (met, (0, 0, 0, 1, 1, 2))):
            indices = list(bits_of(group))
            met ^= sum(1 << index for index in draw.sample(indices, min(len(indices), draw.choice(counts))))
        return met

    def _search(self, start: _Node, aim: _Aim) -> Iterator[None]:
        """Best first. A move waits with its parent's rank, and goes back in line if its own is worse."""
        space, arrivals = self._space, count()
        queue: list[tuple[float, float, int, _Node, Move | set[Move] | None]] = [
            (math.inf, 0, 0, start, None)
        ]
        seen: dict[object, float] = {}
        nearest, bound, patience = math.inf, math.inf, _PATIENCE
        while queue and patience and (nearest or (self._has_costs and self.has_tried_each)):
            yield
            rank, _, _, node, move = heapq.heappop(queue)
            if isinstance(move, set):
                for penalty, option in self._options(node, move, aim):
                    heapq.heappush(
                        queue, (rank + penalty, self._random.random(), next(arrivals), node, option)
                    )
                continue
            if move:
                if (state := space.after(node.state, move)) is None:
                    continue
                node = _Node(state, node, move)
            spent, key = space.task.score.at(node.state[1]), self._situation(node.state)
            if seen.get(key, math.inf) <= spent:
                continue
            seen[key], patience = spent, patience - 1
            score = self._consider(node)
            if estimate := self._estimates.of(node.state[0], aim.targets):
                distance = len(estimate.moves)
                if distance < nearest:
                    nearest, patience = distance, _PATIENCE
                if not distance and self.has_tried_each and self._is_bearable(score):
                    self._end, self._end_score = node, score
                own = spent + self._estimates.price_of(estimate.out_of_reach)
                if own + estimate.cost >= bound:
                    continue
                if not distance:
                    bound = own
                own += aim.cost_weight * estimate.cost + aim.step_weight * distance
                heapq.heappush(queue, (own, -1, next(arrivals), node, estimate.moves))

    def _is_bearable(self, score: float) -> bool:
        """New goals may pay only once their plan has been worked on, so a loss is borne now and then."""
        return score < math.inf and score <= self._end_score + self._random.expovariate(1) * self._temperature

    def _options(self, node: _Node, helpful: set[Move], aim: _Aim) -> Iterator[tuple[float, Move]]:
        for move in self._space.applicable(node.state[0]):
            self._space.effort += 1
            if move is not self._last:
                yield 0 if move in helpful else aim.step_weight / 2 + self._estimates.costs[move], move

    def _situation(self, state: State) -> object:
        readers = self._space.task.readers
        return state[0], *(value for value, tests in zip(state[1], readers, strict=True) if tests)

    def _consider(self, node: _Node) -> float:
        self._seen |= self._estimates.held(node.state[0])
        if (score := self._final_score(node.state)) <= self.score and score < math.inf:
            self._best = self._end = node
            self.score = self._end_score = score
        return score

    def _final_score(self, state: State) -> float:
        last = self._space.after(state, self._last) if can_make(self._last, state) else None
        return round(self._space.task.score.at(last[1]), _DECIMALS) if last else math.inf
