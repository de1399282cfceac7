"""Steps that keep failing, or were vetoed."""

from __future__ import annotations

from collections import Counter

from nsplan.execution.robot.tries import Tries
from nsplan.pddl import Problem, Step
from nsplan.rewriting.exclusions import Exclusion, excluding
from nsplan.rewriting.rewrite import Rewrite

# A step's tries come in rounds. After each, a way round the step is sought before it gets the next.
_ROUNDS, _SHORTEST_ROUND = 3, 3


class Bans:
    """A ban is a step in which an empty argument stands for any object."""

    def __init__(self) -> None:
        self._failures: Counter[Step] = Counter()
        self._tries: dict[Step, Tries] = {}
        self._final: set[Step] = set()
        self._forbidden: dict[Step, None] = {}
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

    @property
    def rest_on_failures(self) -> bool:
        """Whether any step is banned that nobody forbade, and that might work if it were tried once more."""
        return not self._bans.keys() <= self._forbidden.keys()

    def against(self, step: Step) -> str:
        """The bans that cover this step."""
        return " ".join(_described(ban) for ban in self._bans if _common(ban, step) == ban)

    def tries(self, step: Step, most: float) -> Tries:
        """Those since it last worked, whichever plan or chooser they were made for."""
        tries = self._tries.setdefault(step, Tries(most))
        tries.most = most
        return tries

    def succeeded(self, step: Step) -> None:
        self._failures.pop(step, None)
        self._tries.pop(step, None)

    def give_up(self, step: Step) -> None:
        """It has had its tries, or has said that another is of no use."""
        self._bans[step] = None
        self._final.add(step)

    def avoid(self, step: Step) -> None:
        """Count a try that did nothing. After a round of them, plans go round the step while they can."""
        self._failures[step] += 1
        in_a_round = max(_SHORTEST_ROUND, self._tries[step].most // _ROUNDS)
        if step not in self._final and self._failures[step] % in_a_round:
            return
        # Two broken steps with an object in common, such as a gripper, suggest that it is at fault.
        others = (ban for ban in self._bans if ban != step)
        shared = [common for ban in others if any((common := _common(ban, step)).args)]
        if guesses := [common for common in shared if common not in self._refuted]:
            self._bans[min(guesses, key=lambda guess: guess.args.count(""))] = None
        self._bans[step] = None

    def forbid(self, step: Step) -> None:
        """Ban just this step, for good."""
        self._bans[step] = self._forbidden[step] = None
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

    def without_forbidden(self, problem: Problem) -> Rewrite:
        return excluding(problem, map(Exclusion, self._forbidden))


def _described(ban: Step) -> str:
    return str(Step(ban.name, tuple(arg or "*" for arg in ban.args)))


def _common(first: Step, second: Step) -> Step:
    if first.name != second.name:
        return Step("")
    return Step(first.name, tuple(a if a == b else "" for a, b in zip(first.args, second.args, strict=True)))
