"""One request after another to the same robot."""

from __future__ import annotations

from typing import Any, cast

from nsplan.errors import InputError
from nsplan.execution.belief.belief import Belief
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.resuming import Bookmark
from nsplan.execution.robot.world import World
from nsplan.execution.running import RunOptions, carry_out
from nsplan.language.formulation import Formulation
from nsplan.language.scenes import read_scene
from nsplan.pddl import Constraint
from nsplan.solving import listed_rules
from nsplan.understanding.answers import Exchange, is_an_answer

_REMEMBERED_REQUESTS = 10
_REMEMBERED_STEPS = 40


class Conversation:
    """Remembers the requests, what was done, and the rules that stand. It takes the arguments of `run`.

    One belief about the world lasts through all turns, even one that ends in an exception. A ban or an
    `always` rule from the user's words stays in `rules` until it is removed from that list.
    """

    def __init__(self, world: World, **options: Any) -> None:
        self.world, self._options = world, options
        self.rules: list[str | Constraint] = listed_rules(options.pop("constraints", ()))
        self.turns: list[tuple[str, Episode]] = []
        self._bookmark: Bookmark | None = None
        self._described: list[str] = []
        self._last_options: dict[str, Any] = {}
        self._answered: list[Exchange] = []

    def say(self, request: str, **options: Any) -> Episode:
        """Carry out a request, which may refer to earlier ones. `options` hold for this one only.

        After a turn that ended in a question, an answer goes on with that turn's request.
        """
        resumed = options.get("resume")
        if resumed is None and (asking := self._question_answered_by(request)):
            answered = [*self._answered, (asking, request)]
            request, options = self.turns.pop()[0], {**self._lasting_options(), **options}
        else:
            answered = self._answered if resumed else []
        self._answered = answered
        turns = [turn for turn in self.turns if turn[1] is not resumed][-_REMEMBERED_REQUESTS:]
        history = [*self._described, *(line for turn in turns for line in _told(*turn))]
        given = {"history": history, **self._options, **options}
        scene, domain = given.pop("scene", None), given.pop("domain", None)
        self._last_options = options
        try:
            episode = carry_out(
                request,
                self.world,
                scene,
                domain,
                cast(RunOptions, given),
                self._bookmark,
                self.rules,
                answered,
            )
        except BaseException as error:
            if isinstance(cut_short := getattr(error, "episode", None), Episode):
                self._remember(request, cut_short, options)
            raise
        self._remember(request, episode, options)
        return episode

    def resume(self, **options: Any) -> Episode:
        """Go on with the last request, after a stop or an exception. It stays one turn.

        The options that it was said with hold again, but for `stop`, unless these replace them.
        """
        if not self.turns:
            raise InputError("there is no request to resume")
        request, episode = self.turns[-1]
        return self.say(request, **self._lasting_options() | options | {"resume": episode})

    def _lasting_options(self) -> dict[str, Any]:
        return {name: value for name, value in self._last_options.items() if name not in ("stop", "resume")}

    def _question_answered_by(self, words: str) -> Formulation | None:
        """The last turn's reading, if it has a question and these words are no request of their own."""
        episode = self.turns[-1][1] if self.turns else None
        reading = episode.formulation if episode and episode.status == Ending.NOT_UNDERSTOOD else None
        return reading if reading and reading.question and is_an_answer(words, reading) else None

    def _remember(self, request: str, episode: Episode, options: dict[str, Any]) -> None:
        if not isinstance(bookmark := episode._bookmark, Bookmark):
            return
        self.turns[:] = [turn for turn in self.turns if turn[1] is not options.get("resume")]
        self.turns.append((request, episode))
        self._bookmark, belief = bookmark, bookmark.belief
        confirmed = belief.requests if belief.is_confirmed else belief.requests[:-1]
        for read in (request.formulation for request in confirmed if request.formulation):
            self.rules += [r for r in read.rule_origins if r.is_standing and r not in self.rules]
        if confirmed:
            self._retire_scene(belief, options)

    def _retire_scene(self, belief: Belief, options: dict[str, Any]) -> None:
        """The belief has what was given at the start. Given again, it would undo what has happened since."""
        if "facts" not in options:
            self._options.pop("facts", None)
        formulation, domain = belief.requests[0].formulation, belief.domain
        if "scene" in options or "scene" not in self._options or formulation is None:
            return
        scene = read_scene(self._options["scene"])
        told = [*formulation.origins.items(), *formulation.number_origins.items()]
        changing = domain.fluents | domain.numeric_fluents
        if scene.facts or any(
            getattr(f, "predicate", "") in changing and o.source == "sentence" for f, o in told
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
