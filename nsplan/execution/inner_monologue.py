"""Inner Monologue: the model picks one skill at a time, from a growing dialogue with its feedback."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from typing import Literal, NoReturn, get_args

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, open_domain
from nsplan.errors import InputError
from nsplan.events import Event
from nsplan.execution.belief import Belief
from nsplan.execution.episode import Ending, Episode, EpisodeEnded, Recorder, recording
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import Outcome, Unconfirmed, acting_within, settled, stoppable
from nsplan.execution.prediction import Prediction, predict
from nsplan.execution.running import blank_problem
from nsplan.execution.world import Observation, World, as_observation, prepare, take
from nsplan.files import PathLike
from nsplan.language.asking import Rejected, reply_to
from nsplan.language.choosing import DONE, REACHED, Chooser
from nsplan.language.phrasing import say_fact, say_step
from nsplan.language.pictures import image_bytes
from nsplan.models import Message, ModelLike, Request, resolve
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.formulas import conjuncts

Feedback = Literal["success", "objects", "progress"]

_MAX_OPTIONS = 500
_MAX_REPEATS = 6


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
    """Let the model act on a request, among a domain's actions or a list of them; by default the world's.

    `feedback` says what it is told after each step. It may put questions to `ask`, a person, or to `vision`,
    a model that sees the world's picture. The oldest turns are left out beyond `context` characters.
    Success is judged by `goal`, or else by the goal that the request is understood to ask for.
    """
    if not isinstance(request, str) or not request.strip():
        raise InputError("the request is a text that says what should be done")
    for name in set(feedback) - set(get_args(Feedback)):
        raise InputError(f"feedback is a list from {', '.join(get_args(Feedback))}; found {name!r}")
    domain = domain or (None if actions else getattr(world, "domain", None))
    folder = open_domain(domain) if domain else None
    listed = [] if folder else list(actions or getattr(world, "actions", ()))
    if not folder and (not listed or isinstance(actions, str)):
        raise InputError("give the skills to choose from: a domain, or a list of actions")
    prepare(world, folder.domain if folder else None)
    budget = Budget(timeout, stop)
    with recording(log, budget, on_event) as recorder, acting_within(budget):
        chooser = Chooser(resolve(model), budget, context)
        dialogue = _Dialogue(world, chooser, recorder, feedback, listed, ask, vision)
        dialogue.open(request, folder, goal)
        dialogue.run(max_steps)
    return recorder.episode()


class _Dialogue:
    def __init__(
        self,
        world: World,
        chooser: Chooser,
        recorder: Recorder,
        feedback: Collection[Feedback],
        listed: list[str],
        ask: Callable[[str], str] | None,
        vision: ModelLike | None,
    ) -> None:
        self.world, self.chooser, self.recorder, self.feedback = world, chooser, recorder, feedback
        self.listed, self.ask, self.vision = listed, ask, resolve(vision) if vision else None
        self.observer: Observer | None = None
        self.goal: Formula | None = None
        self._seen, self._scene = Observation(), ""

    def open(self, request: str, folder: DomainFolder | None, goal: Formula | str | None) -> None:
        self._say("human", request)
        if folder:
            own = getattr(self.world, "problem", None)
            belief = Belief(own if isinstance(own, Problem) else blank_problem(folder))
            model, budget = self.chooser.model, self.chooser.budget
            self.observer = Observer(self.world, belief, folder, model, budget, self.recorder, {})
        self._look()
        if self.observer:
            try:
                self.goal = self.observer.goal(goal or request)
            except EpisodeEnded:
                if goal:
                    raise
        if self.goal is not None and "progress" in self.feedback:
            self._say("goal", self._worded(conjuncts(self.goal)))
        self._describe()

    def run(self, max_steps: int) -> NoReturn:
        choices: list[str] = []
        for _ in range(max_steps):
            self.chooser.budget.check()
            options = self._options()
            try:
                choose = partial(self.chooser.choose, list(options), may_ask=bool(self.ask or self.vision))
                choice = stoppable(choose, self.chooser.budget)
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
        raise EpisodeEnded(status, reason + ", but the goal does not hold" * (self.goal is not None))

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
        self.recorder.announce(step)
        self.chooser.budget.check()
        self.recorder.begin(step)
        is_observed = self.observer is not None and self.observer.can_see(expected.facts)
        self.recorder.finish(outcome := take(self.world, step, self.chooser.budget, is_observed))
        changes = self._look(expected if outcome.ok else expected.failed())
        if isinstance(outcome, Unconfirmed) and not expected.facts.items() <= changes.items():
            outcome = Outcome(False, f"{outcome.message}, and its effects were not observed")
            self.recorder.finish(outcome)
        if "success" in self.feedback:
            self._say("success", "yes" if outcome.ok else f"no. {outcome.message}".strip())
        self._describe()
        if self.observer and self.goal is not None and "progress" in self.feedback:
            unmet = self.observer.belief.simulator.unmet(self.goal)
            self._say("progress", f"still to do: {self._worded(unmet)}" if unmet else REACHED)

    def _look(self, expected: Prediction | None = None) -> dict[Atom, bool]:
        changes = self.observer.observe(expected) if self.observer else {}
        self._seen = self.observer.latest if self.observer else as_observation(self.world.observe())
        return changes

    def _describe(self) -> None:
        """Say what is in sight, whenever that changes."""
        scene = self._seen.text or ""
        if not scene and self.observer:
            belief = self.observer.belief
            scene = f"I see {', '.join(name for name in belief.objects if name not in belief.hidden)}."
            scene += f" Hidden: {', '.join(sorted(belief.hidden))}." * bool(belief.hidden)
        scene = scene or " ".join(map(str, self._seen.facts or ()))
        if "objects" in self.feedback and scene and scene != self._scene:
            self._say("scene", scene)
        self._scene = scene

    def _answer(self, question: str) -> str:
        if self.vision and self._seen.image is not None:
            message = Message("user", question, (image_bytes(self._seen.image),))
            request = Request((message,), temperature=0, max_tokens=60, allow_cut_off=True)
            return stoppable(
                partial(reply_to, self.vision, request, self.chooser.budget), self.chooser.budget
            )
        return str(settled(self.ask(question))) if self.ask else "There is no picture to look at."

    def _worded(self, parts: Iterable[Formula]) -> str:
        assert self.observer
        folder = self.observer.folder
        return "; ".join(say_fact(folder, part) if isinstance(part, Atom) else str(part) for part in parts)

    def _say(self, speaker: str, text: str) -> None:
        text = " ".join(text.split())
        self.recorder.note(speaker, text)
        self.chooser.hear(speaker, text)
