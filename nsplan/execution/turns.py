"""What a conversation remembers from one episode to the next, and tells the model of."""

from __future__ import annotations

import threading
import time
from typing import Any, cast

from nsplan.errors import InputError
from nsplan.execution.acting.desk import Desk
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.orders import Order, Orders
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.resuming import Bookmark
from nsplan.execution.robot.world import World
from nsplan.execution.running import RunOptions, Talk, carry_out
from nsplan.language.formulation import Formulation
from nsplan.language.scenes import read_scene
from nsplan.pddl import Constraint
from nsplan.solving import listed_rules
from nsplan.understanding.answers import Exchange, is_an_answer

_REMEMBERED_REQUESTS = 10
_REMEMBERED_STEPS = 40


class Turns:
    """The belief, the standing `rules`, and each `past` request with its episode."""

    def __init__(self, options: dict[str, Any], desk: Desk) -> None:
        self._options, self._desk = options, desk
        self.rules: list[str | Constraint] = listed_rules(options.pop("constraints", ()))
        self.past: list[tuple[str, Episode]] = []
        self._bookmark: Bookmark | None = None
        self._described: list[str] = []
        self._is_scene_old = False
        self._last: tuple[str, Episode, dict[str, Any]] | None = None
        self._answered: list[Exchange] = []
        self._first: Order | None = None
        self._ended_at = 0.0
        """Words that came before the last turn ended are no answer to its question."""
        self._beside: dict[Order, Episode] = {}

    @property
    def orders(self) -> Orders | None:
        """Those of the last episode."""
        return self._bookmark.belief.orders if self._bookmark else None

    def still_stopped(self, options: dict[str, Any]) -> Episode | None:
        """The last episode, if it was stopped and one with these options would be at once."""
        stop, last = (self._options | options).get("stop"), self._last and self._last[1]
        is_set = isinstance(stop, threading.Event) and stop.is_set()
        return last if last and last.status == Ending.STOPPED and is_set and "resume" not in options else None

    def take(self, world: World, request: str, options: dict[str, Any], order: Order) -> Episode:
        self._forget(order)
        resumed = options.get("resume")
        order = self._first if resumed and self._first else order
        may_answer = resumed is None and order.arrived >= self._ended_at
        if may_answer and (asking := self._question_answered_by(request)):
            answered = [*self._answered, (asking, request)]
            request, options = self.past.pop()[0], {**self._lasting_options(), **options}
        else:
            answered = self._answered if resumed else []
        self._answered = answered
        turns = [turn for turn in self.past if turn[1] is not resumed][-_REMEMBERED_REQUESTS:]
        history = [*self._described, *(line for turn in turns for line in _told(*turn))]
        given = {"history": history, **self._options, **options}
        scene, domain = given.pop("scene", None), given.pop("domain", None)
        is_scene_old = self._is_scene_old and "scene" not in options
        talk = Talk(self._bookmark, tuple(self.rules), tuple(answered), order, self._desk, is_scene_old)
        try:
            episode = carry_out(request, world, scene, domain, cast(RunOptions, given), talk)
        except BaseException as error:
            if isinstance(cut_short := getattr(error, "episode", None), Episode):
                self._remember(request, cut_short, options, order)
            raise
        self._remember(request, episode, options, order)
        return episode

    def add(self, order: Order, episode: Episode) -> None:
        """The outcome of an order that ran beside another. One after a resume replaces the first."""
        earlier, self._beside[order] = self._beside.get(order), episode
        self._ended_at = time.monotonic()
        self.past[:] = [*(turn for turn in self.past if turn[1] is not earlier), (str(order.words), episode)]

    def _forget(self, order: Order) -> None:
        """For one that was stopped before it was read, and now gets an episode of its own."""
        earlier = self._beside.pop(order, None)
        self.past[:] = [turn for turn in self.past if turn[1] is not earlier]

    def to_resume(self, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if self._last is None:
            raise InputError("there is no request to resume")
        return self._last[0], self._lasting_options() | options | {"resume": self._last[1]}

    def _lasting_options(self) -> dict[str, Any]:
        options = self._last[2] if self._last else {}
        return {name: value for name, value in options.items() if name not in ("stop", "resume")}

    def _question_answered_by(self, words: str) -> Formulation | None:
        """The last turn's reading, if it has a question and these words are no request of their own."""
        episode = self.past[-1][1] if self.past else None
        reading = episode.formulation if episode and episode.status == Ending.NOT_UNDERSTOOD else None
        return reading if reading and reading.question and is_an_answer(words, reading) else None

    def _remember(self, request: str, episode: Episode, options: dict[str, Any], order: Order) -> None:
        if not isinstance(bookmark := episode._bookmark, Bookmark):
            return
        self.past[:] = [turn for turn in self.past if turn[1] is not options.get("resume")]
        self.past.append((request, episode))
        self._first, self._ended_at = order, time.monotonic()
        self._bookmark, self._last, belief = bookmark, (request, episode, options), bookmark.belief
        confirmed = [order.request for order in belief.orders.accepted if order.is_confirmed]
        for read in (request.formulation for request in confirmed if request.formulation):
            lasting = (r for r in read.rule_origins if r.is_standing and r not in belief.never_kept)
            self.rules += [rule for rule in lasting if rule not in self.rules]
        if confirmed:
            self._retire_scene(belief, confirmed[0].formulation, options)

    def _retire_scene(self, belief: Belief, formulation: Formulation | None, options: dict[str, Any]) -> None:
        """The belief has what was given at the start. Given again, it would undo what has happened since."""
        if "facts" not in options:
            self._options.pop("facts", None)
        if "scene" in options or "scene" not in self._options or formulation is None:
            return
        scene, self._is_scene_old = read_scene(self._options["scene"]), True
        told = [*formulation.origins.items(), *formulation.number_origins.items()]
        changing = belief.domain.fluents | belief.domain.numeric_fluents
        if (
            scene.facts
            or scene.tables
            or any(getattr(f, "predicate", "") in changing and o.source == "sentence" for f, o in told)
        ):
            del self._options["scene"]
            self._described = [f"At first, the scene was: {scene.text}"] if scene.text else []


def _told(request: str, episode: Episode) -> list[str]:
    done = [str(step) for step, outcome in zip(episode.steps, episode.outcomes, strict=True) if outcome.ok]
    if len(done) > _REMEMBERED_STEPS:
        done[_REMEMBERED_STEPS // 2 : -_REMEMBERED_STEPS // 2] = ["..."]
    lines = [f"The user said: {request}"]
    if episode.formulation and (problem := episode.formulation.problem):
        lines.append(f"That was read as: {problem.goal}")
    if episode.formulation and episode.formulation.question:
        lines.append(f"The robot asked: {episode.formulation.question}")
    return [*lines, f"The robot did: {' '.join(done) or 'nothing'} ({episode.status})"]
