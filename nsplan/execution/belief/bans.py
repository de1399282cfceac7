"""Steps that keep failing, or were vetoed."""

from __future__ import annotations

from collections import Counter

from nsplan.pddl import Problem, Step
from nsplan.rewriting.exclusions import Exclusion, excluding
from nsplan.rewriting.rewrite import Rewrite

# A ban that blocks the goal is lifted, in case of bad luck, until the step has failed this many rounds.
_ROUNDS = 3


class Bans:
    """A ban is a step in which an empty argument stands for any object."""

    def __init__(self) -> None:
        self._failures: Counter[Step] = Counter()
        self._final: set[Step] = set()
        self._bans: dict[Step, None] = {}
        self._refuted: set[Step] = set()

    def __contains__(self, step: Step) -> bool:
        return any(_common(ban, step) == ban for ban in self._bans)

    def __str__(self) -> str:
        return " ".join(map(_described, self._bans))

    @property
    def are_tentative(self) -> bool:
        """Whether `relax` would lift any."""
        return not self._bans.keys() <= self._final

    def against(self, step: Step) -> str:
        """The bans that cover this step."""
        return " ".join(_described(ban) for ban in self._bans if _common(ban, step) == ban)

    def succeeded(self, step: Step) -> None:
        self._failures.pop(step, None)

    def failed(self, step: Step, tries: int, retry: bool) -> bool:
        """Count a failure, and say whether the step is now banned. It gets this many tries in a round."""
        self._failures[step] += 1
        if retry and self._failures[step] % tries:
            return False
        # Two broken steps with an object in common, such as a gripper, suggest that it is at fault.
        shared = [common for ban in self._bans if any((common := _common(ban, step)).args)]
        if guesses := [common for common in shared if common not in self._refuted]:
            self._bans[min(guesses, key=lambda guess: guess.args.count(""))] = None
        self._bans[step] = None
        if not retry or self._failures[step] >= _ROUNDS * tries:
            self._final.add(step)
        return True

    def forbid(self, step: Step) -> None:
        """Ban just this step, for good."""
        self._bans[step] = None
        self._final.add(step)

    def relax(self, is_proved: bool = True) -> bool:
        """Lift the guessed bans, or else those that may be bad luck; say whether there were any.

        A guess that is proved to block the goal is not made again.
        """
        guessed = [ban for ban in self._bans if "" in ban.args]
        if is_proved:
            self._refuted.update(guessed)
        lifted = guessed or [ban for ban in self._bans if ban not in self._final]
        for ban in lifted:
            del self._bans[ban]
        return bool(lifted)

    def rewritten(self, problem: Problem) -> Rewrite:
        return excluding(problem, map(Exclusion, self._bans))


def _described(ban: Step) -> str:
    return str(Step(ban.name, tuple(arg or "*" for arg in ban.args)))


def _common(first: Step, second: Step) -> Step:
    if first.name != second.name:
        return Step("")
    return Step(first.name, tuple(a if a == b else "" for a, b in zip(first.args, second.args, strict=True)))
