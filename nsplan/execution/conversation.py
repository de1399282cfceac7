"""One request after another to the same robot."""

from __future__ import annotations

from typing import Any

from nsplan.execution.ending import Ending
from nsplan.execution.episode import Episode
from nsplan.execution.running import run
from nsplan.execution.world import World
from nsplan.pddl.model.constraints import Constraint

_REMEMBERED_REQUESTS = 10
_REMEMBERED_STEPS = 40


class Conversation:
    """Remembers the requests, what was done, and the rules that stand. It takes the arguments of `run`.

    An `always` rule from the user's words stays in `rules` until it is removed from that list.
    """

    def __init__(self, world: World, **options: Any) -> None:
        self.world, self._options = world, options
        given = options.pop("constraints", ())
        self.rules: list[str | Constraint] = [given] if isinstance(given, str | Constraint) else list(given)
        self.turns: list[tuple[str, Episode]] = []

    def say(self, request: str, **options: Any) -> Episode:
        """Carry out a request, which may refer to earlier ones. `options` hold for this one only."""
        history = [line for turn in self.turns[-_REMEMBERED_REQUESTS:] for line in _told(*turn)]
        episode = run(request, self.world, constraints=self.rules, history=history, **self._options | options)
        self.turns.append((request, episode))
        if episode.formulation and episode.status not in (Ending.NOT_UNDERSTOOD, Ending.DECLINED):
            standing = [rule for rule in episode.formulation.rule_origins if rule.kind == "always"]
            self.rules += [rule for rule in standing if rule not in self.rules]
        return episode


def _told(request: str, episode: Episode) -> list[str]:
    done = [str(step) for step, outcome in zip(episode.steps, episode.outcomes, strict=True) if outcome.ok]
    if len(done) > _REMEMBERED_STEPS:
        done[_REMEMBERED_STEPS // 2 : -_REMEMBERED_STEPS // 2] = ["..."]
    lines = [f"The user said: {request}"]
    if episode.formulation and (problem := episode.formulation.problem):
        lines.append(f"That was read as: {problem.goal}")
    return [*lines, f"The robot did: {' '.join(done) or 'nothing'} ({episode.status})"]
