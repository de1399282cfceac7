"""Chooses by a model, one skill at a time, from a growing dialogue with its feedback."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Literal

from nsplan.domains import DomainFolder
from nsplan.execution.acting.chooser import Choice, Finish, Report
from nsplan.execution.acting.gate import Objection
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.moves import Move
from nsplan.execution.record.ending import Ending
from nsplan.execution.robot.outcomes import Outcome, Unconfirmed
from nsplan.execution.robot.waiting import settled, stoppable
from nsplan.language.asking import Rejected, reply_to
from nsplan.language.choosing import DONE, REACHED, SkillPicker
from nsplan.language.phrasing import say_fact, say_step
from nsplan.language.pictures import image_bytes
from nsplan.models import Message, Model, Request
from nsplan.pddl import Atom, Constraint, Formula, Step
from nsplan.pddl.model.formulas import conjuncts

Feedback = Literal["success", "objects", "progress"]

_MAX_OPTIONS = 500
_MAX_REPEATS = 6
_MAX_ANSWER_TOKENS = 60
_SPEAKERS = ("human", "goal", "scene", "robot", "answer", "success", "progress")


class Dialogue:
    """The model is offered only the steps that the gate would admit."""

    is_narrated = False

    def __init__(
        self,
        loop: Loop,
        folder: DomainFolder,
        picker: SkillPicker,
        *,
        feedback: Collection[Feedback],
        ask: Callable[[str], str] | None,
        vision: Model | None,
        max_turns: int,
    ) -> None:
        self._loop, self._belief, self._folder, self._picker = loop, loop.belief, folder, picker
        self._feedback, self._ask, self._vision, self._max_turns = feedback, ask, vision, max_turns
        self._choices: list[str] = []
        self._scene = ""

    def recall(self) -> None:
        """Tell the model of the turns that a resumed episode has had."""
        for event in self._loop.recorder.events:
            if event.stage in _SPEAKERS:
                self._picker.hear(event.stage, event.detail)
            if event.stage == "robot":
                self._choices.append(event.detail)

    def choose(self) -> Choice:
        while True:
            choices = self._choices
            if choices and choices[-_MAX_REPEATS:] == [choices[-1]] * _MAX_REPEATS:
                return self._finish(
                    Ending.LOOP, f"the model chose '{choices[-1]}' {_MAX_REPEATS} times in a row"
                )
            if len(choices) >= self._max_turns:
                return self._finish(Ending.STEP_LIMIT, f"the model had {self._max_turns} turns")
            budget = self._loop.budget
            budget.check()
            options = {say_step(self._folder, step): step for step in self._loop.gate.admitted(_MAX_OPTIONS)}
            try:
                may_ask = bool(self._ask or self._vision)
                choice = stoppable(partial(self._picker.choose, list(options), may_ask=may_ask), budget)
            except Rejected as error:
                return self._finish(Ending.GAVE_UP, f"the model named no skill: {error}")
            self.say("robot", choice)
            choices.append(choice)
            if choice == DONE:
                status = Ending.UNVERIFIED if self._belief.goal is None else Ending.GAVE_UP
                return self._finish(status, "the model said it was done")
            if choice in options:
                return options[choice]
            self.say("answer", self._answer(choice.partition(":")[2].strip()))

    def _finish(self, status: Ending, reason: str) -> Finish:
        if self._belief.goal is not None:
            reason += ", but a rule is unfinished" if self._holds_goal() else ", but the goal does not hold"
        if self._loop.gate.withheld:
            reason += f"; {self._loop.gate.withheld}"
        return Finish(status, reason)

    def _holds_goal(self) -> bool:
        return self._belief.goal is not None and self._belief.state.holds(self._belief.goal)

    def refused(self, step: Step, objection: Objection) -> None:
        self._tell_outcome(Outcome(False, "it was not allowed"))

    def started(self, move: Move) -> None:
        pass

    def learn(self, report: Report) -> None:
        if report.move is None:
            return
        assert report.move.outcome
        outcome = report.move.outcome
        # The model hears the world's own verdict, as the method has it, unless there was none.
        if isinstance(outcome, Unconfirmed) and not report.effects.is_done:
            outcome = Outcome(False, f"{outcome.message}, and its effects were not observed")
        self._tell_outcome(outcome)
        self.describe()
        if self._belief.goal is not None and "progress" in self._feedback:
            state = self._belief.state
            unmet = [*state.unmet(self._belief.goal), *state.rules.unfinished()]
            self.say("progress", f"still to do: {self._worded(unmet)}" if unmet else REACHED)

    def _tell_outcome(self, outcome: Outcome) -> None:
        if "success" in self._feedback:
            self.say("success", "yes" if outcome.ok else f"no. {outcome.message}".strip())

    def turn_to(self, words: Formula | str | None) -> None:
        if words is not None:
            self.say("human", str(words))
        self.tell_goal()

    def tell_goal(self) -> None:
        if self._belief.goal is not None and "progress" in self._feedback:
            self.say("goal", self._worded(conjuncts(self._belief.goal)))

    def describe(self) -> None:
        """Say what is in sight, whenever that changes."""
        seen, hidden = self._loop.observer.latest, self._belief.facts.hidden
        scene = seen.text or ""
        if not scene and self._loop.reader:
            scene = f"I see {', '.join(name for name in self._belief.objects if name not in hidden)}."
            if hidden:
                scene += f" Hidden: {', '.join(sorted(hidden))}."
        scene = scene or " ".join(map(str, seen.facts or ()))
        if "objects" in self._feedback and scene and scene != self._scene:
            self.say("scene", scene)
        self._scene = scene

    def _answer(self, question: str) -> str:
        image, budget = self._loop.observer.latest.image, self._loop.budget
        if self._vision and image is not None:
            message = Message("user", question, (image_bytes(image),))
            request = Request((message,), temperature=0, max_tokens=_MAX_ANSWER_TOKENS, allow_cut_off=True)
            return stoppable(partial(reply_to, self._vision, request, budget), budget)
        return str(settled(self._ask(question))) if self._ask else "There is no picture to look at."

    def _worded(self, parts: Iterable[Formula | Constraint]) -> str:
        return "; ".join(
            say_fact(self._folder, part) if isinstance(part, Atom) else str(part) for part in parts
        )

    def say(self, speaker: str, text: str) -> None:
        text = " ".join(text.split())
        self._loop.recorder.note(speaker, text)
        self._picker.hear(speaker, text)
