"""Inner Monologue: the model picks one skill at a time, from a growing dialogue with its feedback."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from typing import Literal, NoReturn, get_args

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, open_domain
from nsplan.errors import InputError, require_text
from nsplan.events import Event
from nsplan.execution.actor import Actor
from nsplan.execution.belief import Belief, blank_problem
from nsplan.execution.ending import Ending, EpisodeEnded
from nsplan.execution.episode import Episode
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import Outcome, Unconfirmed, settled, stoppable
from nsplan.execution.prediction import Prediction, predict
from nsplan.execution.recorder import recording
from nsplan.execution.world import Observation, World, as_observation, prepare
from nsplan.files import PathLike
from nsplan.language.asking import Rejected, reply_to
from nsplan.language.choosing import DONE, REACHED, Chooser
from nsplan.language.phrasing import say_fact, say_step
from nsplan.language.pictures import image_bytes
from nsplan.models import Message, ModelLike, Request, resolve
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.model.formulas import conjuncts

Feedback = Literal["success", "objects", "progress"]

_MAX_OPTIONS = 500
_MAX_REPEATS = 6
_MAX_ANSWER_TOKENS = 60


def monologue(
    request: str,
    world: World,
    *,
    model: ModelLike | None = None,
    domain: DomainLike | None = None,
    actions: Iterable[str] | None = None,
    goal: Formula | str | None = None,
    feedback: Collection[Feedback] = ("success", "objects", "progress"),
    ask: Callable[[str], str] | None = None,
    vision: ModelLike | None = None,
    max_steps: int = 30,
    context: int = 6000,
    timeout: float | None = None,
    log: PathLike | None = None,
    stop: threading.Event | None = None,
    on_event: Callable[[Event], object] | None = None,
) -> Episode:
    """Let a model carry out a request by choosing one skill at a time, as in Inner Monologue.

    Args:
        request: What should be done.
        world: What to act in.
        model: Chooses the skills.
        domain: Its applicable actions are the skills. By default, the world's own.
        actions: The skills' names, where there is no domain. By default, the world's own.
        goal: What success is judged by. By default, the goal that the request is understood to ask for.
        feedback: What the model is told after each step.
        ask: Answers the model's questions; `input` will do.
        vision: A model that answers questions from the world's picture.
        max_steps: The most turns that the model gets.
        context: Beyond this many characters, the oldest turns are left out.
        timeout: Seconds for the whole episode.
        log: A JSON Lines file, to which the episode is appended as it happens.
        stop: Once it is set, no further step starts.
        on_event: Gets each event as it happens.

    Returns:
        What happened. Its `transcript` is the dialogue.
    """
    require_text(request, "request")
    if unknown := sorted(map(repr, set(feedback) - set(get_args(Feedback)))):
        raise InputError(
            f"feedback is a list from {', '.join(get_args(Feedback))}; found {', '.join(unknown)}"
        )
    if not domain and not actions:
        domain = getattr(world, "domain", None)
    folder = open_domain(domain) if domain else None
    listed = [] if folder else list(actions or getattr(world, "actions", ()))
    if not folder and (not listed or isinstance(actions, str)):
        raise InputError("give the skills to choose from: a domain, or a list of actions")
    prepare(world, folder.domain if folder else None)
    budget = Budget(timeout, stop)
    with recording(log, budget, on_event) as recorder:
        chooser = Chooser(resolve(model), budget, context)
        dialogue = _Dialogue(Actor(world, recorder, budget), chooser, feedback, listed, ask, vision)
        dialogue.open(request, folder, goal)
        dialogue.run(max_steps)
    return recorder.episode()


class _Dialogue:
    """Without a domain there is no observer, and so no belief, prediction or goal."""

    def __init__(
        self,
        actor: Actor,
        chooser: Chooser,
        feedback: Collection[Feedback],
        listed: list[str],
        ask: Callable[[str], str] | None,
        vision: ModelLike | None,
    ) -> None:
        self.actor, self.chooser, self.feedback = actor, chooser, feedback
        self.world, self.recorder, self.budget = actor.world, actor.recorder, actor.budget
        self.listed, self.ask, self.vision = listed, ask, resolve(vision) if vision else None
        self.observer: Observer | None = None
        self.goal: Formula | None = None
        self._seen, self._scene = Observation(), ""

    def open(self, request: str, folder: DomainFolder | None, goal: Formula | str | None) -> None:
        self._say("human", request)
        if folder:
            own = getattr(self.world, "problem", None)
            belief = Belief(own if isinstance(own, Problem) else blank_problem(folder))
            self.observer = Observer(
                self.world, belief, folder, self.chooser.model, self.budget, self.recorder, {}
            )
        self._observe()
        if self.observer:
            try:
                self.goal = self.observer.goal(goal or request)
            except EpisodeEnded:
                # The model can still act on a request that gives no goal.
                if goal:
                    raise
        if self.goal is not None and "progress" in self.feedback:
            self._say("goal", self._worded(conjuncts(self.goal)))
        self._describe()

    def run(self, max_steps: int) -> NoReturn:
        choices: list[str] = []
        for _ in range(max_steps):
            self.budget.check()
            options = self._options()
            try:
                choose = partial(self.chooser.choose, list(options), may_ask=bool(self.ask or self.vision))
                choice = stoppable(choose, self.budget)
            except Rejected as error:
                self._end(Ending.GAVE_UP, f"the model named no skill: {error}")
            self._say("robot", choice)
            if choice == DONE:
                self._end(
                    Ending.UNVERIFIED if self.goal is None else Ending.GAVE_UP, "the model said it was done"
                )
            if choice in options:
                self._act(options[choice])
            else:
                self._say("answer", self._answer(choice.partition(":")[2].strip()))
            choices.append(choice)
            if choices[-_MAX_REPEATS:] == [choice] * _MAX_REPEATS:
                self._end(Ending.LOOP, f"the model chose '{choice}' {_MAX_REPEATS} times in a row")
        self._end(Ending.STEP_LIMIT, f"the model had {max_steps} turns")

    def _end(self, status: Ending, reason: str) -> NoReturn:
        if self._is_reached():
            raise EpisodeEnded(Ending.SUCCESS, "the goal is observed to hold")
        if self.goal is not None:
            reason += ", but the goal does not hold"
        raise EpisodeEnded(status, reason)

    def _is_reached(self) -> bool:
        return bool(
            self.observer and self.goal is not None and self.observer.belief.simulator.holds(self.goal)
        )

    def _options(self) -> dict[str, Step]:
        """The skills in English: those that can run now, if there is a domain to tell."""
        if not self.observer:
            return {action: Step(action) for action in self.listed}
        steps = islice(self.observer.belief.simulator.applicable(), _MAX_OPTIONS)
        return {say_step(self.observer.folder, step): step for step in steps}

    def _act(self, step: Step) -> None:
        expected = predict(self.observer.belief.trajectory, step) if self.observer else Prediction({})
        self.actor.announce(step)
        outcome = self.actor.take(step, self.observer is not None and self.observer.can_see(expected.facts))
        changes = self._observe(expected if outcome.ok else expected.failed())
        if isinstance(outcome, Unconfirmed) and not expected.facts.items() <= changes.items():
            outcome = Outcome(False, f"{outcome.message}, and its effects were not observed")
            self.recorder.finish(outcome)
        if "success" in self.feedback:
            self._say("success", "yes" if outcome.ok else f"no. {outcome.message}".strip())
        self._describe()
        if self.observer and self.goal is not None and "progress" in self.feedback:
            unmet = self.observer.belief.simulator.unmet(self.goal)
            self._say("progress", f"still to do: {self._worded(unmet)}" if unmet else REACHED)

    def _observe(self, expected: Prediction | None = None) -> dict[Atom, bool]:
        if not self.observer:
            self._seen = as_observation(self.world.observe())
            return {}
        changes = self.observer.observe(expected)
        self._seen = self.observer.latest
        return changes

    def _describe(self) -> None:
        """Say what is in sight, whenever that changes."""
        scene = self._seen.text or ""
        if not scene and self.observer:
            belief = self.observer.belief
            scene = f"I see {', '.join(name for name in belief.objects if name not in belief.hidden)}."
            if belief.hidden:
                scene += f" Hidden: {', '.join(sorted(belief.hidden))}."
        scene = scene or " ".join(map(str, self._seen.facts or ()))
        if "objects" in self.feedback and scene and scene != self._scene:
            self._say("scene", scene)
        self._scene = scene

    def _answer(self, question: str) -> str:
        if self.vision and self._seen.image is not None:
            message = Message("user", question, (image_bytes(self._seen.image),))
            request = Request((message,), temperature=0, max_tokens=_MAX_ANSWER_TOKENS, allow_cut_off=True)
            return stoppable(partial(reply_to, self.vision, request, self.budget), self.budget)
        return str(settled(self.ask(question))) if self.ask else "There is no picture to look at."

    def _worded(self, parts: Iterable[Formula]) -> str:
        assert self.observer
        folder = self.observer.folder
        return "; ".join(say_fact(folder, part) if isinstance(part, Atom) else str(part) for part in parts)

    def _say(self, speaker: str, text: str) -> None:
        text = " ".join(text.split())
        self.recorder.note(speaker, text)
        self.chooser.hear(speaker, text)
