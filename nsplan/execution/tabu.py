"""Steps that keep failing, and problems in which they do not exist."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from nsplan.pddl import And, Atom, Domain, Not, Problem, Step
from nsplan.pddl.model.frozen import FrozenDict

# A ban that blocks the goal is lifted, in case of bad luck, until the step has failed this many rounds.
_ROUNDS = 3


class TabuList:
    """A ban is a step in which an empty argument stands for any object."""

    def __init__(self, retries: int) -> None:
        self._tries = retries + 1
        self._failures: Counter[Step] = Counter()
        self._final: set[Step] = set()
        self._bans: dict[Step, None] = {}
        self._refuted: set[Step] = set()
        self._domains: dict[frozenset[tuple[str, tuple[int, ...]]], Domain] = {}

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

    def failed(self, step: Step, retry: bool = True) -> bool:
        """Count a failure, and say whether the step is now banned."""
        self._failures[step] += 1
        if retry and self._failures[step] % self._tries:
            return False
        # Two broken steps with an object in common, such as a gripper, suggest that it is at fault.
        shared = [common for ban in self._bans if any((common := _common(ban, step)).args)]
        if guesses := [common for common in shared if common not in self._refuted]:
            self._bans[min(guesses, key=lambda guess: guess.args.count(""))] = None
        self._bans[step] = None
        if not retry or self._failures[step] >= _ROUNDS * self._tries:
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

    def applied(self, problem: Problem) -> Problem:
        """The problem with a static fact for each ban, which its action's precondition denies."""
        if not self._bans:
            return problem
        shapes = {ban: (ban.name, tuple(i for i, arg in enumerate(ban.args) if arg)) for ban in self._bans}
        key = frozenset(shapes.values())
        if key not in self._domains:
            self._domains[key] = _guarded(problem.domain, sorted(key))
        facts = {Atom(_predicate(*shape), tuple(filter(None, ban.args))) for ban, shape in shapes.items()}
        return replace(problem, domain=self._domains[key], init=problem.init | facts)


def _described(ban: Step) -> str:
    return str(Step(ban.name, tuple(arg or "*" for arg in ban.args)))


def _common(first: Step, second: Step) -> Step:
    if first.name != second.name:
        return Step("")
    return Step(first.name, tuple(a if a == b else "" for a, b in zip(first.args, second.args, strict=True)))


def _predicate(action: str, positions: tuple[int, ...]) -> str:
    return "-".join(["nsplan-banned", action, *map(str, positions)])


def _guarded(domain: Domain, shapes: list[tuple[str, tuple[int, ...]]]) -> Domain:
    predicates, actions = dict(domain.predicates), dict(domain.actions)
    durative = dict(domain.durative_actions)
    for name, positions in shapes:
        action, predicate = actions[name], _predicate(name, positions)
        predicates[predicate] = tuple(action.parameters[position] for position in positions)
        guard = Not(Atom(predicate, tuple(parameter.name for parameter in predicates[predicate])))
        actions[name] = replace(action, precondition=And((action.precondition, guard)))
        if whole := durative.get(name):
            start = replace(whole.start, precondition=And((whole.start.precondition, guard)))
            durative[name] = replace(whole, start=start)
    return replace(
        domain,
        predicates=FrozenDict(predicates),
        actions=FrozenDict(actions),
        durative_actions=FrozenDict(durative),
    )
