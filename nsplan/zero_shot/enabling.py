"""Finds the few steps that would let an action run, such as walking there and opening a door."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cached_property

from nsplan.budget import Budget
from nsplan.zero_shot.lists import Demonstration, plain

CanRun = Callable[[Sequence[str]], object]

_LOOK_BACK = 3
_DEPTH = 3
_CANDIDATES = 24
_CHECKS = 250
_IDLE_WORDS = frozenset(
    {"to", "on", "in", "into", "at", "off", "out", "up", "back", "the", "a", "with", "from"}
)


class Enabler:
    """Guesses from words and demonstrations alone; `check` decides."""

    def __init__(
        self, actions: Sequence[str], demonstrations: Sequence[Demonstration], check: CanRun
    ) -> None:
        self._actions, self._demonstrations, self._check = actions, demonstrations, check
        self._spellings = {plain(action): action for action in actions}

    @cached_property
    def _by_object(self) -> dict[tuple[str, ...], list[str]]:
        found = defaultdict(list)
        for action in self._spellings:
            found[_object_words(action)].append(action)
        return found

    @cached_property
    def _precedence(self) -> tuple[dict[str, Counter[str]], Counter[tuple[str, str]]]:
        """What people do shortly before each action; and, on one object, which verb before which."""
        before, verbs = defaultdict[str, Counter[str]](Counter), Counter[tuple[str, str]]()
        for demonstration in self._demonstrations:
            steps = [plain(step) for step in demonstration.steps]
            for index, step in enumerate(steps):
                for earlier in steps[max(0, index - _LOOK_BACK) : index]:
                    before[step][earlier] += 1
                    verbs[earlier.partition(" ")[0], step.partition(" ")[0]] += 1
        return before, verbs

    def steps_before(self, plan: Sequence[str], action: str, budget: Budget) -> list[str] | None:
        """The shortest such steps that were found, or None."""
        candidates, waiting, checks = self._candidates(plain(action)), deque[list[str]]([[]]), 0
        while waiting and checks < _CHECKS:
            budget.check()
            path = waiting.popleft()
            for step in (step for step in candidates if step not in path):
                checks += 1
                if self._check([*plan, *path, step]):
                    if self._check([*plan, *path, step, action]):
                        return [*path, step]
                    waiting += [[*path, step]] * (len(path) + 1 < _DEPTH)
        return None

    def _candidates(self, action: str) -> list[str]:
        before, verbs = self._precedence
        words, verb = _object_words(action), action.partition(" ")[0]
        spans = [words[start:end] for end in range(1, len(words) + 1) for start in range(end)]
        related = [other for span in (*spans, ()) for other in self._by_object.get(span, ())]
        related += [other for other, _ in before[action].most_common(6) if other in self._spellings]
        if len(self._actions) <= 4 * _CANDIDATES:
            related += self._spellings
        ranked = sorted(
            dict.fromkeys(other for other in related if other != action),
            key=lambda other: (-before[action][other], -verbs[other.partition(" ")[0], verb]),
        )
        # A step without an object, such as standing up, can enable any other.
        kept = [
            s for n, s in enumerate(ranked) if n < _CANDIDATES or not _object_words(s) or len(ranked) < 100
        ]
        return [self._spellings[step] for step in kept]


def _object_words(action: str) -> tuple[str, ...]:
    return tuple(word for word in action.split()[1:] if word not in _IDLE_WORDS)
